package testrun

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
	"github.com/ctrldev/ctrldev/internal/state"
)

// crdsVariable names a file with other projects' CRDs. The templates' test helper reads it.
const crdsVariable = "TESTENV_CRDS"

// crdVariables returns crdsVariable, if a suite reads it and `up` would install CRDs besides the project's own.
func (r *Runner) crdVariables(ctx context.Context, tree *gosource.Tree) ([]string, error) {
	if !mentions(tree, crdsVariable) || !r.mayNeedOtherCRDs(ctx, tree) {
		return nil, nil
	}
	crds, err := r.otherCRDs(ctx)
	if err != nil || len(crds) == 0 {
		return nil, err
	}
	var documents [][]byte
	for _, crd := range crds {
		text, err := crd.MarshalJSON()
		if err != nil {
			return nil, err
		}
		documents = append(documents, text)
	}
	// Named after its content, which Go's test cache would not see.
	text := append([]byte("---\n"), bytes.Join(documents, []byte("---\n"))...)
	file := filepath.Join(r.project.Home.Cache, "kinds", "for-tests-"+state.Digest(string(text))+".yaml")
	if _, err = os.Stat(file); err != nil {
		err = state.WriteFile(file, text, 0o600)
	}
	return []string{crdsVariable + "=" + file}, err
}

// mayNeedOtherCRDs spares most projects the rendering of their manifests, by a look at the files that the helper reads.
func (r *Runner) mayNeedOtherCRDs(ctx context.Context, tree *gosource.Tree) bool {
	if settings := r.opts.Project; len(settings.Kinds)+len(settings.Manifests)+len(settings.Addons) > 0 {
		return true
	}
	objects, err := render.Read(filepath.Join(r.project.Root, "config/crd/bases"), filepath.Join(r.project.Root, "config/rbac/role.yaml"))
	if err != nil {
		return true
	}
	var code []*gosource.File
	for _, pkg := range tree.Own() {
		code = append(code, pkg.Built(r.tags)...)
	}
	survey, err := (&kinds.Finder{Root: r.project.Root}).Survey(ctx, kinds.Manager{Tree: tree, Files: code, Objects: objects})
	return err != nil || len(survey.Kinds) > 0
}

func (r *Runner) otherCRDs(ctx context.Context) (crds manifest.Set, err error) {
	p, err := project.Open(ctx, r.project.Root, r.opts.Project)
	if err != nil {
		return nil, err
	}
	dependencies, err := p.Dependencies(ctx)
	if err != nil {
		return nil, err
	}
	provided := dependencies.Manifests
	for _, addon := range dependencies.Addons {
		provided = append(provided, addon.Objects...)
	}
	for _, object := range provided {
		if object.GetKind() == manifest.KindCRD {
			// No test serves another project's webhook.
			unstructured.RemoveNestedField(object.Object, "spec", "conversion")
			crds = append(crds, object)
		}
	}
	rendered, err := p.Render(ctx)
	if err != nil {
		r.ui.Warnf("the tests get no CRDs but those of `manifests` and `addons`, because the project's manifests cannot be read: %v", err)
		return crds, ctx.Err()
	}
	finder := generate.New(p, r.project.Home, r.ui).KindFinder()
	survey, err := p.SurveyKinds(ctx, finder, p.Tree(), rendered)
	if err != nil {
		return nil, err
	}
	for _, kind := range survey.Wanted() {
		if crds.Find(manifest.KindCRD, "", kind.Resource+"."+kind.Group) != nil {
			continue
		}
		if found, err := finder.Find(ctx, kind); err == nil {
			crds = append(crds, found.CRD)
		} else if ctx.Err() == nil {
			r.ui.Notef("The tests get no CRD for %s: %v", kind, err)
		}
	}
	return crds, ctx.Err()
}
