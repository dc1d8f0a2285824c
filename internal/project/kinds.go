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
	for _, pkg := range tree.Buildable() {
		if pattern := tree.Pattern(pkg); pattern == p.Main.Package || slices.ContainsFunc(rendered.Managers, func(m Manager) bool { return m.Package == pattern }) {
			manager.Files = append(manager.Files, pkg.Built(p.Main.Tags)...)
		}
	}
	manager.Files = tree.Reach(manager.Files, p.Main.Tags)
	if len(rendered.Managers) == 0 {
		return finder.Survey(ctx, manager)
	}
	workload := slices.DeleteFunc(slices.Clone(rendered.Objects), func(object *unstructured.Unstructured) bool { return !manifest.HoldsManagers(object.GetKind()) })
	// What is wrong with the manager's container is reported when it is installed.
	if plan, err := manifest.ForDev(workload, []manifest.Manager{rendered.Managers[0].Manager}, manifest.DevOptions{}); err == nil {
		main := plan.Workloads[0].Manager()
		manager.Launch.Args = slices.Concat(main.Command, main.Args)
		for _, variable := range main.Env {
			manager.Launch.Env[variable.Name] = variable.Value
		}
	}
	return finder.Survey(ctx, manager)
}
