package protoapi

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/reporter"
	"golang.org/x/mod/module"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate/protocrd"
)

// protoFile is a compiled file, and the place of its Go code.
type protoFile struct {
	protoreflect.FileDescriptor
	// packageName is empty if it follows from the import path.
	importPath, packageName string
	// dir is from the module's directory. It is empty if the code is another module's.
	dir string
}

// protoFiles has each file after those that it imports.
type protoFiles []protoFile

// ours returns the files whose Go code is in this module.
func (files protoFiles) ours() (ours []protoreflect.FileDescriptor) {
	for _, file := range files {
		if file.dir != "" {
			ours = append(ours, file.FileDescriptor)
		}
	}
	return ours
}

// missingImport is the name of a file that no root has.
type missingImport string

func (name missingImport) Error() string {
	return fmt.Sprintf("no root has the imported file %q", string(name))
}

func (missingImport) Unwrap() error { return fs.ErrNotExist }

func (p Input) compile(ctx context.Context) (files protoFiles, err error) {
	compiler := protocompile.Compiler{
		SourceInfoMode: protocompile.SourceInfoStandard,
		// With more, which of several errors comes first would be left to chance.
		MaxParallelism: 1,
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: func(name string) (io.ReadCloser, error) {
			if located := p.Sources.Locate(name); located != "" {
				return os.Open(located)
			}
			return nil, missingImport(name)
		}}),
	}
	var names []string
	for _, file := range p.Sources.Marked {
		names = append(names, file.Name)
	}
	compiled, err := compiler.Compile(ctx, names...)
	if err != nil {
		return nil, p.compileError(err)
	}
	for _, file := range compiled {
		if files, err = p.collect(files, file); err != nil {
			return nil, err
		}
	}
	return files, p.checkMarkedAreOurs(files, names)
}

func (p Input) compileError(err error) error {
	var located reporter.ErrorWithPos
	if !errors.As(err, &located) {
		return err
	}
	err = &protocrd.Error{File: located.GetPosition().Filename, Line: located.GetPosition().Line, Err: located.Unwrap()}
	if !errors.As(err, new(missingImport)) {
		return err
	}
	var roots []string
	for _, root := range p.Sources.Roots {
		roots = append(roots, p.Tree.Rel(root))
	}
	return failure.Hint(err, "imports start from %s; name other roots in a buf.yaml, and copy its deps into one, since none is fetched", strings.Join(roots, ", "))
}

func (p Input) collect(files protoFiles, file protoreflect.FileDescriptor) (_ protoFiles, err error) {
	if slices.ContainsFunc(files, func(known protoFile) bool { return known.Path() == file.Path() }) {
		return files, nil
	}
	for i := range file.Imports().Len() {
		if files, err = p.collect(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return nil, err
		}
	}
	placed, err := p.place(file)
	return append(files, placed), err
}

// place follows go_package. Without a full import path there, the code goes beside the file.
func (p Input) place(file protoreflect.FileDescriptor) (protoFile, error) {
	placed, modulePath := protoFile{FileDescriptor: file}, p.Tree.Module.Path
	options, _ := file.Options().(*descriptorpb.FileOptions)
	placed.importPath, placed.packageName, _ = strings.Cut(options.GetGoPackage(), ";")
	if placed.importPath == "" || placed.importPath[0] == '.' {
		dir := p.Tree.Rel(filepath.Dir(p.Sources.Locate(file.Path())))
		if !filepath.IsLocal(dir) {
			return placed, protocrd.Errorf(file, "a file outside the module needs option go_package, with a full import path")
		}
		placed.importPath = path.Join(modulePath, dir)
	}
	if err := module.CheckImportPath(placed.importPath); err != nil {
		return placed, protocrd.Errorf(file, "option go_package: %w", err)
	}
	if placed.packageName != "" && !token.IsIdentifier(placed.packageName) {
		return placed, protocrd.Errorf(file, "option go_package: %q is not the name of a Go package", placed.packageName)
	}
	if strings.ContainsAny(file.Path(), ",=") {
		return placed, failure.Hint(protocrd.Errorf(file, "protoc-gen-go cannot be told of a path that has a comma or an equals sign"), "rename the file")
	}
	dir, inModule := strings.CutPrefix(placed.importPath+"/", modulePath+"/")
	if inModule && !slices.ContainsFunc(p.Tree.Nested, func(nested string) bool { return strings.HasPrefix(dir, nested+"/") }) {
		placed.dir = path.Clean(dir)
		if others := othersCode(p.Tree.Package(placed.importPath)); placed.packageName == "" && len(others) > 0 {
			placed.packageName = others[0].Package
		}
	}
	return placed, nil
}

// checkMarkedAreOurs lets a file with another module's kinds pass only as an import.
func (p Input) checkMarkedAreOurs(files protoFiles, marked []string) error {
	imported := map[string]bool{}
	for _, file := range files {
		for i := range file.Imports().Len() {
			imported[file.Imports().Get(i).Path()] = true
		}
	}
	for _, file := range files {
		if file.dir == "" && slices.Contains(marked, file.Path()) && !imported[file.Path()] {
			return failure.Hint(protocrd.Errorf(file, "option go_package names %s, which is not in the module %s", file.importPath, p.Tree.Module.Path),
				"correct it, or exclude the file's directory in buf.yaml")
		}
	}
	return nil
}
