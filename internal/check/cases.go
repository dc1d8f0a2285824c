package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// testCase starts from a cluster without the sample, so that it can be run alone.
type testCase struct {
	// name tells it from the others of its property. It is empty if there can be none.
	name string
	// run returns nil, a *violation, an inapplicable, or an error that ends the whole check.
	run func(context.Context) error
}

const noSample inapplicable = "there is no sample"

// timeResolution is that of the times in objects.
const timeResolution = time.Second

// cases returns those of a property, or why there are none.
func (t *trial) cases(property Property) ([]testCase, inapplicable) {
	if property == idempotent {
		return []testCase{{run: t.restartSettled}}, ""
	}
	if t.sample == nil && property == roundTrips {
		return t.roundTripCases(), "each kind is served in one version, or is waived"
	} else if t.sample == nil {
		return nil, noSample
	}
	switch property {
	case repairsDrift:
		return t.driftCases(), "the manager creates no child that could be made anew"
	case survivesCrashes:
		return t.faultCases(crash), "the manager writes nothing"
	case survivesAPIErrors:
		return t.faultCases(conflict, serverError, lostResponse), "the manager writes nothing"
	case levelTriggered:
		return []testCase{{run: t.changeWhileDown}}, ""
	case cleansUp:
		return []testCase{{"delete", t.deleteSample}, {"delete-while-down", t.deleteWhileDown}}, ""
	case roundTrips:
		return t.roundTripCases(), "its kind is served in one version"
	default:
		return []testCase{{run: t.reportGeneration}}, ""
	}
}

func (t *trial) restartSettled(ctx context.Context) error {
	if t.sample != nil {
		if err := t.create(ctx, t.sample.object); err != nil {
			return err
		}
	}
	// A status that holds the time changes only once the next second has begun.
	if err := t.endure(ctx, max(t.quiet(), timeResolution)); err != nil {
		return err
	}
	// The samples that came before have had their own turn.
	others := t.world.where(func(k known) bool { return !t.world.related(k.GetUID(), 0) && !t.shared[k.ref()] })
	t.journal.begin()
	if err := t.restart(ctx, "with everything settled, the manager is killed and started again"); err != nil {
		return err
	}
	if err := t.endure(ctx, t.quiet()); err != nil {
		return err
	}
	family := t.world.family()
	for _, entry := range t.journal.all() {
		r, is := entry.Request, func(k known) bool { return k.ref() == entry.Object.Ref }
		if r == nil || !r.Outcome.Altered() || r.Outcome == trace.Changed && len(r.Changes) == 0 {
			continue
		}
		if i := slices.IndexFunc(family, is); i >= 0 && endstate.ReportsARun(family[i].Unstructured, r.Changes) {
			continue
		}
		if t.sample == nil || slices.ContainsFunc(family, is) || r.Outcome != trace.Created && !slices.ContainsFunc(others, is) {
			return &violation{summary: fmt.Sprintf("a restart changes %s", entry.Object.Ref), about: []trace.Ref{entry.Object.Ref}}
		}
	}
	if t.sample != nil {
		return t.expect(ctx, 0, t.patience, func() *violation { return t.assertOutside(ctx, present) })
	}
	return nil
}

const notReached inapplicable = "the manager did not make that write this time"

func (t *trial) faultCases(kinds ...faultKind) []testCase {
	var cases []testCase
	for _, at := range t.creating {
		for _, kind := range kinds {
			f := fault{kind, at}
			cases = append(cases, testCase{f.String(), func(ctx context.Context) error { return t.createWith(ctx, f) }})
		}
	}
	for _, at := range t.deleting {
		for _, kind := range kinds {
			f := fault{kind, at}
			cases = append(cases, testCase{"deleting-" + f.String(), func(ctx context.Context) error { return t.deleteWith(ctx, f) }})
		}
	}
	return cases
}

func (t *trial) createWith(ctx context.Context, f fault) error {
	t.journal.arm(f)
	if err := t.establish(ctx); err != nil {
		return err
	}
	return t.aftermath(ctx, f, t.expectEndState)
}

func (t *trial) deleteWith(ctx context.Context, f fault) error {
	if err := t.establish(ctx); err != nil {
		return err
	}
	t.journal.begin()
	t.journal.arm(f)
	if err := t.removeSample(ctx); err != nil {
		return err
	}
	if err := t.expectGone(ctx, t.hold()); err != nil {
		return err
	}
	return t.aftermath(ctx, f, t.expectGone)
}

// aftermath looks again after a crash: the state may have been right before the next manager had seen it.
func (t *trial) aftermath(ctx context.Context, f fault, expect func(context.Context, time.Duration) error) error {
	if !t.journal.hasStruck() {
		return notReached
	}
	if f.kind != crash {
		return nil
	}
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	return expect(ctx, firstPass+t.hold())
}

func (t *trial) changeWhileDown(ctx context.Context) error {
	if err := t.findGoal(ctx); err != nil {
		return err
	}
	if t.goal == nil {
		return inapplicable("no valid change to the spec was found")
	}
	// Of the sample itself only the status is the manager's doing.
	visible := slices.ContainsFunc(t.reference.Compare(t.goal), func(d endstate.Difference) bool {
		return d.Object != t.sample.ref() || slices.ContainsFunc(d.Changes, func(c trace.Change) bool { return endstate.Within(c.Path, "status") })
	})
	if !visible && !t.reportsGeneration && len(t.assert) == 0 {
		return inapplicable("the changes that were tried show in no object")
	}
	if err := t.establish(ctx); err != nil {
		return err
	}
	t.journal.begin()
	err := t.whileDown(ctx, func() error {
		for _, l := range t.edits {
			if err := t.edit(ctx, t.api(), t.sample.object.GetName(), l); err != nil {
				return inapplicable(fmt.Sprintf("the spec cannot be changed while the manager is down: %v", err))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.expect(ctx, t.hold(), t.patience, func() *violation {
		if differences := t.reference.CompareTo(t.goal, t.snapshot()); len(differences) > 0 {
			return differing("the end state is not that of the last spec", differences)
		}
		if !visible && t.reportsGeneration {
			if v := t.behind(); v != nil {
				return v
			}
		}
		return t.assertOutside(ctx, present)
	})
}

func (t *trial) deleteSample(ctx context.Context) error {
	if err := t.establish(ctx); err != nil {
		return err
	}
	t.journal.begin()
	if err := t.removeSample(ctx); err != nil {
		return err
	}
	return t.expectCleanUp(ctx)
}

// deleteWhileDown catches a manager that cleans up on seeing the deletion, and has no finalizer to make it wait.
func (t *trial) deleteWhileDown(ctx context.Context) error {
	if err := t.establish(ctx); err != nil {
		return err
	}
	t.journal.begin()
	if err := t.whileDown(ctx, func() error { return t.removeSample(ctx) }); err != nil {
		return err
	}
	return t.expectCleanUp(ctx)
}

func (t *trial) reportGeneration(ctx context.Context) error {
	if !t.reportsGeneration {
		return inapplicable("the status has no observedGeneration")
	}
	if err := t.create(ctx, t.sample.object); err != nil {
		return err
	}
	if err := t.expect(ctx, t.hold(), t.patience, t.behind); err != nil || len(t.edits) == 0 {
		return err
	}
	t.journal.begin()
	if err := t.edit(ctx, t.api(), t.sample.object.GetName(), t.edits[0]); err != nil {
		// The first generation has been reported, and no other can be had.
		return ctx.Err()
	}
	return t.expect(ctx, 0, t.patience, t.behind)
}

func (t *trial) behind() *violation {
	live, exists := t.live()
	if !exists || observedGeneration(live.Unstructured) == live.GetGeneration() {
		return nil
	}
	return &violation{
		summary: fmt.Sprintf("observedGeneration stays at %d, and the generation is %d", observedGeneration(live.Unstructured), live.GetGeneration()),
		about:   []trace.Ref{live.ref()},
	}
}

// observedGeneration is that of the status or, if it has none, the newest among its conditions.
func observedGeneration(object *unstructured.Unstructured) int64 {
	generation, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	if found {
		return generation
	}
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		observed, _ := fields["observedGeneration"].(int64)
		generation = max(generation, observed)
	}
	return generation
}
