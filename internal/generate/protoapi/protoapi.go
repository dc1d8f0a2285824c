// Package protoapi generates Go code and CRDs from the .proto files that define a project's kinds.
package protoapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate/protocrd"
	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

const goKindMarker = "+kubebuilder:object:root"

// Input is what to generate from.
type Input struct {
	Tree    *gosource.Tree
	Sources protosource.Sources
	// CRDDir is a slash-separated path from the module's directory.
	CRDDir string
}

// Digest changes with all that Generate reads, but for the plugin.
func (p Input) Digest() string {
	_, protos := p.Sources.Inputs()
	parts := []string{protos, p.CRDDir, fmt.Sprint(p.Sources.Marked, p.Sources.Err)}
	for _, pkg := range p.Tree.Own() {
		for _, file := range othersCode(pkg) {
			if strings.HasSuffix(file.Path, messagesSuffix) || declaresBuilder(file) {
				parts = append(parts, file.Path, fmt.Sprint(file.Imports))
			}
			if file.Contains(goKindMarker) {
				parts = append(parts, declarations(file)...)
			}
		}
	}
	return state.Digest(parts...)
}

// Generate writes nothing. It calls plugin for the path of protoc-gen-go once the files are known to be sound.
func (p Input) Generate(ctx context.Context, plugin func() (string, error)) (*Output, error) {
	if p.Sources.Err != nil {
		return nil, p.Sources.Err
	}
	out := &Output{project: p, files: map[string][]byte{}}
	if len(p.Sources.Marked) > 0 {
		if err := p.generate(ctx, plugin, out); err != nil {
			return nil, p.explain(err)
		}
	}
	return out, out.checkOwnership()
}

func (p Input) generate(ctx context.Context, plugin func() (string, error), out *Output) error {
	files, err := p.compile(ctx)
	if err != nil {
		return err
	}
	kinds, err := protocrd.Kinds(files.ours())
	if err != nil {
		return err
	}
	definitions, err := protocrd.Definitions(ctx, kinds)
	if err = cmp.Or(err, p.checkEachHasKind(files, kinds), p.checkNoneIsInGo(kinds)); err != nil {
		return err
	}
	for _, definition := range definitions {
		if err := p.addCRD(definition, out); err != nil {
			return err
		}
	}
	return p.addCode(ctx, files, kinds, plugin, out)
}

func (p Input) checkEachHasKind(files protoFiles, kinds []protocrd.Kind) error {
	for _, file := range files.ours() {
		marked := slices.ContainsFunc(p.Sources.Marked, func(marked protosource.File) bool { return marked.Name == file.Path() })
		if marked && !slices.ContainsFunc(kinds, func(kind protocrd.Kind) bool { return kind.Spec.ParentFile().Path() == file.Path() }) {
			const marker = "+" + protosource.KindMarker
			return &protocrd.Error{File: file.Path(), Marker: marker, Err: errors.New(marker + " belongs in the comment above a message")}
		}
	}
	return nil
}

// checkNoneIsInGo refuses a kind that has a version in Go too, since controller-gen would write its CRD over ours.
func (p Input) checkNoneIsInGo(kinds []protocrd.Kind) error {
	for _, kind := range kinds {
		for _, pkg := range p.Tree.Own() {
			code := othersCode(pkg)
			i := slices.IndexFunc(code, func(file *gosource.File) bool {
				return file.Contains(goKindMarker) && slices.Contains(declarations(file), kind.Name)
			})
			if i >= 0 && slices.ContainsFunc(code, func(file *gosource.File) bool { return file.Contains("+groupName=" + kind.Group) }) {
				return failure.Hint(protocrd.Errorf(kind.Spec, "%s is also a kind in %s, and its CRD can have only one source", kind.Name, p.Tree.Rel(code[i].Path)),
					"define all of its versions in .proto files, or all in Go")
			}
		}
	}
	return nil
}

func (p Input) addCRD(definition protocrd.Definition, out *Output) error {
	// Without the status and the creation time, which belong to the API server.
	text, err := yaml.Marshal(map[string]any{
		"apiVersion": definition.APIVersion, "kind": definition.Kind, "metadata": map[string]string{"name": definition.Name}, "spec": definition.Spec,
	})
	if err != nil {
		return err
	}
	header := "# " + protosource.Stamp(p.Tree.Module.Path, p.CRDDir) + "\n"
	for _, kind := range definition.Kinds {
		header += fmt.Sprintf("# source: %q\n", kind.Spec.ParentFile().Path())
	}
	// controller-gen's name for it.
	name := definition.Spec.Group + "_" + definition.Spec.Names.Plural + ".yaml"
	out.files[path.Join(p.CRDDir, name)] = append([]byte(header), text...)
	return nil
}

// explain turns the name that a faulty file is imported by into a path that an editor can open.
func (p Input) explain(err error) error {
	var fault *protocrd.Error
	if !errors.As(err, &fault) {
		return err
	}
	if located := p.Sources.Locate(fault.File); located != "" {
		fault.File, fault.Line = p.Tree.Rel(located), lineOf(fault, located)
	}
	if len(failure.Hints(err)) > 0 {
		return err
	}
	return failure.Hint(err, "correct that line")
}

// lineOf finds a faulty marker: beside its declaration, above it, or else below.
func lineOf(fault *protocrd.Error, file string) int {
	text, _ := os.ReadFile(file)
	found := 0
	for i, line := range strings.Split(string(text), "\n") {
		if fault.Marker != "" && strings.Contains(line, fault.Marker) && (i < fault.Line || found == 0) {
			found = i + 1
		}
	}
	return cmp.Or(found, fault.Line)
}

// othersCode returns the files of a package, which may be nil, that are built with ours.
func othersCode(pkg *gosource.Package) []*gosource.File {
	if pkg == nil {
		return nil
	}
	return slices.DeleteFunc(pkg.Built(nil), func(file *gosource.File) bool { return file.Generated && protosource.StampedFor(file.Text) != "" })
}
