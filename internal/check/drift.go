package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

var notInCaseName = regexp.MustCompile(`[^a-z0-9.-]+`)

func (t *trial) driftCases() []testCase {
	var cases []testCase
	for i, name := range t.caseNames(t.made) {
		// A claim holds data. It cannot go while a pod uses it, and no controller could bring it back.
		if isClaim(t.made[i].ref()) || endstate.IsRelease(t.made[i].Unstructured) {
			continue
		}
		cases = append(cases, testCase{"delete-" + name, func(ctx context.Context) error { return t.deleteChild(ctx, name) }})
	}
	if len(cases) > 0 {
		cases = append(cases, testCase{"edit", t.editChild})
	}
	return cases
}

// caseNames names each child in a way that holds from run to run.
func (t *trial) caseNames(children []known) []string {
	names, counts := make([]string, len(children)), map[string]int{}
	for i, child := range children {
		name, stable := child.GetKind(), t.reference.Stable(child.ref())
		if stable {
			name += "-" + child.GetName()
		}
		name = notInCaseName.ReplaceAllString(strings.ToLower(name), "-")
		if counts[name]++; !stable || counts[name] > 1 {
			name = fmt.Sprint(name, "-", counts[name])
		}
		names[i] = name
	}
	return names
}

func (t *trial) deleteChild(ctx context.Context, name string) error {
	if err := t.establish(ctx); err != nil {
		return err
	}
	children := t.world.children()
	i := slices.Index(t.caseNames(children), name)
	if i < 0 {
		return inapplicable("the manager did not create that child this time")
	}
	child := children[i]
	t.journal.begin()
	if err := t.remove(ctx, child); err != nil {
		return inapplicable(err.Error())
	}
	return t.expect(ctx, t.hold(), t.patience, func() *violation {
		if slices.ContainsFunc(t.world.children(), func(k known) bool { return k.GetUID() == child.GetUID() }) {
			return &violation{summary: fmt.Sprintf("%s cannot be deleted, and so is not made anew", child.ref()), about: []trace.Ref{child.ref()}}
		}
		return t.unrepaired(ctx, fmt.Sprintf("%s does not come back after it is deleted", child.ref()))
	})
}

func (t *trial) editChild(ctx context.Context) error {
	if err := t.findGoal(ctx); err != nil {
		return err
	}
	if err := t.establish(ctx); err != nil {
		return err
	}
	// A claim that has grown cannot shrink.
	for _, child := range slices.DeleteFunc(t.world.children(), func(k known) bool { return isClaim(k.ref()) || endstate.IsRelease(k.Unstructured) }) {
		for _, l := range driftsFor(child.Unstructured, t.twinOf(child)) {
			t.journal.begin()
			if !t.shows(child, l) || t.edit(ctx, t.apiOf(child), child.GetName(), l) != nil {
				continue
			}
			return t.expect(ctx, t.hold(), t.patience, func() *violation {
				return t.unrepaired(ctx, fmt.Sprintf("an edit of %s is not undone", child.ref()))
			})
		}
	}
	return inapplicable("no child has a field that follows the spec and can be edited")
}

// twinOf returns what the child is under the edited spec, or nil.
func (t *trial) twinOf(child known) *unstructured.Unstructured {
	for _, other := range t.goal {
		ref := endstate.RefOf(other)
		if ref == child.ref() || ref.Kind == child.GetKind() && !t.reference.Stable(ref) && !t.reference.Stable(child.ref()) {
			return other
		}
	}
	return nil
}

// shows reports whether a comparison would notice the edit, which it does not in a field that varies.
func (t *trial) shows(child known, l leaf) bool {
	objects := t.snapshot()
	for _, object := range objects {
		if object.GetUID() == child.GetUID() {
			l.setIn(object)
		}
	}
	return len(t.reference.Compare(objects)) > 0
}

// unrepaired looks at the children only, and not at any status, which may rightly tell of the repair.
func (t *trial) unrepaired(ctx context.Context, summary string) *violation {
	var differences []endstate.Difference
	for _, d := range t.reference.Compare(t.snapshot()) {
		d.Changes = slices.DeleteFunc(d.Changes, func(c trace.Change) bool { return endstate.Within(c.Path, "status") })
		if d.Object != t.sample.ref() && !t.shared[d.Object] && (d.Problem != endstate.Differs || len(d.Changes) > 0) {
			differences = append(differences, d)
		}
	}
	if len(differences) > 0 {
		return differing(summary, differences)
	}
	return t.assertOutside(ctx, present)
}
