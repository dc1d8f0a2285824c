package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// unfit is the cluster's refusal of an object, at some point of its trip.
type unfit struct{ error }

// trips takes objects through the served versions of the sample's kind, as `kubectl label` in another version does.
// The manager is down meanwhile, so that it acts on none of them.
type trips struct {
	*trial
	versions []crd.Version
	// written is true for the user's own sample, in which a 0 or a false is meant.
	written bool
	warned  term.Once
}

func (t *trial) roundTripCases() (cases []testCase) {
	add := func(name string, s *sample, run func(*trips, context.Context) error) {
		cases = append(cases, testCase{name, func(ctx context.Context) error {
			way := &trips{trial: &trial{rig: t.rig, sample: s}, versions: crd.Served(s.definition)}
			err := t.whileDown(ctx, func() error {
				if err := t.exemptFromMutation(ctx); err != nil {
					return err
				}
				return run(way, ctx)
			})
			t.warnings = append(t.warnings, way.warnings...)
			return err
		}})
	}
	if t.sample != nil && len(crd.Served(t.sample.definition)) > 1 {
		add("sample", t.sample, (*trips).ofSample)
		add("random", t.sample, (*trips).ofRandomObjects)
	}
	for _, definition := range t.unsampled {
		if t.sample != nil && t.sample.ref() != t.escort || len(crd.Served(definition)) < 2 {
			continue
		}
		standIn := t.standInFor(definition)
		if _, waived := t.waiver(roundTrips, standIn); !waived {
			add("random-"+definition.Spec.Names.Plural, standIn, (*trips).ofRandomObjects)
		}
	}
	return cases
}

func (t *trips) ofSample(ctx context.Context) error {
	origin, _ := crd.Find(t.sample.definition, t.sample.resource.Version)
	judge, err := crd.NewJudge(origin)
	if err != nil {
		return err
	}
	object := judge.Admit(t.sample.object)
	if crd.HasStatus(origin) {
		delete(object.Object, "status")
	}
	t.written = true
	err = t.travel(ctx, origin, object)
	if refusal, refused := errors.AsType[unfit](err); refused && isDenial(refusal) {
		t.warn("denied", "the sample makes no round trip: %v", refusal)
		return inapplicable(t.world.masker().Text(refusal.Error()))
	} else if refused {
		return &violation{summary: t.world.masker().Text(refusal.Error())}
	}
	return err
}

func (t *trips) warn(topic, format string, args ...any) {
	if t.warned.First(topic) {
		t.warnings = append(t.warnings, t.world.masker().Text(fmt.Sprintf(format, args...)))
	}
}

// travel stores an object, and reads and writes it back in each other version.
func (t *trips) travel(ctx context.Context, origin crd.Version, object *unstructured.Unstructured) (err error) {
	defer func() {
		if stays := t.discard(ctx); stays != nil && !errors.As(err, new(*violation)) {
			err = errors.Join(stays, err)
		}
	}()
	home, name := t.apiIn(origin.Name), object.GetName()
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{usersMark: "true"}))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{usersMark: "true"}))
	var unmutated *unstructured.Unstructured
	if !origin.Storage {
		unmutated = t.storedUnmutated(ctx, origin, object)
	}
	stored, err := home.Create(ctx, object, metav1.CreateOptions{})
	if status := object.Object["status"]; err == nil && status != nil && crd.HasStatus(origin) {
		stored.Object["status"] = status
		stored, err = home.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		return unfit{fmt.Errorf("it cannot be stored: %w", err)}
	}
	if !origin.Storage {
		if err := t.judgeTrip(t.lossesInStoring(object, stored, unmutated), droppedZeros(object, stored), origin.Name, "the stored version"); err != nil {
			return err
		}
	}
	var denials []error
	for _, other := range t.versions {
		if other.Name == origin.Name {
			continue
		}
		abroad, err := t.apiIn(other.Name).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return unfit{fmt.Errorf("it cannot be read as %s: %w", other.Name, err)}
		}
		if _, err := t.apiIn(other.Name).Update(ctx, abroad, metav1.UpdateOptions{}); err != nil {
			// A project may forbid writes through a version that is on its way out.
			err = fmt.Errorf("it cannot be written back as %s: %w", other.Name, err)
			if denials = append(denials, err); isDenial(err) && len(denials) < len(t.versions)-1 {
				continue
			}
			return unfit{err}
		}
		back, err := home.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return unfit{fmt.Errorf("it cannot be read after a write as %s: %w", other.Name, err)}
		}
		if err := t.judgeTrip(losses(stored, back), droppedZeros(stored, back), origin.Name, other.Name); err != nil {
			return err
		}
		stored = back
	}
	if len(denials) > 0 {
		t.warn("denied", "not every version is tried: %v", denials[0])
	}
	return nil
}

// judgeTrip only warns of the status, which a manager can mostly work out again.
func (t *trips) judgeTrip(changes, zeros []trace.Change, origin, through string) error {
	way := fmt.Sprintf("on the way from %s through %s and back", origin, through)
	for _, c := range zeros {
		if t.written {
			t.warn(c.Path, "%s", describeZero(c, way))
		}
	}
	changes = slices.DeleteFunc(changes, func(c trace.Change) bool {
		ofStatus := endstate.Within(c.Path, "status")
		if field, _, _ := strings.Cut(c.Path, "["); ofStatus {
			t.warn(field, "%s %s", describeLoss(c), way)
		}
		return ofStatus
	})
	if len(changes) == 0 {
		return nil
	}
	return &violation{summary: describeLoss(changes[0]) + " " + way, differences: []endstate.Difference{{Object: t.sample.ref(), Problem: changed, Changes: changes}}}
}

// discard goes by the stored version, which needs no conversion. A create that has failed may have stored its object.
func (t *trips) discard(ctx context.Context) error {
	api, name := t.apiIn(t.versions[0].Name), t.sample.object.GetName()
	err := api.Delete(ctx, name, metav1.DeleteOptions{})
	if kube.IgnoreNotFound(err) != nil && t.restore(ctx) == nil {
		err = api.Delete(ctx, name, metav1.DeleteOptions{})
	}
	if err == nil {
		// A webhook may have given it a finalizer.
		_, err = api.Patch(ctx, name, types.MergePatchType, []byte(withoutFinalizers), metav1.PatchOptions{})
	}
	if kube.IgnoreNotFound(err) != nil {
		return inapplicable(fmt.Sprintf("an object cannot be deleted while the manager is down: %v", err))
	}
	return nil
}

// restore gives the object the sample's content again, since a random value may protect it from deletion.
func (t *trips) restore(ctx context.Context) error {
	stored, err := t.apiIn(t.versions[0].Name).Get(ctx, t.sample.object.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	object := t.sample.object.DeepCopy()
	object.Object["metadata"] = stored.Object["metadata"]
	_, err = t.api().Update(ctx, object, metav1.UpdateOptions{})
	return err
}
