package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// zonesOverlay returns the flag that gives main packages Go's time zones. The tag timetzdata would, but it changes the
// package time, and so all that is above. Importing time/tzdata would not do either: packages are initialised in the order
// of their names, so too late for one that loads a zone at its start. A copy under the module's name comes before time.
func (o Options) zonesOverlay(ctx context.Context, packages []string) (flag string, err error) {
	const name = "zz_ctrldev_zones"
	goroot, err := proc.Output(Go(ctx, o.Root, o.Platform, "env", "GOROOT"))
	if err != nil {
		return "", err
	}
	goMod, err := os.ReadFile(filepath.Join(o.Root, "go.mod"))
	if err != nil {
		return "", err
	}
	added := map[string]string{}
	for _, file := range []string{"tzdata.go", "zzipdata.go"} {
		added[filepath.Join(name, file)] = filepath.Join(strings.TrimSpace(string(goroot)), "src", "time", "tzdata", file)
	}
	importer, overlay := filepath.Join(o.Dir, name+".go"), filepath.Join(o.Dir, name+".json")
	for _, pkg := range packages {
		added[filepath.Join(pkg, divert.FileName)] = importer
	}
	source := fmt.Appendf(nil, "package main\n\nimport _ %q\n", modfile.ModulePath(goMod)+"/"+name)
	text, err := json.Marshal(struct{ Replace map[string]string }{added})
	return "-overlay=" + overlay, errors.Join(err, state.WriteFile(importer, source, 0o600), state.WriteFile(overlay, text, 0o600))
}

// precedesTime reports whether the module's name is one that zonesOverlay works for.
func (o Options) precedesTime() bool {
	goMod, _ := os.ReadFile(filepath.Join(o.Root, "go.mod"))
	return modfile.ModulePath(goMod)+"/" < "time"
}
