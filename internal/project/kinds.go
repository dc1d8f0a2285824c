package project

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

// SurveyKinds returns the other projects' kinds that the manager uses, with tree as the module's current files.
func (p *Project) SurveyKinds(ctx context.Context, finder *kinds.Finder, tree *gosource.Tree, rendered *Rendered) (*kinds.Survey, error) {
	manager := kinds.Manager{Tree: tree, Objects: rendered.Objects, Asked: p.Config.Kinds, Launch: kinds.Launch{Env: map[string]string{}}}
	for _, pkg := range tree.Own() {
		if tree.Pattern(pkg) == p.Manager.Package {
			manager.Files = tree.Reach(pkg.Built(p.Manager.Tags), p.Manager.Tags)
		}
	}
	workload := slices.DeleteFunc(slices.Clone(rendered.Objects), func(object *unstructured.Unstructured) bool { return object.GetKind() != "Deployment" })
	// What is wrong with the manager's container is reported when it is installed.
	if plan, err := manifest.ForDev(workload, rendered.Manager, manifest.DevOptions{Env: p.Config.Env, Args: p.Config.Args}); err == nil {
		manager.Launch.Args = slices.Concat(plan.Manager().Command, plan.Manager().Args)
		for _, variable := range plan.Manager().Env {
			manager.Launch.Env[variable.Name] = variable.Value
		}
	}
	return finder.Survey(ctx, manager)
}
