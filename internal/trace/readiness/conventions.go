package readiness

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Conditions and phases say by their names whether they are good. Of any other, nothing is assumed.
var (
	wantedCondition   = regexp.MustCompile(`(?:Ready|Available|Healthy|Synced|Reconciled|Succeeded|Success|Successful|^Deployed|Complete|Established|Accepted|Programmed)$`)
	unwantedCondition = regexp.MustCompile(`(?:Degraded|Failed|Failure|Error|Irreconcilable|Stalled|Pressure|Unavailable|Unhealthy|NotReady)$`)
	negatedCondition  = regexp.MustCompile(`^No[A-Z]`)
	// A newer version that is available says nothing of the one that runs.
	offerCondition = regexp.MustCompile(`(?:Update|Upgrade|Version)s?Available$`)

	failedPhase  = regexp.MustCompile(`(?i)fail|error|invalid|degraded|unhealthy|unrecoverable|stalled`)
	pendingPhase = regexp.MustCompile(`(?i)not.?(?:ready|available)|un(?:ready|available|known)|pending|progress|wait|creat|initiali|provisioning|starting|setting up|updating|upgrading|scaling|reconciling|deploying|installing|configuring`)
	readyPhase   = regexp.MustCompile(`(?i)ready|running|^active|available|succe|complete|healthy|bound|synced|deployed|installed|provisioned|^ok$|^done$`)
)

// ansibleRuns is all that an Ansible operator reports until its first run has ended.
const ansibleRuns = "Running reconciliation"

// Condition is one of an object's conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Since   string `json:"since,omitempty"`
	// Stale is true if it describes an earlier generation.
	Stale bool `json:"stale,omitempty"`
	// Means is empty if the condition's name does not say whether it is good.
	Means State `json:"means,omitempty"`
}

// readConditions takes the conventional fields one by one, because a CRD may give any of them another type.
func readConditions(status map[string]any, generation int64) (conditions []Condition) {
	items, _ := status["conditions"].([]any)
	for _, item := range items {
		fields, ok := item.(map[string]any)
		if !ok {
			continue
		}
		text := func(name string) string {
			value, _ := fields[name].(string)
			return value
		}
		observed, _ := fields["observedGeneration"].(int64)
		c := Condition{
			Type: text("type"), Status: text("status"), Reason: text("reason"), Message: text("message"),
			Since: text("lastTransitionTime"), Stale: observed != 0 && observed < generation,
		}
		switch unwanted := unwantedCondition.MatchString(c.Type); {
		case negatedCondition.MatchString(c.Type), offerCondition.MatchString(c.Type):
		case c.Type == "Running" && c.Reason == "Running" && c.Message == ansibleRuns:
			c.Means = Progressing
		case unwanted && c.Status == "True":
			c.Means = Stuck
		case unwanted || !wantedCondition.MatchString(c.Type):
		case c.Status == "True":
			c.Means = Ready
		default:
			c.Means = Progressing
		}
		conditions = append(conditions, c)
	}
	return conditions
}

// conventional reads a custom resource: its conditions, or else its phase, or else a flag.
func (o *Object) conventional(status map[string]any) Standing {
	decisive := o.decisiveCondition()
	standing := decisive.standing()
	if phase := phaseOf(status); standing.State == "" {
		standing = phase
	} else if phase.Label != "" && standing.State == Progressing {
		standing.Detail += "; it " + phase.Detail
	}
	for _, name := range []string{"ready", "readyToUse"} {
		if ready, stated := status[name].(bool); stated && standing.State == "" {
			if standing = (Standing{State: Ready, Label: "Ready"}); !ready {
				standing = Standing{State: Progressing, Label: "Not ready", Detail: "has status." + name + " false"}
			}
		}
	}
	if standing.State != Stuck && (decisive.Stale || o.Observed != 0 && o.Observed < o.Generation) {
		return Standing{State: Progressing, Label: "Not observed yet", Detail: fmt.Sprintf("has a status from before its generation %d", o.Generation)}
	}
	if standing.State == "" && o.alwaysReports() {
		return Standing{State: Progressing, Label: "No status", Detail: "has no status: no controller has acted on it"}
	}
	return standing
}

// alwaysReports is true of other projects' kinds that are of no use until their controller says so.
func (o *Object) alwaysReports() bool {
	return slices.Contains([]string{"Certificate.cert-manager.io", "VolumeSnapshot.snapshot.storage.k8s.io"}, o.Kind+"."+o.Group)
}

// decisiveCondition is the worst one, except that Ready, or else Available, speaks for those that are only false.
func (o *Object) decisiveCondition() Condition {
	find := func(matches func(Condition) bool) Condition {
		if i := slices.IndexFunc(o.Conditions, matches); i >= 0 {
			return o.Conditions[i]
		}
		return Condition{}
	}
	underWay := func(name string) Condition {
		c := find(func(c Condition) bool { return c.Type == name && c.Status == "True" })
		if c.Type != "" {
			c.Means = Progressing
		}
		return c
	}
	return cmp.Or(
		find(func(c Condition) bool { return c.Means == Stuck && !c.Stale }),
		find(func(c Condition) bool { return c.Type == "Ready" && c.Means != Ready }),
		underWay("Reconciling"),
		find(func(c Condition) bool { return c.Type == "Ready" }),
		find(func(c Condition) bool { return c.Type == "Available" }),
		find(func(c Condition) bool { return c.Means == Progressing }),
		find(func(c Condition) bool { return c.Means == Ready }),
		underWay("Progressing"),
	)
}

func (c Condition) standing() Standing {
	if c.Type == "" {
		return Standing{}
	}
	standing := Standing{State: c.Means, Label: c.Type, Detail: "has " + c.Type + "=" + c.Status}
	if c.Status != "True" {
		standing.Label = cmp.Or(c.Reason, "Not "+c.Type)
	}
	if why := strings.Trim(c.Reason+": "+c.Message, ": "); why != "" {
		standing.Detail += " (" + why + ")"
	}
	return standing
}

func phaseOf(status map[string]any) Standing {
	for _, name := range []string{"phase", "state", "status"} {
		phase, _ := status[name].(string)
		if phase == "" {
			continue
		}
		standing := Standing{Label: phase, Detail: fmt.Sprintf("has the %s %q", name, phase)}
		if message, _ := status["message"].(string); message != "" {
			standing.Detail += " (" + message + ")"
		}
		switch {
		case failedPhase.MatchString(phase):
			standing.State = Stuck
		case pendingPhase.MatchString(phase):
			standing.State = Progressing
		case readyPhase.MatchString(phase):
			standing.State = Ready
		}
		return standing
	}
	return Standing{}
}
