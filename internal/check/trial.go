package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// glance is the least quiet after which a state that looks right is believed.
const glance = 30 * time.Millisecond

// trial is the check of one sample, or of the manager alone if sample is nil. Its methods are the steps of cases.
type trial struct {
	*rig
	// crew is nil on a helper's cluster.
	crew   *crew
	sample *sample
	baseline
	// careful is true while a case that has failed is tried again.
	careful bool
	// watched is true if the manager watches the sample's kind.
	watched bool
	// refusedUndisturbed is true if it takes no fault to make the manager overstep its roles.
	refusedUndisturbed bool
	// warnings are those of the property that is being checked.
	warnings []string
	// verdict is the last judgement of the sample, and waiting hears of each that means more waiting.
	verdict readiness.Verdict
	waiting func(readiness.Verdict)
}

func (t *trial) title() string {
	if t.sample == nil {
		return SampleReport{}.title()
	}
	return t.sample.ref().String()
}

func (t *trial) api() dynamic.ResourceInterface { return t.apiOfSample(t.sample) }

func (r *rig) apiOfSample(s *sample) dynamic.ResourceInterface {
	return r.client.Dynamic.Resource(s.resource).Namespace(s.object.GetNamespace())
}

// apiIn is api in another version.
func (t *trial) apiIn(version string) dynamic.ResourceInterface {
	return t.client.Dynamic.Resource(t.sample.resource.GroupResource().WithVersion(version)).Namespace(t.sample.object.GetNamespace())
}

func (r *rig) apiOf(k known) dynamic.ResourceInterface {
	return r.client.Dynamic.Resource(k.resource).Namespace(k.GetNamespace())
}

// persist repeats a request that may have met the webhook of a manager that has only just been started again.
func persist(request func() error) error {
	return retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 8}, apierrors.IsInternalError, request)
}

// did records a request of check's own. It is called first, so that the trace has it before the manager's response to it.
func (t *trial) did(verb string, object trace.Ref, outcome trace.Outcome, changes []trace.Change) {
	t.journal.add(trace.Entry{
		Object: trace.Object{Ref: object}, Time: time.Now(),
		Request: &trace.Request{Verb: verb, Actor: "check", Outcome: outcome, Changes: changes},
	})
}

// create makes the sample, from this text of it.
func (t *trial) create(ctx context.Context, object *unstructured.Unstructured) error {
	t.did("create", t.sample.ref(), trace.Created, nil)
	var created *unstructured.Unstructured
	err := persist(func() (err error) {
		created, err = t.api().Create(ctx, object, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return rejected(t.sample, err)
	}
	t.world.setSample(created.GetUID())
	return t.world.await(ctx, created)
}

func rejected(s *sample, err error) error {
	return failure.Hint(fmt.Errorf("the sample %s was rejected: %w", s.ref(), err), "correct it, or name the files to check")
}

// establish creates the sample and waits for the undisturbed end state.
func (t *trial) establish(ctx context.Context) error {
	if err := t.create(ctx, t.sample.object); err != nil {
		return err
	}
	return t.expectEndState(ctx, t.hold())
}

func (t *trial) expectEndState(ctx context.Context, hold time.Duration) error {
	return t.expect(ctx, hold, t.patience, func() *violation {
		if differences := t.reference.Compare(t.snapshot()); len(differences) > 0 {
			return differing("the end state is not that of an undisturbed run", differences)
		}
		return t.assertOutside(ctx, present)
	})
}

// edit gives fields of an object new values.
func (t *trial) edit(ctx context.Context, api dynamic.ResourceInterface, name string, leaves ...leaf) error {
	before, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	after, err := api.Patch(ctx, name, types.JSONPatchType, patchOf(leaves...), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err
	}
	changes := slices.DeleteFunc(trace.Diff(before.Object, after.Object), func(c trace.Change) bool { return endstate.Within(c.Path, "status") })
	t.did("patch", endstate.RefOf(before), trace.Changed, changes)
	if after, err = api.Patch(ctx, name, types.JSONPatchType, patchOf(leaves...), metav1.PatchOptions{}); err != nil {
		return err
	}
	return t.world.await(ctx, after)
}

// remove deletes an object as kubectl does, and leaves its children to the garbage collector.
func (t *trial) remove(ctx context.Context, k known) error {
	t.did("delete", k.ref(), trace.Deleted, nil)
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: metav1.NewUIDPreconditions(string(k.GetUID()))}
	err := persist(func() error { return t.apiOf(k).Delete(ctx, k.GetName(), options) })
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", k.ref(), err)
	}
	return nil
}

// live returns the sample as it is in the cluster.
func (t *trial) live() (known, bool) {
	return t.world.named(t.sample.resource.GroupResource(), t.sample.object.GetNamespace(), t.sample.object.GetName())
}

func (t *trial) removeSample(ctx context.Context) error {
	if k, exists := t.live(); exists {
		return t.remove(ctx, k)
	}
	return nil
}

// restart kills the manager, and waits until the next one is watching.
func (t *trial) restart(ctx context.Context, message string) error {
	t.journal.note(message)
	if err := t.crash(ctx); err != nil {
		return err
	}
	return t.awaitWatch(ctx)
}

var errNotWatched = errors.New("the kind is not watched")

// awaitWatch waits for a manager that has been started again. Until it leads, its silence proves nothing.
func (t *trial) awaitWatch(ctx context.Context) error {
	if !t.watched {
		return nil
	}
	return t.expect(ctx, 0, 3*t.patience, func() *violation {
		if t.observer.watches(t.sample.resource.GroupResource()) {
			return nil
		}
		return &violation{summary: "after its restart the manager does not watch " + t.sample.resource.Resource, cause: errNotWatched}
	})
}

// whileDown does something that the manager learns of only when it has been started again.
func (t *trial) whileDown(ctx context.Context, do func() error) error {
	t.journal.note("the manager goes down; only its webhooks still answer")
	t.proxy.CutOff()
	err := do()
	return errors.Join(err, t.restart(ctx, "the manager is started again"))
}

// snapshot returns the sample, its children, and the other objects that the manager writes on its account.
func (t *trial) snapshot() []*unstructured.Unstructured {
	all := slices.Concat(t.world.children(), t.world.where(func(k known) bool { return t.shared[k.ref()] }))
	objects := make([]*unstructured.Unstructured, len(all))
	for i, k := range all {
		objects[i] = k.DeepCopy()
		// The status of a built-in kind or a Certificate is the cluster's doing, and tells of the way there.
		if group := k.resource.Group; scheme.Scheme.IsGroupRegistered(group) || group == certificateGroup && t.sample.resource.Group != group {
			delete(objects[i].Object, "status")
		}
	}
	if k, exists := t.live(); exists {
		objects = append(objects, k.Unstructured)
	}
	return objects
}

// remains reports what is left of the sample's family.
func (t *trial) remains() *violation {
	family := t.world.family()
	if len(family) == 0 {
		return nil
	}
	// What the cluster's controllers made of a child adds nothing to the child.
	left := t.world.children()
	if k, exists := t.live(); exists {
		left = append([]known{k}, left...)
	}
	if len(left) == 0 {
		left = family
	}
	v := &violation{summary: fmt.Sprintf("%s is left behind", left[0].ref())}
	for _, k := range slices.Backward(left) {
		if k.GetDeletionTimestamp() != nil && len(k.GetFinalizers()) > 0 {
			v.summary = fmt.Sprintf("%s is stuck on the finalizer %s", k.ref(), k.GetFinalizers()[0])
		}
		v.about = append(v.about, k.ref())
		v.differences = slices.Insert(v.differences, 0, endstate.Difference{Object: k.ref(), Problem: endstate.Extra})
	}
	return v
}

func (t *trial) expectGone(ctx context.Context, hold time.Duration) error {
	return t.expect(ctx, hold, t.patience, func() *violation {
		if v := t.remains(); v != nil {
			return v
		}
		return t.assertOutside(ctx, deleted)
	})
}

const withoutFinalizers = `{"metadata":{"finalizers":null}}`

// reset takes the cluster back to before the sample. The manager has its chance first, for the sake of state outside.
func (t *trial) reset(ctx context.Context, patience time.Duration) error {
	defer func() {
		t.journal.begin()
		t.world.forget()
	}()
	if t.sample == nil {
		return nil
	}
	t.journal.nextPhase()
	if err := t.removeSample(ctx); err != nil {
		return failure.Hint(err, "check needs to delete each sample; name other files to check")
	}
	const rounds = 4
	for round := 1; ; round++ {
		err := t.expect(ctx, shortestTick, patience, t.remains)
		if err == nil && t.sweep(ctx) != nil {
			err = t.expect(ctx, 0, t.patience, func() *violation { return t.sweep(ctx) })
		}
		if err == nil || !errors.As(err, new(*violation)) {
			return err
		}
		if round == rounds {
			return fmt.Errorf("the cluster cannot be reset for the next case: %s", err.Error())
		}
		t.journal.nextPhase()
		patience = t.patience
		for _, k := range slices.Concat(t.world.family(), t.world.byproducts()) {
			// Whatever stays is reported after the last round.
			_ = t.remove(ctx, k)
			_, _ = t.apiOf(k).Patch(ctx, k.GetName(), types.MergePatchType, []byte(withoutFinalizers), metav1.PatchOptions{})
		}
	}
}
