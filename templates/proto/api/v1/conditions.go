package v1

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// ConditionReady is true while a Repository's ConfigMap matches its spec.
const ConditionReady = "Ready"

// FindCondition returns the condition of a type, or nil.
func FindCondition(conditions []*Condition, conditionType string) *Condition {
	for _, condition := range conditions {
		if condition.GetType() == conditionType {
			return condition
		}
	}
	return nil
}

// SetCondition returns conditions with condition in place of the one of its type. It fills in
// the time of the last transition, which moves only when the status does.
func SetCondition(conditions []*Condition, condition *Condition) []*Condition {
	old := FindCondition(conditions, condition.GetType())
	condition.LastTransitionTime = old.GetLastTransitionTime()
	if old.GetStatus() != condition.GetStatus() {
		condition.LastTransitionTime = timestamppb.New(time.Now().Truncate(time.Second))
	}
	if old == nil {
		return append(conditions, condition)
	}
	conditions[slices.Index(conditions, old)] = condition
	return conditions
}
