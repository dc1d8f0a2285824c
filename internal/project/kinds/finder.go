package kinds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const cacheVersion = 1

// ErrUnknown says that nothing is known to have a kind's CRD.
var ErrUnknown = errors.New("no module that the manager imports has its types, and the project has no copy of its CRD")

// Finder surveys one project and finds CRDs for it. It does each thing once, and is safe for concurrent use.
type Finder struct {
	// Root is the project's directory.
	Root string
	// CacheDir keeps the CRDs that were found, for all projects.
	CacheDir string
	// Generate returns what controller-gen makes of a package that the project imports.
	Generate func(ctx context.Context, importPath string) ([]byte, error)
	// ReadOnly is for a survey that downloads nothing.
	ReadOnly bool

	results sync.Map
}

// Definition is a CRD, and where it was found.
type Definition struct {
	CRD    *unstructured.Unstructured `json:"crd"`
	Source string                     `json:"source"`
	// Makeshift is true if go.mod has a module for the kind, and the CRD is from elsewhere.
	Makeshift bool `json:"-"`
}

// remember returns what work gave the first time that it ran to its end under key.
func remember[T any](ctx context.Context, f *Finder, key string, work func() (T, error)) (T, error) {
	type result struct {
		sync.Mutex
		done  bool
		value T
		err   error
	}
	stored, _ := f.results.LoadOrStore(key, &result{})
	r := stored.(*result)
	r.Lock()
	defer r.Unlock()
	if !r.done {
		r.value, r.err = work()
		r.done = ctx.Err() == nil
	}
	return r.value, r.err
}

// Edition differs whenever the kind's CRD may. It is known without finding the CRD.
func (k Kind) Edition() string {
	parts := slices.Concat([]string{k.Group, k.Resource, k.From}, k.Versions)
	for _, pkg := range k.apis {
		if pkg.supplier.dir != "" {
			parts = append(parts, pkg.digest())
		}
	}
	return state.Digest(parts...)
}

// Find returns a kind's CRD, fit to be applied.
func (f *Finder) Find(ctx context.Context, kind Kind) (Definition, error) {
	return remember(ctx, f, "crd "+kind.Edition(), func() (Definition, error) {
		var found Definition
		file := filepath.Join(f.CacheDir, kind.Edition()+".json")
		if state.Load(file, cacheVersion, &found) == nil && found.CRD != nil {
			return found, nil
		}
		definition, source, lasting, err := f.search(ctx, kind)
		if err != nil {
			return found, cmp.Or(ctx.Err(), err)
		}
		standAlone(definition, kind)
		if found.CRD, err = manifest.Encode(definition); err != nil {
			return found, err
		}
		found.Source = source
		found.Makeshift = !lasting && len(kind.sources) > 0 &&
			!slices.ContainsFunc(kind.sources, func(from supplier) bool { return strings.HasPrefix(source, from.String()+"/") })
		if lasting && ctx.Err() == nil {
			// Without the cache, the next run only searches again.
			_ = state.Save(file, cacheVersion, found)
		}
		return found, nil
	})
}

// search tries the modules of the Go types, the types themselves, the pinned module and the project's
// own files. lasting is false if the CRD is from a file that can change.
func (f *Finder) search(ctx context.Context, kind Kind) (found *crd, source string, lasting bool, err error) {
	var problems []string
	in := func(from supplier) bool {
		dir, err := f.directory(ctx, from)
		if err != nil {
			problems = append(problems, err.Error())
			return false
		}
		files, _ := remember(ctx, f, "files "+dir, func() ([]crdFile, error) { return crdFiles(dir), nil })
		if found, source = pick(files, kind); found == nil && from.dir != f.Root {
			problems = append(problems, strings.TrimSuffix(fmt.Sprintf("%s has no CRD file for it in %s", from, strings.Join(kind.Versions, " and ")), " in "))
		}
		source, lasting = from.String()+"/"+source, from.dir == ""
		return found != nil
	}
	if slices.ContainsFunc(kind.sources, in) {
		return found, source, lasting, nil
	}
	if len(kind.apis) > 0 {
		if found, err = f.generate(ctx, kind); err == nil {
			return found, "controller-gen, on " + kind.apis[0].importPath, true, nil
		}
		problems = append(problems, err.Error())
	}
	if known := knownAs(kind.Group); known != nil && !slices.Contains(kind.sources, supplier{code: known.pinned}) && in(supplier{code: known.pinned}) {
		return found, source, len(kind.sources) == 0, nil
	}
	if in(supplier{dir: f.Root}) {
		return found, source, false, nil
	}
	if len(problems) == 0 {
		return nil, "", false, ErrUnknown
	}
	return nil, "", false, errors.New(strings.Join(problems, "; "))
}

// generate makes a CRD of the Go types, with each version that the manager imports.
func (f *Finder) generate(ctx context.Context, kind Kind) (merged *crd, err error) {
	for _, pkg := range kind.apis {
		output, failed := remember(ctx, f, "generated "+pkg.importPath+pkg.digest(), func() ([]byte, error) { return f.Generate(ctx, pkg.importPath) })
		// controller-gen also fails over types that this kind does not need, and writes the rest.
		all := definitionsIn(output)
		i := slices.IndexFunc(all, func(found *crd) bool { return defines(found, kind) })
		if i < 0 {
			err = cmp.Or(failed, fmt.Errorf("controller-gen makes no CRD of %s, which may lack a +groupName marker", pkg.importPath))
			continue
		}
		found := all[i]
		heedClientMarkers(found, pkg.markers(kind.Kind))
		if found.Spec.Versions[0].Storage = merged == nil; merged == nil {
			merged = found
		} else if !serves(merged, []string{found.Spec.Versions[0].Name}) {
			merged.Spec.Versions = append(merged.Spec.Versions, found.Spec.Versions[0])
		}
	}
	if merged == nil {
		return nil, err
	}
	return merged, nil
}

// heedClientMarkers is for types that were written for client-gen, whose markers controller-gen does not read.
func heedClientMarkers(found *crd, markers string) {
	version := &found.Spec.Versions[0]
	if strings.Contains(markers, "+genclient:nonNamespaced") {
		found.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	_, hasStatus := version.Schema.OpenAPIV3Schema.Properties["status"]
	if hasStatus && version.Subresources == nil && strings.Contains(markers, "+genclient") && !strings.Contains(markers, "+genclient:noStatus") {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
}
