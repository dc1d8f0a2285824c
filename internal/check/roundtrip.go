package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// randomRounds is how many sets of values each version gets. The first has every field.
	randomRounds = 6
	// mostTrips bounds the search, in each version, for those of the values that the cluster takes.
	mostTrips = 100
)

// unfit is the cluster's refusal of an object, at some point of its trip.
type unfit struct{ error }

// isDenial tells the decision of an admission webhook or policy, which loses nothing, from a failure to convert or to call.
func isDenial(err error) bool {
	return strings.Contains(err.Error(), `" denied the request`) || strings.Contains(err.Error(), "' denied request")
}

// trips takes objects through the served versions of the sample's kind, as `kubectl label` in another version does.
// The manager is down meanwhile, so that it acts on none of them.
type trips struct {
	*trial
	versions []crd.Version
	// mutated is true if an admission webhook may change what is created.
	mutated bool
	// written is true for the user's own sample, in which a 0 or a false is meant.
	written bool
	// left counts down from mostTrips, and made counts the trips that have come to an end.
	left, made int
	warned     term.Once
}

func (t *trial) roundTripCases() (cases []testCase) {
	add := func(name string, s *sample, run func(*trips, context.Context) error) {
		cases = append(cases, testCase{name, func(ctx context.Context) error {
			way := &trips{trial: &trial{rig: t.rig, sample: s}, versions: crd.Served(s.definition)}
			err := t.whileDown(ctx, func() (err error) {
				if way.mutated, err = way.mayBeMutated(ctx); err != nil {
					return err
				}
				return run(way, ctx)
			})
			t.warnings = append(t.warnings, way.warnings...)
			return err
		}})
	}
	if len(crd.Served(t.sample.definition)) > 1 {
		add("sample", t.sample, (*trips).ofSample)
		add("random", t.sample, (*trips).ofRandomObjects)
	}
	for _, definition := range t.sample.unsampled {
		if len(crd.Served(definition)) > 1 {
			add("random-"+definition.Spec.Names.Plural, t.standInFor(definition), (*trips).ofRandomObjects)
		}
	}
	return cases
}

// standInFor makes up a sample of a kind that has none: like a child of that kind, or else with only what is required.
func (t *trial) standInFor(definition *crd.Definition) *sample {
	version := crd.Served(definition)[0]
	s := &sample{resource: crd.Resource(definition, version), definition: definition, object: &unstructured.Unstructured{}}
	s.object.Object, _ = crd.Random{Rand: rand.New(rand.NewPCG(0, 0))}.Value(crd.SchemaOf(version)).(map[string]any)
	if i := slices.IndexFunc(t.made, func(k known) bool { return k.resource == s.resource }); i >= 0 {
		s.object = t.made[i].DeepCopy()
	}
	maps.DeleteFunc(s.object.Object, func(key string, _ any) bool { return !isContent(key) })
	s.object.SetGroupVersionKind(s.resource.GroupVersion().WithKind(definition.Spec.Names.Kind))
	if s.object.SetName("round-trip"); definition.Spec.Scope == apiextensionsv1.NamespaceScoped {
		s.object.SetNamespace(cmp.Or(t.sample.object.GetNamespace(), metav1.NamespaceDefault))
	}
	return s
}

func (t *trial) mayBeMutated(ctx context.Context) (bool, error) {
	list, err := t.client.Core.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	covers := func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(name string) bool { return name == t.sample.resource.Resource || strings.HasPrefix(name, "*") })
	}
	for _, configuration := range list.Items {
		if slices.ContainsFunc(configuration.Webhooks, func(w admissionv1.MutatingWebhook) bool { return slices.ContainsFunc(w.Rules, covers) }) {
			return true, nil
		}
	}
	return false, nil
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

// ofRandomObjects starts from the sample, which is known to pass the rules and webhooks that a schema does not tell of.
func (t *trips) ofRandomObjects(ctx context.Context) error {
	for i, origin := range t.versions {
		base, err := t.sampleIn(ctx, origin)
		if errors.As(err, new(unfit)) {
			continue
		} else if err != nil {
			return err
		}
		// The same objects in each run, so that a failure can be repeated.
		random := crd.Random{Rand: rand.New(rand.NewPCG(uint64(i), 0)), Fullness: 1}
		t.left = mostTrips
		for range randomRounds {
			if err := t.explore(ctx, origin, base, random, random.Settings(crd.SchemaOf(origin))); err != nil {
				return err
			}
			random.Fullness = 0.5
		}
	}
	if t.made == 0 {
		reason := "the cluster takes no random " + t.sample.object.GetKind()
		t.warn(reason, "%s, so its versions were not tried with one", reason)
		return inapplicable(reason)
	}
	return nil
}

// sampleIn returns the sample as it would be written in a version.
func (t *trips) sampleIn(ctx context.Context, version crd.Version) (_ *unstructured.Unstructured, err error) {
	defer func() { err = errors.Join(err, t.discard(ctx)) }()
	if _, err := t.api().Create(ctx, t.sample.object, metav1.CreateOptions{}); err != nil {
		return nil, unfit{err}
	}
	object, err := t.apiIn(version.Name).Get(ctx, t.sample.object.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, unfit{err}
	}
	object.Object["metadata"] = t.sample.object.Object["metadata"]
	delete(object.Object, "status")
	return object, nil
}

// explore halves settings that are refused, so that one bad value does not hide the others.
func (t *trips) explore(ctx context.Context, origin crd.Version, base *unstructured.Unstructured, random crd.Random, settings []crd.Setting) error {
	if t.left--; t.left < 0 || len(settings) == 0 {
		return nil
	}
	object := base.DeepCopy()
	for _, setting := range settings {
		random.Apply(object.Object, crd.SchemaOf(origin), setting)
	}
	err := t.travel(ctx, origin, object)
	refusal, refused := errors.AsType[unfit](err)
	switch half := len(settings) / 2; {
	case errors.As(err, new(inapplicable)):
		return err
	case !refused || ctx.Err() != nil:
		t.made++
		return err
	case half > 0:
		if err := t.explore(ctx, origin, base, random, settings[:half]); err != nil {
			return err
		}
		return t.explore(ctx, origin, base, random, settings[half:])
	case strings.Contains(refusal.Error(), "conversion webhook for"):
		// A schema seldom says all, as that a string is a duration.
		path := strings.Join(settings[0].Path, ".")
		t.warn(path, "a random %s fits the schema of %s, and %v", path, origin.Name, refusal)
	}
	return nil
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
	stored, err := home.Create(ctx, object, metav1.CreateOptions{})
	if status := object.Object["status"]; err == nil && status != nil && crd.HasStatus(origin) {
		stored.Object["status"] = status
		stored, err = home.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		return unfit{fmt.Errorf("it cannot be stored: %w", err)}
	}
	if !origin.Storage {
		changes := slices.DeleteFunc(losses(object, stored), func(c trace.Change) bool { return t.mutated && c.New != nil })
		if err := t.judgeTrip(changes, droppedZeros(object, stored), origin.Name, "the stored version"); err != nil {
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
