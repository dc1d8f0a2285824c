package build

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev"
	"golang.org/x/mod/modfile"
)

// Controller is another project's controller, as a main package at a version of its module.
type Controller struct{ Module, Version, Package string }

// Build makes it for the host at target, unless that exists. It first tries the libraries that ctrldev
// and its templates are built with, which Go's cache is likely to have, and then the module's own.
func (c Controller) Build(ctx context.Context, target, ldflags string) error {
	own, shared, err := c.goMods()
	if err != nil {
		return err
	}
	attempt := func(goMod []byte) error {
		return once(ctx, target, map[string][]byte{"go.mod": goMod}, func(dir, output string) error {
			return runAlone(Go(ctx, dir, Host(), "build", "-ldflags=-s -w "+ldflags, "-o", output, c.Package))
		})
	}
	if err := attempt(shared); err == nil || ctx.Err() != nil {
		return err
	}
	return attempt(own)
}

// FetchModules puts those of Build's first attempt into Go's module cache. It works in dir.
func (c Controller) FetchModules(ctx context.Context, dir string) error {
	_, shared, err := c.goMods()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "go.mod"), shared, 0o600)
	}
	if err != nil {
		return err
	}
	return runAlone(Go(ctx, dir, Host(), "list", "-deps", c.Package))
}

func (c Controller) goMods() (own, shared []byte, err error) {
	const controllerRuntime = "sigs.k8s.io/controller-runtime"
	ours, err := modfile.ParseLax("go.mod", []byte(ctrldev.GoMod), nil)
	if err != nil {
		return nil, nil, err
	}
	own = fmt.Appendf(nil, "module tool\n\ngo %s\n\nrequire %s %s\n", ours.Go.Version, c.Module, c.Version)
	versions := map[string]string{}
	for _, require := range ours.Require {
		versions[require.Mod.Path] = require.Mod.Version
	}
	// The two are released together, and ctrldev has only the tool.
	versions[controllerRuntime] = versions[controllerRuntime+"/tools/setup-envtest"]
	delete(versions, c.Module)
	shared = slices.Clone(own)
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		shared = fmt.Appendf(shared, "replace %s => %[1]s %s\n", path, versions[path])
	}
	return own, shared, nil
}
