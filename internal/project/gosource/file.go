package gosource

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// settleTime is how old a file must be for its time to prove it unchanged: clocks of file systems are coarse.
const settleTime = 2 * time.Second

var majorVersion = regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`)

// File is a Go file.
type File struct {
	Path string
	Text []byte
	// Package is the name in its package clause.
	Package   string
	Imports   []Import
	Generated bool

	constraint buildConstraint
	syntax     func() (*ast.File, error)
	// settled is the state in which it was read, or nil if that was right after it was written.
	settled os.FileInfo
}

// Import is an imported package.
type Import struct {
	// Name is what the file calls it; without an alias, that is a guess from its path.
	Name, Path string
}

// readFile returns known if that is still the file at path, and nil if there is none.
func readFile(path string, known *File) *File {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if known != nil && known.settled != nil && os.SameFile(info, known.settled) &&
		info.ModTime().Equal(known.settled.ModTime()) && info.Size() == known.settled.Size() {
		return known
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	file := &File{Path: path, Text: bytes.TrimPrefix(text, []byte("\ufeff"))}
	if time.Since(info.ModTime()) > settleTime {
		file.settled = info
	}
	file.syntax = sync.OnceValues(func() (*ast.File, error) { return file.parse(0) })

	// What a broken file yields is enough to place it.
	header, _ := file.parse(parser.ImportsOnly)
	file.Package, file.Generated, file.constraint = header.Name.Name, ast.IsGenerated(header), constraintOf(path, header)
	for _, spec := range header.Imports {
		if importPath, err := strconv.Unquote(spec.Path.Value); err == nil {
			file.Imports = append(file.Imports, Import{Name: importName(spec, importPath), Path: importPath})
		}
	}
	return file
}

func (f *File) parse(mode parser.Mode) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), f.Path, f.Text, mode|parser.ParseComments|parser.SkipObjectResolution)
}

func importName(spec *ast.ImportSpec, importPath string) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	// Under api/, v2 is a package's name; elsewhere it is a module's major version.
	if !strings.Contains(importPath, "/api") {
		importPath = majorVersion.ReplaceAllString(importPath, "")
	}
	return path.Base(importPath)
}

// IsTest reports whether only `go test` compiles the file.
func (f *File) IsTest() bool { return strings.HasSuffix(f.Path, "_test.go") }

// Contains reports whether text occurs anywhere in the file.
func (f *File) Contains(text string) bool { return bytes.Contains(f.Text, []byte(text)) }

// Syntax returns the parsed file. With an error, it is as much as could be parsed.
func (f *File) Syntax() (*ast.File, error) { return f.syntax() }

// Source returns the text of a node of Syntax.
func (f *File) Source(node ast.Node) string {
	return string(f.Text[f.offset(node.Pos()):f.offset(node.End())])
}

// Line returns the line on which a node of Syntax starts.
func (f *File) Line(node ast.Node) int {
	return 1 + bytes.Count(f.Text[:f.offset(node.Pos())], []byte("\n"))
}

// Each file has a token.FileSet to itself, in which positions start at 1.
func (f *File) offset(pos token.Pos) int { return min(max(int(pos)-1, 0), len(f.Text)) }

// ImportPath returns the path of the package that the file calls name, or "".
func (f *File) ImportPath(name string) string {
	for _, imported := range f.Imports {
		if imported.Name == name {
			return imported.Path
		}
	}
	return ""
}

// Symbol is an exported name, such as a function or a type, and the import path of its package.
type Symbol struct{ Package, Name string }

// SymbolOf returns what an expression such as ctrl.NewManager refers to, or the zero Symbol.
func (f *File) SymbolOf(node ast.Node) Symbol {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if qualifier, ok := selector.X.(*ast.Ident); ok {
			if importPath := f.ImportPath(qualifier.Name); importPath != "" {
				return Symbol{importPath, selector.Sel.Name}
			}
		}
	}
	return Symbol{}
}

// Find returns the file's first mention of one of the symbols, or nil.
func (f *File) Find(symbols ...Symbol) ast.Node {
	wanted := map[Symbol]bool{}
	for _, symbol := range symbols {
		for _, imported := range f.Imports {
			if imported.Path == symbol.Package && f.Contains(imported.Name+"."+symbol.Name) {
				wanted[symbol] = true
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	syntax, _ := f.Syntax()
	for node := range ast.Preorder(syntax) {
		if wanted[f.SymbolOf(node)] {
			return node
		}
	}
	return nil
}

// DeclaredNames returns the names that top-level declarations give to their package.
func DeclaredNames(declarations ...ast.Decl) (names []string) {
	for _, declaration := range declarations {
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.GenDecl:
				return true
			case *ast.FuncDecl:
				if node.Recv == nil {
					names = append(names, node.Name.Name)
				}
			case *ast.TypeSpec:
				names = append(names, node.Name.Name)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names = append(names, name.Name)
				}
			}
			return false
		})
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "_" || name == "init" })
}
