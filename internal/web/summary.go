package web

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	switch state {
	case readiness.Ready:
		return good
	case readiness.Progressing:
		return pending
	case readiness.Stuck:
		return bad
	default:
		return ""
	}
}

// headline is an object in one line.
type headline struct {
	reference
	State string `json:"state,omitempty"`
	Tone  tone   `json:"tone,omitempty"`
}

func compareReferences(a, b reference) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group),
		strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func (h headline) compare(other headline) int { return compareReferences(h.reference, other.reference) }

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
type object struct{ *readiness.Object }

func (s *shelf) summarize(item any) (*object, error) {
	k := s.kind
	metadata, err := meta.Accessor(item)
	if err != nil {
		return nil, err
	}
	whole, isWhole := item.(*unstructured.Unstructured)
	if isWhole && !k.isSecret() {
		o := readiness.Read(whole)
		o.Passive = !k.hasStatus
		return &object{Object: o}, nil
	}
	o := &object{Object: readiness.ReadMetadata(k.resource.Group, k.name, metadata)}
	if o.Passive = true; isWhole {
		s.secrets.AddObject(whole)
	}
	return o, nil
}

// ownHeadline is what the object says of itself.
func (o *object) ownHeadline() headline { return headline{o.Ref, o.Own.Label, toneOf(o.Own.State)} }

// judgedHeadline keeps the object's own word only where the verdict agrees with it.
func (o *object) judgedHeadline(v readiness.Verdict) headline {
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
