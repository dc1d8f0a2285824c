package build

import (
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ctrldev/ctrldev/internal/proc"
)

const unoptimised = "=-N -l"

// DebugFlags returns the -gcflags with which a go command in root compiles the project's own modules for a debugger:
// the main one, those of go.work, and those replaced by a directory. The rest is then found in Go's cache.
// With all, it is every package.
func DebugFlags(ctx context.Context, root string, all bool) []string {
	if all {
		return []string{"-gcflags=all" + unoptimised}
	}
	flags := []string{"-gcflags=work" + unoptimised}
	for _, module := range replacedByDirectories(ctx, root) {
		flags = append(flags, "-gcflags="+module+"/..."+unoptimised)
	}
	return flags
}

// replacedByDirectories reads the files itself, since listing all modules may need the network.
// It passes over a file that is broken, which the build will explain.
func replacedByDirectories(ctx context.Context, root string) (modules []string) {
	ask := func(args ...string) []string {
		output, _ := proc.Output(Go(ctx, root, Host(), args...))
		return strings.Split(strings.TrimSpace(string(output)), "\n")
	}
	var replacements []*modfile.Replace
	for _, path := range ask("list", "-m", "-f", "{{.GoMod}}") {
		text, _ := os.ReadFile(path)
		if file, err := modfile.Parse(path, text, nil); err == nil {
			replacements = append(replacements, file.Replace...)
		}
	}
	if path := ask("env", "GOWORK")[0]; path != "off" {
		text, _ := os.ReadFile(path)
		if file, err := modfile.ParseWork(path, text, nil); err == nil {
			replacements = append(replacements, file.Replace...)
		}
	}
	for _, replacement := range replacements {
		if modfile.IsDirectoryPath(replacement.New.Path) {
			modules = append(modules, replacement.Old.Path)
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}
