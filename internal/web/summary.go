package web

import (
	"cmp"
	"strings"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// tone is the colour of a state. The empty one is neutral.
type tone string

const (
	good    tone = "good"
	pending tone = "pending"
	bad     tone = "bad"
)

func toneOf(state readiness.State) tone {
	return map[readiness.State]tone{readiness.Ready: good, readiness.Progressing: pending, readiness.Stuck: bad}[state]
}

// headline is an object in one line.
type headline struct {
	reference
	State string `json:"state,omitempty"`
	Tone  tone   `json:"tone,omitempty"`
}

func (h headline) compare(other headline) int { return h.Compare(other.reference) }

// concealed masks the state, which may be a reason or a phase in a controller's own words. With no masker it is held back.
func (h headline) concealed(masker *mask.Masker) headline {
	if masker == nil {
		h.State = ""
	} else {
		h.State = masker.Known(h.State)
	}
	return h
}

// ownHeadline is what the object says of itself.
func ownHeadline(o *readiness.Object) headline {
	return headline{o.Ref, o.Own.Label, toneOf(o.Own.State)}
}

// judgedHeadline keeps the object's own word only where the verdict agrees with it.
func judgedHeadline(o *readiness.Object, v readiness.Verdict) headline {
	h := headline{o.Ref, o.Own.Label, toneOf(v.State)}
	switch agrees := o.Own.State == v.State; {
	case v.State == readiness.Stuck && agrees:
		h.State = strings.TrimSuffix("Stuck: "+h.State, ": ")
	case v.State == readiness.Stuck:
		h.State = "Stuck"
	case v.State == readiness.Progressing && (!agrees || h.State == ""):
		h.State = "Progressing"
	case v.State == readiness.Ready && !v.HasReadiness:
		h.Tone = ""
	case v.State == readiness.Ready:
		h.State = cmp.Or(h.State, "Ready")
	}
	return h
}
