package testrun

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

func mentions(tree *gosource.Tree, variable string) bool {
	return slices.ContainsFunc(tree.Own(), func(pkg *gosource.Package) bool {
		return slices.ContainsFunc(pkg.Files, func(file *gosource.File) bool { return file.Contains(`"` + variable + `"`) })
	})
}

// makeVariables returns what `make test` would add to the environment, as far as the project's code names it.
// make runs only if there is any such variable.
func (r *Runner) makeVariables(ctx context.Context, tree *gosource.Tree) (env []string) {
	const target = "ctrldev-test-variables"
	values := project.TestVariables(r.project.Root)
	var recipe strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, set := os.LookupEnv(name); !set && mentions(tree, name) {
			fmt.Fprintf(&recipe, "\t@: $(info %s %s=%s)\n", target, name, values[name])
		}
	}
	if recipe.Len() == 0 {
		return nil
	}
	cmd := proc.Command(ctx, "make", "--no-print-directory", "-f", "-", target)
	cmd.Dir, cmd.Env = r.project.Root, append(cmd.Environ(), "KUBECONFIG="+os.DevNull, "MAKEFLAGS=", "MAKELEVEL=")
	cmd.Stdin = strings.NewReader("include $(firstword $(wildcard GNUmakefile makefile Makefile))\n" + target + ":\n" + recipe.String())
	output, err := proc.Output(cmd)
	if err != nil && ctx.Err() == nil {
		r.ui.Warnf("the tests do not get the Makefile's variables: %v", err)
	}
	for line := range strings.Lines(string(output)) {
		if entry, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), target+" "); ok {
			env = append(env, entry)
		}
	}
	return env
}

// withoutDownloads returns the flag that compiles the suites as if none set DownloadBinaryAssets. With that
// option envtest heeds no variable, and would fetch and boot programs of its own.
func (r *Runner) withoutDownloads(tree *gosource.Tree) (goFlags, error) {
	dir := filepath.Join(r.project.Home.Cache, "overlays", r.project.Name)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	if r.ambient.with(r.flags).has("overlay") {
		return goFlags{}, nil
	}
	for _, pkg := range tree.Own() {
		for _, file := range pkg.Files {
			text := neverDownloading(file)
			if bytes.Equal(text, file.Text) {
				continue
			}
			changed := filepath.Join(dir, state.Digest(file.Path)+".go")
			if err := state.WriteFile(changed, text, 0o600); err != nil {
				return goFlags{}, err
			}
			overlay.Replace[file.Path] = changed
		}
	}
	if len(overlay.Replace) == 0 {
		return goFlags{}, nil
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return goFlags{}, err
	}
	file := filepath.Join(dir, "overlay.json")
	return parseGoFlags([]string{"-overlay=" + file}), state.WriteFile(file, text, 0o600)
}

// neverDownloading returns a file's text with each value of the option made false, on the same lines and using the same names.
func neverDownloading(file *gosource.File) []byte {
	const option = "DownloadBinaryAssets"
	if !file.Contains(option) {
		return file.Text
	}
	syntax, err := file.Syntax()
	if err != nil {
		return file.Text
	}
	var text []byte
	copied := 0
	for node := range ast.Preorder(syntax) {
		var value ast.Expr
		if field, ok := node.(*ast.KeyValueExpr); ok && file.Source(field.Key) == option {
			value = field.Value
		} else if set, ok := node.(*ast.AssignStmt); ok && len(set.Lhs) == 1 && strings.HasSuffix(file.Source(set.Lhs[0]), "."+option) {
			value = set.Rhs[0]
		}
		if value != nil && int(value.Pos()) > copied {
			text = fmt.Appendf(text, "%sfalse && (%s)", file.Text[copied:value.Pos()-1], file.Source(value))
			copied = int(value.End()) - 1
		}
	}
	return append(text, file.Text[copied:]...)
}
