package check

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// specChanges is how many make "several".
	specChanges = 3
	// mostDryRuns bounds the search for them in a spec that is large and cannot be changed.
	mostDryRuns = 60
	longestHold = 500 * time.Millisecond
)

// baseline is what undisturbed runs have shown of a sample.
type baseline struct {
	reference endstate.Reference
	// made are the children, and shared the other objects that the manager wrote.
	made   []known
	shared map[trace.Ref]bool
	// creating and deleting are the manager's writes after the sample was created, and after it was deleted.
	creating, deleting []write
	longestGap         time.Duration
	// leaks is true if something stayed after the sample was deleted.
	leaks bool
	// reportsGeneration is true if the sample's status has an observedGeneration, or should have.
	reportsGeneration bool

	approach approach
	// endState is that of the last run, and unready is nil unless the sample should have been ready in it, and was not.
	endState *EndState
	unready  *violation

	// edits are valid changes to the spec, and edited is the sample after all of them.
	edits  []leaf
	edited *unstructured.Unstructured
	// goal is the end state of a fresh start from edited, once it is known.
	goal []*unstructured.Unstructured
}

// hold is how long a state that looks right must last: as long as the manager has been seen to pause.
func (b *baseline) hold() time.Duration { return min(glance+b.longestGap, longestHold) }

// quiet is how long an undisturbed run after the first must be silent to count as ended.
func (t *trial) quiet() time.Duration {
	if t.careful {
		return max(t.patience, t.settleTime)
	}
	return min(t.settleTime, longestHold+2*t.longestGap)
}

// endure waits until the sample has settled, and is ready if it ever will be.
func (t *trial) endure(ctx context.Context, quiet time.Duration) error {
	if err := t.fallSilent(ctx, quiet); err != nil || t.sample == nil {
		return err
	}
	if moved, err := t.awaitReady(ctx, quiet); err != nil || !moved {
		return err
	}
	return t.fallSilent(ctx, quiet)
}

// fallSilent is pause that does not take waiting for a retry for silence.
func (t *trial) fallSilent(ctx context.Context, quiet time.Duration) error {
	if err := t.pause(ctx, quiet); err != nil {
		return err
	}
	_, waived := t.waiver(settles, t.sample)
	if v := backingOff(t.journal.all()); v != nil && !waived {
		return v
	}
	return nil
}

// pause is settle, for a manager that may be excused from it.
func (t *trial) pause(ctx context.Context, quiet time.Duration) error {
	if _, waived := t.waiver(settles, t.sample); waived {
		for c := t.newClock(); c.spent < t.settleTime; {
			if err := c.tick(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	gap, err := t.settle(ctx, quiet)
	t.longestGap = max(t.longestGap, gap)
	return err
}

// observe takes the sample through its life undisturbed, and adds to the baseline what it sees.
func (t *trial) observe(ctx context.Context, quiet time.Duration) error {
	if t.sample == nil {
		return t.endure(ctx, quiet)
	}
	if err := t.create(ctx, t.sample.object); err != nil {
		return err
	}
	if err := t.endure(ctx, quiet); err != nil {
		return err
	}
	if err := t.expect(ctx, 0, t.patience, func() *violation { return t.assertOutside(ctx, present) }); err != nil {
		return err
	}
	t.creating = union(t.creating, t.journal.nextPhase())
	t.made = t.world.children()
	if t.shared == nil {
		if err := t.acquaint(ctx); err != nil {
			return err
		}
	}
	t.reference.Add(t.snapshot())
	t.noteEndState()

	if err := t.removeSample(ctx); err != nil {
		return err
	}
	err := t.expect(ctx, t.hold(), t.patienceForCleanUp(), t.remains)
	if t.leaks = errors.As(err, new(*violation)); t.leaks {
		return t.reset(ctx, 0)
	}
	t.deleting = union(t.deleting, t.journal.nextPhase())
	return err
}

// patienceForCleanUp does not wait long for what is known not to happen.
func (t *trial) patienceForCleanUp() time.Duration {
	if t.leaks {
		return t.hold()
	}
	return t.patience
}

func union(writes, more []write) []write {
	for _, w := range more {
		if !slices.Contains(writes, w) {
			writes = append(writes, w)
		}
	}
	return writes
}

// acquaint learns what takes only one settled run to know.
func (t *trial) acquaint(ctx context.Context) error {
	t.watched = t.observer.watches(t.sample.resource.GroupResource())
	t.shared = map[trace.Ref]bool{}
	for _, entry := range t.journal.all() {
		if entry.Request != nil && entry.Request.Outcome.Altered() && entry.Request.Outcome != trace.Created {
			t.shared[entry.Object.Ref] = true
		}
	}
	for _, k := range t.world.family() {
		delete(t.shared, k.ref())
	}

	live, err := t.api().Get(ctx, t.sample.object.GetName(), metav1.GetOptions{})
	if err != nil {
		// A sample that stands for a task may be deleted once that is done.
		return ctx.Err()
	}
	_, declared := schemaAt(t.sample.schema, []string{"status"}).Properties["observedGeneration"]
	t.reportsGeneration = declared || t.sample.schema != nil && observedGeneration(live) > 0
	t.findEdits(ctx, live)
	return ctx.Err()
}

// findEdits asks the API server, and so the schema, its rules and the webhooks, which changes are valid one after another.
func (t *trial) findEdits(ctx context.Context, live *unstructured.Unstructured) {
	options := optionsFor(live, t.sample.schema)
	last := live
	for _, o := range options[:min(len(options), mostDryRuns)] {
		if len(t.edits) == specChanges || len(t.edits) > 0 && o.rank >= rankWord && !slices.Equal(o.path, t.edits[0].path) {
			break
		}
		patch := patchOf(append(slices.Clip(t.edits), o.leaf)...)
		result, err := t.api().Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		// A webhook may take a change back.
		if err == nil && !slices.EqualFunc(leavesOf(result), leavesOf(last), func(a, b leaf) bool { return a.value == b.value }) {
			t.edits, last = append(t.edits, o.leaf), result
		}
	}
	if len(t.edits) == 0 {
		return
	}
	t.edited = t.sample.object.DeepCopy()
	content := maps.Clone(last.Object)
	maps.DeleteFunc(content, func(key string, _ any) bool { return !isContent(key) })
	maps.Copy(t.edited.Object, content)
	if len(t.edits) == 1 {
		// A field with two values still gives several changes: there, back and there again.
		leaves := leavesOf(live)
		back := leaves[slices.IndexFunc(leaves, func(l leaf) bool { return slices.Equal(l.path, t.edits[0].path) })]
		t.edits = append(t.edits, back, t.edits[0])
	}
}

// findGoal runs the edited sample from the start, which shows what depends on the spec.
func (t *trial) findGoal(ctx context.Context) error {
	if t.goal != nil || t.edited == nil {
		return nil
	}
	if err := t.create(ctx, t.edited); err != nil {
		// The rules for a new object can be stricter than those for a change.
		t.edited = nil
		return errors.Join(ctx.Err(), t.reset(ctx, 0))
	}
	if err := t.endure(ctx, t.quiet()); err != nil {
		return err
	}
	t.goal = t.snapshot()
	return t.reset(ctx, t.patienceForCleanUp())
}
