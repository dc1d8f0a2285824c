package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// shownWrites is how many of the manager's writes a trace has after each thing that check did.
const shownWrites = 4

// violation is a case that has failed.
type violation struct {
	summary     string
	differences []endstate.Difference
	crdChanges  []crd.Change
	// cause is for errors.Is.
	cause error
	// about names the objects whose writes explain it. A name may end in a star. If there are none, any write may.
	about []trace.Ref
	// compared is true if it rests on a comparison with undisturbed runs, of which one more may overturn it.
	compared bool
	output   string
	trace    []trace.Entry
}

func (v *violation) Error() string { return v.summary }
func (v *violation) Unwrap() error { return v.cause }

func differing(summary string, differences []endstate.Difference) *violation {
	v := &violation{summary: summary, differences: differences, compared: true}
	for _, difference := range differences {
		object := difference.Object
		if difference.Problem == endstate.Extra {
			// It may be a duplicate, and then the story has both.
			object.Name = "*"
		}
		v.about = append(v.about, object)
	}
	return v
}

// backingOff finds a manager that has fallen silent only because it waits ever longer before it retries a write.
// Creating what exists and deleting what does not are idioms, and a refusal has a property of its own.
func backingOff(entries []trace.Entry) *violation {
	const retries = 5
	failures := map[trace.Ref]int{}
	for _, entry := range slices.Backward(entries) {
		switch r := entry.Request; {
		case r == nil || r.Outcome.Altered():
			return nil
		case r.Outcome == trace.Rejected, r.Outcome == trace.Failed && r.Code != http.StatusNotFound:
			if failures[entry.Object.Ref]++; failures[entry.Object.Ref] == retries {
				return &violation{summary: "the manager keeps retrying a write that fails", about: []trace.Ref{entry.Object.Ref}}
			}
		}
	}
	return nil
}

// inapplicable is why a case, or a whole property, proves nothing.
type inapplicable string

func (reason inapplicable) Error() string { return string(reason) }

// shortest cuts a case's entries down to what check did, the writes next to a fault,
// and after each of those the last few writes that concern the violation.
func (v *violation) shortest(entries []trace.Entry) []trace.Entry {
	byManager := func(entry trace.Entry) bool { return entry.Request != nil && entry.Request.Manager }
	isFault := func(i int) bool { return i >= 0 && i < len(entries) && entries[i].Notice != nil }
	var kept []trace.Entry
	var shown, omitted int
	flush := func(at trace.Entry) {
		if omitted > 0 {
			message := fmt.Sprintf("earlier writes that are left out: %d", omitted)
			kept = append(kept, trace.Entry{Time: at.Time, Notice: &trace.Notice{Type: trace.Dropped, Message: message}})
		}
		shown, omitted = 0, 0
	}
	for i, entry := range slices.Backward(entries) {
		if !byManager(entry) {
			flush(entry)
			kept = append(kept, entry)
			continue
		}
		concerns := len(v.about) == 0 || slices.ContainsFunc(v.about, func(ref trace.Ref) bool {
			if prefix, varies := strings.CutSuffix(ref.Name, "*"); varies && strings.HasPrefix(entry.Object.Name, prefix) {
				ref.Name = entry.Object.Name
			}
			// A write that fails may be to an object of which not even the kind is known.
			return ref == entry.Object.Ref || entry.Request.Outcome.Failure() && entry.Object.Kind == ""
		})
		switch {
		case concerns && shown < shownWrites:
			shown++
			kept = append(kept, entry)
		case isFault(i-1) && entry.Request.Outcome.Failure(), isFault(i + 1):
			// The fault may have met this write, of which the rest is beside the point.
			request := *entry.Request
			request.Changes = nil
			if entry.Request = &request; request.Outcome == trace.Changed {
				request.Outcome = trace.Written
			}
			kept = append(kept, entry)
		case concerns:
			omitted++
		}
	}
	slices.Reverse(kept)
	return kept
}
