package testrun

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

type listedPackage struct{ ImportPath, Dir string }

// listPackages returns the packages that the patterns match.
func (r *Runner) listPackages(ctx context.Context, patterns []string) ([]listedPackage, error) {
	args := []string{"list", "-e", "-find", "-json=ImportPath,Dir", "-tags=" + strings.Join(r.tags, ",")}
	for _, name := range []string{"mod", "modfile", "overlay"} {
		if value := r.flags.value(name); value != "" {
			args = append(args, "-"+name+"="+value)
		}
	}
	output, err := proc.Output(r.goCommand(ctx, append(append(args, "--"), patterns...)...))
	if err != nil {
		return nil, goError(err)
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("reading what go list printed: %w", err)
		}
		if pkg.Dir == "" || !isDir(pkg.Dir) {
			return nil, failure.Hint(failure.Usage("there is no package %s", pkg.ImportPath), "name packages as for go test, and put its flags after --")
		}
		// A directory whose files all need a tag may come back under the name that it was asked for by.
		if !strings.HasPrefix(pkg.ImportPath, ".") {
			packages = append(packages, pkg)
		}
	}
	return packages, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
