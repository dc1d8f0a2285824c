package build

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Controller builds another project's controller for the host into target, unless that exists. It first tries the libraries that
// ctrldev and its templates are built with, which Go's cache is likely to have, and then the module's own.
func Controller(ctx context.Context, target, module, version, pkg, ldflags string) error {
	own := fmt.Appendf(nil, "module tool\n\ngo 1.26.4\n\nrequire %s %s\n", module, version)
	attempt := func(goMod []byte) error {
		return once(ctx, target, map[string][]byte{"go.mod": goMod}, func(dir, output string) error {
			return runAlone(Go(ctx, dir, Host(), "build", "-ldflags=-s -w "+ldflags, "-o", output, pkg))
		})
	}
	if err := attempt(append(own, linkedReplacements()...)); err == nil || ctx.Err() != nil {
		return err
	}
	return attempt(own)
}

// linkedReplacements returns lines of a go.mod that hold each module to its version in this program.
func linkedReplacements() (lines []byte) {
	const controllerRuntime = "sigs.k8s.io/controller-runtime"
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, linked := range info.Deps {
		path := linked.Path
		// The two are released together, and only the tool is linked.
		if path == controllerRuntime+"/tools/setup-envtest" {
			path = controllerRuntime
		}
		lines = fmt.Appendf(lines, "replace %s => %[1]s %s\n", path, linked.Version)
	}
	return lines
}
