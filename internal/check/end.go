package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// How many objects of an end state the text has, and how many characters on each of them.
const shownEndObjects, summaryLimit = 15, 160

// EndState is where an undisturbed run ends, and so what the cases are compared with.
type EndState struct {
	readiness.Verdict
	// Objects begin with the sample.
	Objects []EndObject `json:"objects"`
}

// EndObject is one object of an end state.
type EndObject struct {
	Object trace.Ref `json:"object"`
	// Summary is the sample's status in short, or another object's state.
	Summary string `json:"summary,omitempty"`
	// Content is what is compared, with secrets masked.
	Content *unstructured.Unstructured `json:"content"`
	// Ignored are the paths on which undisturbed runs disagree. Optional says that only some have the object.
	Ignored  []string `json:"ignored,omitempty"`
	Optional bool     `json:"optional,omitempty"`
}

func (t *trial) describeEndState(masker *mask.Masker) *EndState {
	end := &EndState{Verdict: t.verdict}
	if end.Hint = ""; t.awaited(t.verdict) {
		// It has had its time.
		end.State = readiness.Stuck
	} else if end.Untouched {
		end.Verdict = readiness.Verdict{State: readiness.Ready}
	}
	labels := map[trace.Ref]string{}
	for _, k := range t.made {
		labels[k.ref()] = readiness.Read(k.Unstructured).Own.Label
	}
	for _, wanted := range t.reference.Wanted() {
		masker.Object(wanted.Content)
		object := EndObject{wanted.Ref, masker.Known(labels[wanted.Ref]), wanted.Content, wanted.Varying, wanted.Optional}
		if wanted.Ref == t.sample.ref() {
			object.Summary = statusInShort(wanted.Content)
			end.Objects = slices.Insert(end.Objects, 0, object)
		} else {
			end.Objects = append(end.Objects, object)
		}
	}
	return end
}

// statusInShort has the conditions, and the fields that are plain values.
func statusInShort(object *unstructured.Unstructured) string {
	var parts []string
	for _, c := range readiness.Read(object).Conditions {
		parts = append(parts, c.Type+"="+c.Status)
	}
	status, _ := object.Object["status"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(status)) {
		switch value := status[name].(type) {
		case string, bool, int64, float64:
			if name != "observedGeneration" {
				parts = append(parts, name+"="+trace.ValueText(value))
			}
		}
	}
	if len(status) == 0 {
		return "no status"
	}
	return strings.Join(parts, " ")
}

func (e *EndState) text() string {
	if e == nil {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "end state: %s\n", e.Verdict)
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, o := range e.Objects[:min(len(e.Objects), shownEndObjects)] {
		var ignored string
		if o.Optional {
			ignored = "(not in every run)"
		} else if len(o.Ignored) > 0 {
			ignored = "(ignored: " + term.Shorten(strings.Join(o.Ignored, ", "), summaryLimit) + ")"
		}
		note := strings.TrimSpace(term.Shorten(o.Summary, summaryLimit) + " " + ignored)
		_, _ = fmt.Fprintf(table, "  %s\t%s\n", term.Shorten(o.Object.String(), summaryLimit), cmp.Or(note, "-"))
	}
	_ = table.Flush() // a Builder takes everything
	if more := len(e.Objects) - shownEndObjects; more > 0 {
		fmt.Fprintf(&out, "  … and %d more, which -o json has\n", more)
	}
	return out.String()
}
