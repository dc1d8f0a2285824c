package web

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/mask"
)

// tone is the colour of a state. The empty one is neutral.
type tone string

const (
	good    tone = "good"
	pending tone = "pending"
	bad     tone = "bad"
)

// Conditions say by their names whether True is good. Of any other, nothing is assumed.
var (
	wantedCondition   = regexp.MustCompile(`(?:Ready|Available|Healthy|Synced|Reconciled|Succeeded|Complete|Established|Accepted)$`)
	unwantedCondition = regexp.MustCompile(`(?:Degraded|Failed|Failure|Error|Stalled|Pressure|Unavailable|Unhealthy|NotReady)$`)
)

// headline is an object in one line.
type headline struct {
	reference
	State string `json:"state,omitempty"`
	Tone  tone   `json:"tone,omitempty"`
}

func (h headline) compare(other headline) int {
	return cmp.Or(strings.Compare(h.Kind, other.Kind), strings.Compare(h.Group, other.Group),
		strings.Compare(h.Namespace, other.Namespace), strings.Compare(h.Name, other.Name))
}

// concealed masks the state, which may be a reason or a phase in a controller's own words. With no masker it is held back.
func (h headline) concealed(masker *mask.Masker) headline {
	if masker == nil {
		h.State = ""
	} else {
		h.State = masker.Known(h.State)
	}
	return h
}

// object is all that the page learns of one: no spec, data, labels or annotations.
type object struct {
	headline
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation,omitempty"`
	Observed   int64     `json:"observedGeneration,omitempty"`
	Finalizers []string  `json:"finalizers,omitempty"`

	conditions []condition
	owners     []types.UID
	// values are a Secret's, kept only to mask them in what others say.
	values []string
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Since   string `json:"since,omitempty"`
	// Stale is true if it describes an earlier generation.
	Stale bool `json:"stale,omitempty"`
	Tone  tone `json:"tone,omitempty"`
}

func summarize(k kind, item any) (*object, error) {
	metadata, err := meta.Accessor(item)
	if err != nil {
		return nil, err
	}
	o := &object{UID: metadata.GetUID(), Generation: metadata.GetGeneration(), Finalizers: metadata.GetFinalizers()}
	o.reference = reference{Group: k.resource.Group, Kind: k.name, Namespace: metadata.GetNamespace(), Name: metadata.GetName()}
	for _, owner := range metadata.GetOwnerReferences() {
		o.owners = append(o.owners, owner.UID)
	}
	if whole, ok := item.(*unstructured.Unstructured); ok && k.isSecret() {
		secret, err := manifest.Decode[corev1.Secret](whole)
		if err != nil {
			return nil, err
		}
		o.values = mask.ValuesOf(secret)
	} else if ok {
		o.readStatus(whole.Object)
	}
	if metadata.GetDeletionTimestamp() != nil {
		o.State, o.Tone = "Deleting", pending
	}
	return o, nil
}

// readStatus takes the conventional fields one by one, because a CRD may give any of them another type.
func (o *object) readStatus(content map[string]any) {
	status, _ := content["status"].(map[string]any)
	o.Observed, _ = status["observedGeneration"].(int64)
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		if fields, ok := item.(map[string]any); ok {
			o.conditions = append(o.conditions, readCondition(fields, o.Generation))
		}
	}

	var decisive condition
	severity := map[tone]int{good: 1, pending: 2, bad: 3}
	for _, c := range o.conditions {
		if severity[c.Tone] > severity[decisive.Tone] {
			decisive = c
		}
	}
	switch o.Tone = decisive.Tone; {
	case decisive.Status == "True":
		o.State = decisive.Type
	case decisive.Type != "":
		o.State = cmp.Or(decisive.Reason, "Not "+decisive.Type)
	}
	if o.Tone != bad && (decisive.Stale || o.Observed != 0 && o.Observed < o.Generation) {
		o.State, o.Tone = "Not observed yet", pending
		return
	}

	if phase, _ := status["phase"].(string); phase == "Succeeded" {
		// A pod that has done its work is not ready either.
		o.State, o.Tone = phase, good
	} else if phase != "" && o.Tone != bad && o.Tone != pending {
		o.State = phase
	}
	if wanted, found, _ := unstructured.NestedInt64(content, "spec", "replicas"); found && o.Group == "apps" && o.Tone != bad {
		ready, _ := status["readyReplicas"].(int64)
		switch o.State = fmt.Sprintf("%d/%d ready", ready, wanted); {
		case ready < wanted:
			o.Tone = pending
		case wanted > 0:
			o.Tone = cmp.Or(o.Tone, good)
		}
	}
}

func readCondition(fields map[string]any, generation int64) condition {
	text := func(name string) string {
		value, _ := fields[name].(string)
		return value
	}
	observed, _ := fields["observedGeneration"].(int64)
	c := condition{
		Type: text("type"), Status: text("status"), Reason: text("reason"), Message: text("message"),
		Since: text("lastTransitionTime"), Stale: observed != 0 && observed < generation,
	}
	switch unwanted := unwantedCondition.MatchString(c.Type); {
	case unwanted && c.Status == "True":
		c.Tone = bad
	case unwanted || !wantedCondition.MatchString(c.Type):
	case c.Status == "True":
		c.Tone = good
	default:
		c.Tone = pending
	}
	return c
}
