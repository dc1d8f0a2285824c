package generate

import (
	"bytes"
	"context"
	"errors"
	"go/ast"
	"go/token"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// isUntriedScript reports whether a task is more than controller-gen, has not run on this machine,
// and was found rather than asked for. Such a one may take minutes, and need tools or a network.
func (j *job) isUntriedScript(t *task) bool {
	return t.Command != nil && t.Done == "" && len(j.project.Config.Generators) == 0
}

// trustCommitted puts off the untried scripts until the first edit that concerns them, in a
// checkout where their input is as committed and their output is there.
func (j *job) trustCommitted(ctx context.Context) error {
	if !slices.ContainsFunc(j.record.Tasks, j.isUntriedScript) || !j.hasGeneratedFiles() || !j.markersCommitted(ctx) || !j.rendersWithCRDs(ctx) {
		return nil
	}
	for _, task := range j.record.Tasks {
		if j.isUntriedScript(task) {
			task.Done = j.digest(task)
			j.ui.Infof("Using the committed output of `%s` until the types or markers change.", batch{task})
		}
	}
	return state.Save(j.recordFile(), recordVersion, j.record)
}

func (j *job) markersCommitted(ctx context.Context) bool {
	args := []string{"--literal-pathspecs", "--no-optional-locks", "status", "--porcelain", "--ignored", "--"}
	for _, aspect := range everything {
		for _, pkg := range j.inputs.marked[aspect] {
			for _, file := range pkg.Files {
				args = append(args, j.inputs.tree.Rel(file.Path))
			}
		}
	}
	cmd := proc.Command(ctx, "git", append(args, "go.mod")...)
	cmd.Dir = j.project.Root
	changes, err := proc.Output(cmd)
	return err == nil && len(changes) == 0
}

func (j *job) rendersWithCRDs(ctx context.Context) bool {
	rendered, err := j.project.Render(ctx)
	return err == nil && (len(j.inputs.marked[apiTypes]) == 0 ||
		slices.ContainsFunc(rendered.Objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "CustomResourceDefinition" }))
}

// tolerate lets work go on with the generated files that the project has, if the generator cannot run here.
func (j *job) tolerate(b batch, err error) error {
	noTool := errors.As(err, new(unavailable))
	if cannotRun := noTool || j.isUntriedScript(b[0]); !cannotRun || !j.hasGeneratedFiles() {
		return err
	}
	for _, task := range b {
		if task.Skipped = skipMessage(err); noTool {
			task.UnavailableTo = j.id
		}
	}
	return nil
}

func (j *job) hasGeneratedFiles() bool {
	if protos := j.generators.Proto; len(protos.Marked) > 0 && !protos.HasOutput {
		return false
	}
	return len(j.inputs.marked[apiTypes]) == 0 || slices.ContainsFunc(j.inputs.marked[apiTypes], func(pkg *gosource.Package) bool {
		return slices.ContainsFunc(pkg.Files, func(file *gosource.File) bool { return file.Generated })
	})
}

// undoCosmetics restores the generated Go files that differ from before only above their code: in
// the year of the licence, or in how an import is spelled.
func (j *job) undoCosmetics(ctx context.Context) error {
	now, err := j.rescan(ctx)
	if err != nil {
		return err
	}
	for _, pkg := range j.inputs.tree.Packages {
		current := now.Package(pkg.ImportPath)
		if current == nil {
			continue
		}
		for _, old := range pkg.Files {
			// In our own files, even a comment changes only because its source has.
			if old.Generated && protosource.StampedFor(old.Text) == "" && slices.ContainsFunc(current.Files, func(file *gosource.File) bool { return differsInHeader(old, file) }) {
				if err := os.WriteFile(old.Path, old.Text, 0o644); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func differsInHeader(old, file *gosource.File) bool {
	return file.Path == old.Path && !bytes.Equal(file.Text, old.Text) &&
		file.Package == old.Package && file.Builds(nil) == old.Builds(nil) && slices.Equal(file.Imports, old.Imports) &&
		code(file) != nil && slices.Equal(code(file), code(old))
}

// code returns a file's declarations but for its imports, or nil if it is broken.
func code(file *gosource.File) (declarations []string) {
	syntax, err := file.Syntax()
	if err != nil {
		return nil
	}
	for _, decl := range syntax.Decls {
		if general, ok := decl.(*ast.GenDecl); !ok || general.Tok != token.IMPORT {
			declarations = append(declarations, strings.ReplaceAll(file.Source(decl), "\r", ""))
		}
	}
	return declarations
}
