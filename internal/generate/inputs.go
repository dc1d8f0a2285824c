package generate

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"hash"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// aspect is a view of the Go code that holds all that one kind of generator reads, and little else.
type aspect string

const (
	// apiTypes are the declarations of the API packages and of the local types they use, with their comments.
	apiTypes aspect = "types"
	// apiShapes are apiTypes without what copying by assignment takes care of: plain fields, tags and documentation.
	apiShapes      aspect = "shapes"
	rbacMarkers    aspect = "rbac"
	webhookMarkers aspect = "webhook"
)

var (
	apiMarkers  = []string{"+groupName", "+kubebuilder:object", "+kubebuilder:resource", "+kubebuilder:ac:", "+k8s:deepcopy-gen", "+genclient"}
	markerLines = map[aspect]*regexp.Regexp{
		rbacMarkers:    regexp.MustCompile(`\+kubebuilder:rbac[^\r\n]*`),
		webhookMarkers: regexp.MustCompile(`\+kubebuilder:webhook[^\r\n]*`),
	}
	shapeMarker = regexp.MustCompile(`\+(kubebuilder:object|k8s:deepcopy-gen)`)
	// generatorsRead matches the functions whose presence changes what is generated.
	generatorsRead = regexp.MustCompile(`^(DeepCopy|Marshal|Unmarshal|OpenAPI|Convert_|SetDefaults_)`)
)

// inputs are the aspects of a module.
type inputs struct {
	tree    *gosource.Tree
	digests map[aspect]hash.Hash
	// marked are the packages in which a generator of each aspect finds work.
	marked map[aspect][]*gosource.Package
}

func readInputs(tree *gosource.Tree) (*inputs, error) {
	in := &inputs{tree: tree, marked: map[aspect][]*gosource.Package{}, digests: map[aspect]hash.Hash{
		apiTypes: sha256.New(), apiShapes: sha256.New(), rbacMarkers: sha256.New(), webhookMarkers: sha256.New(),
	}}
	for _, pkg := range tree.Packages {
		for _, file := range handwritten(pkg) {
			in.addMarkers(pkg, file)
		}
	}
	in.marked[apiShapes] = in.marked[apiTypes]
	packages := slices.Clone(in.marked[apiTypes])
	for i := 0; i < len(packages); i++ {
		for _, file := range handwritten(packages[i]) {
			used, err := in.addTypes(packages[i], file)
			if err != nil {
				return nil, failure.Hint(err, "fix the code")
			}
			for _, importPath := range used {
				if pkg := tree.Package(importPath); pkg != nil && !slices.Contains(packages, pkg) {
					packages = append(packages, pkg)
				}
			}
		}
	}
	return in, nil
}

func handwritten(pkg *gosource.Package) []*gosource.File {
	return slices.DeleteFunc(slices.Clone(pkg.Files), func(file *gosource.File) bool { return file.IsTest() || file.Generated })
}

func (in *inputs) digest(of aspect) string { return string(in.digests[of].Sum(nil)) }

func (in *inputs) add(text string, to ...aspect) {
	for _, aspect := range to {
		_, _ = io.WriteString(in.digests[aspect], strings.ReplaceAll(text, "\r", "")+"\x00")
	}
}

func (in *inputs) addMarkers(pkg *gosource.Package, file *gosource.File) {
	mark := func(aspect aspect) {
		if file.Builds(nil) && !slices.Contains(in.marked[aspect], pkg) {
			in.marked[aspect] = append(in.marked[aspect], pkg)
		}
	}
	if slices.ContainsFunc(apiMarkers, file.Contains) {
		mark(apiTypes)
	}
	for aspect, pattern := range markerLines {
		for _, span := range pattern.FindAllIndex(file.Text, -1) {
			mark(aspect)
			in.add(pkg.ImportPath+" "+string(file.Text[span[0]:span[1]]), aspect)
			// A marker that touches a declaration is its documentation, which some versions pass over.
			in.add(fmt.Sprint(strings.HasPrefix(strings.ReplaceAll(string(file.Text[span[1]:min(span[1]+4, len(file.Text))]), "\r", ""), "\n\n")), aspect)
		}
	}
}

// addTypes returns the import paths that the file's types refer to.
func (in *inputs) addTypes(pkg *gosource.Package, file *gosource.File) (used []string, err error) {
	syntax, err := file.Syntax()
	if err != nil {
		return nil, err
	}
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			text := strings.TrimSpace(strings.TrimLeft(comment.Text, "/*"))
			// Where a marker stands decides what it applies to, so that is part of it.
			if strings.HasPrefix(text, "+") && !strings.HasPrefix(text, "+kubebuilder:rbac") && !strings.HasPrefix(text, "+kubebuilder:webhook") {
				placed := pkg.ImportPath + " " + text + " " + typeAfter(syntax, comment)
				if in.add(placed, apiTypes); shapeMarker.MatchString(text) {
					in.add(placed, apiShapes)
				}
			}
		}
	}
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if generatorsRead.MatchString(decl.Name.Name) {
				in.add(file.Source(&ast.FuncDecl{Type: decl.Type}), apiTypes, apiShapes)
			}
		case *ast.GenDecl:
			if decl.Tok == token.TYPE || decl.Tok == token.CONST && hasNamedType(decl) {
				used = append(used, in.addDeclaration(pkg, file, decl)...)
			}
		}
	}
	return used, nil
}

func (in *inputs) addDeclaration(pkg *gosource.Package, file *gosource.File, decl *ast.GenDecl) (used []string) {
	in.add(pkg.ImportPath+" "+decl.Doc.Text()+file.Source(decl), apiTypes)
	if decl.Tok != token.TYPE {
		return nil
	}
	for node := range ast.Preorder(decl) {
		if symbol := file.SymbolOf(node); symbol.Package != "" {
			used = append(used, symbol.Package)
			in.add(symbol.Package, apiTypes, apiShapes)
		}
		if spec, ok := node.(*ast.TypeSpec); ok {
			in.add(pkg.ImportPath+" "+shape(spec), apiShapes)
		}
	}
	return used
}

// shape leaves out the fields of predeclared types, such as string or int32.
func shape(spec *ast.TypeSpec) string {
	text := fmt.Sprint(spec.Name.Name, " ", spec.Assign.IsValid(), " ", spec.TypeParams.NumFields())
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return text + types.ExprString(spec.Type)
	}
	for _, field := range structure.Fields.List {
		fieldType := types.ExprString(field.Type)
		if predeclared := types.Universe.Lookup(fieldType); predeclared == nil || types.IsInterface(predeclared.Type()) {
			text += fmt.Sprint(";", field.Names, fieldType)
		}
	}
	return text
}

// hasNamedType tells constants that could be an enumeration's values from those that only code reads.
func hasNamedType(constants *ast.GenDecl) bool {
	return slices.ContainsFunc(constants.Specs, func(spec ast.Spec) bool {
		declared := spec.(*ast.ValueSpec).Type
		return declared != nil && types.Universe.Lookup(types.ExprString(declared)) == nil
	})
}

func typeAfter(syntax *ast.File, comment *ast.Comment) string {
	for _, decl := range syntax.Decls {
		if decl.End() < comment.Pos() {
			continue
		}
		if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.TYPE && len(general.Specs) > 0 {
			return general.Specs[0].(*ast.TypeSpec).Name.Name
		}
		break
	}
	return ""
}
