package generate

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

// fallbackVersion is the controller-gen for a project that pins no sound one. It is the templates'.
const fallbackVersion = "v0.23.0"

// KindFinder returns a finder of other projects' CRDs, which runs controller-gen on the types of a module that has none.
func (g *Generator) KindFinder() *kinds.Finder {
	return &kinds.Finder{Root: g.project.Root, CacheDir: filepath.Join(g.home.Cache, "kinds"), Generate: g.foreignCRDs}
}

func (g *Generator) foreignCRDs(ctx context.Context, importPath string) ([]byte, error) {
	generators := g.project.Generators
	if semver.Compare(generators.ControllerGen, FirstSoundVersion) < 0 {
		generators = project.Generators{ControllerGen: fallbackVersion, Pin: "for the CRDs of " + importPath}
	}
	step := g.ui.Step("Generating the CRDs of %s", importPath)
	defer step.Close()
	tool, err := g.tool(ctx, generators, step.Update)
	if err != nil {
		return nil, err
	}
	output, err := proc.Output(newCommand(ctx, g.project.Root, tool, []string{
		controllerGen, "crd:allowDangerousTypes=true,ignoreUnexportedFields=true,generateEmbeddedObjectMeta=true", "paths=" + importPath, "output:crd:stdout",
	}))
	if err != nil {
		err = fmt.Errorf("generating it from %s: %w", importPath, err)
	}
	return output, err
}
