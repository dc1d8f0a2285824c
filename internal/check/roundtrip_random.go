package check

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
)

const (
	// randomRounds is how many sets of values each version gets. The first has every field.
	randomRounds = 6
	// mostTrips bounds the search, in each version, for those of the values that the cluster takes.
	mostTrips = 100
)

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
		if s.object.SetNamespace(metav1.NamespaceDefault); t.sample != nil && t.sample.object.GetNamespace() != "" {
			s.object.SetNamespace(t.sample.object.GetNamespace())
		}
	}
	return s
}

// ofRandomObjects starts from the sample, which is known to pass the rules and webhooks that a schema does not tell of.
func (t *trips) ofRandomObjects(ctx context.Context) error {
	anyMade := false
	for i, origin := range t.versions {
		base, err := t.sampleIn(ctx, origin)
		if errors.As(err, new(unfit)) {
			continue
		} else if err != nil {
			return err
		}
		// The same objects in each run, so that a failure can be repeated.
		made, err := t.explore(ctx, origin, base, crd.Random{Rand: rand.New(rand.NewPCG(uint64(i), 0)), Fullness: 1})
		if err != nil {
			return err
		}
		anyMade = anyMade || made
	}
	if !anyMade {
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

// explore halves settings that are refused, so that one bad value does not hide the others. The largest halves go first, since trips are few.
func (t *trips) explore(ctx context.Context, origin crd.Version, base *unstructured.Unstructured, random crd.Random) (anyMade bool, err error) {
	schema := crd.SchemaOf(origin)
	untried := random.Settings(schema)
	queue := [][]crd.Setting{slices.Clone(untried)}
	random.Fullness = 0.5
	for trip, round := 0, 1; trip < mostTrips && len(queue) > 0; trip++ {
		settings, object := queue[0], base.DeepCopy()
		queue = queue[1:]
		for _, setting := range settings {
			random.Apply(object.Object, schema, setting)
		}
		err := t.travel(ctx, origin, object)
		refusal, refused := errors.AsType[unfit](err)
		switch half := len(settings) / 2; {
		case err == nil:
			anyMade = anyMade || len(settings) > 0
			untried = slices.DeleteFunc(untried, func(s crd.Setting) bool {
				return slices.ContainsFunc(settings, func(made crd.Setting) bool { return slices.Equal(made.Path, s.Path) })
			})
		case !refused || errors.As(err, new(inapplicable)) || ctx.Err() != nil:
			return anyMade, err
		case half > 0:
			queue = append(queue, settings[:half], settings[half:])
		case len(settings) == 1 && strings.Contains(refusal.Error(), "conversion webhook for"):
			// A schema seldom says all, as that a string is a duration.
			path := strings.Join(settings[0].Path, ".")
			t.warn(path, "a random %s fits the schema of %s, and %v", path, origin.Name, refusal)
		}
		if len(queue) == 0 && round < randomRounds {
			queue, round = append(queue, random.Settings(schema)), round+1
		}
	}
	t.warnOfUntried(origin, untried)
	return anyMade, nil
}

func (t *trips) warnOfUntried(origin crd.Version, untried []crd.Setting) {
	var paths []string
	for _, setting := range untried {
		if setting.Path[0] != "status" {
			paths = append(paths, strings.Join(setting.Path, "."))
		}
	}
	if len(paths) > 0 {
		t.warn(origin.Name, "%s %s was tried with no random value for %s, as the cluster refused it or one beside it",
			t.sample.object.GetKind(), origin.Name, manifest.Summarize(paths))
	}
}
