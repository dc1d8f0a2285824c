package scaffold

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

var (
	// versionMarker matches the markers that tell a version from the others.
	versionMarker = regexp.MustCompile(`(?m)^//\s*\+kubebuilder:(storageversion|unservedversion|deprecatedversion)\b.*\n`)
	// defaultMarker matches the markers with which a package says whether its fields are required.
	defaultMarker = regexp.MustCompile(`(?m)^//\s*\+kubebuilder:validation:(Optional|Required)\n`)
	majorSuffix   = regexp.MustCompile(`[/.]v\d+$`)
)

// copyLastVersion replaces the stub of a new version with the types of the kind's highest one so far.
// The stub stays if those are generated, as from a .proto file.
func (d *draft) copyLastVersion(project *record, resource Resource, siblings []recorded) error {
	last := slices.MaxFunc(siblings, func(a, b recorded) int { return version.CompareKubeAwareVersionStrings(a.Version, b.Version) }).Resource
	cannot := func(err error) error {
		return failure.Hint(fmt.Errorf("the types of %s cannot be copied: %w", last, err), "--blank starts the version from a stub")
	}
	source, err := readPackage(d.before, project.apiDir(last))
	if err != nil {
		return cannot(err)
	}
	present, err := readPackage(d.before, project.apiDir(resource))
	if err != nil {
		return cannot(err)
	}
	if !source.declares(last.Kind) || !source.declares(last.Kind+"List") {
		return nil
	}
	copied := source.neededBy(last.Kind, present)
	for _, other := range project.own(Resource{Group: last.Group, Version: last.Version}) {
		if other.Kind != last.Kind && (goPackage{parts: copied}).declares(other.Kind) {
			return cannot(fmt.Errorf("they hold the kind %s, which %s lacks", other.Kind, resource.Version))
		}
	}

	name := project.typesFile(resource)
	stub, err := readPackage(map[string][]byte{name: d.after[name]}, path.Dir(name))
	if err != nil {
		return err
	}
	// Of the stub, only the function that registers the kind stays.
	copied = append(copied, slices.DeleteFunc(stub.parts, func(p *part) bool { return len(p.names) > 0 })...)
	head := stub.head
	if len(present.parts) == 0 {
		head += source.defaults
	}
	text, err := assemble(head+"package "+resource.Version+"\n", copied)
	if err != nil {
		return cannot(err)
	}
	d.after[name] = text
	return nil
}

// goPackage is the hand-written code in a directory.
type goPackage struct {
	parts []*part
	// head is what comes before a package clause, and defaults are the markers there that bear on every field.
	head, defaults string
}

// part is a top-level declaration.
type part struct {
	// text has all the comments since the declaration before, because markers may stand apart.
	text  string
	names []string
	// owners are the types that it belongs to, as a method or as their constants.
	owners []string
	uses   []string
	// imports are the lines that it needs, by the name that they declare.
	imports map[string]string
}

func readPackage(files map[string][]byte, dir string) (pkg goPackage, err error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Dir(name) != dir || path.Ext(name) != ".go" || isTest(name) {
			continue
		}
		text, positions := string(files[name]), token.NewFileSet()
		file, err := parser.ParseFile(positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return pkg, err
		} else if ast.IsGenerated(file) {
			continue
		}
		// endOfLine takes in the comment that may follow a node.
		endOfLine := func(node ast.Node) int {
			end := positions.Position(node.End()).Offset
			return end + strings.Index(text[end:]+"\n", "\n")
		}
		pkg.head = text[:positions.Position(file.Package).Offset]
		pkg.defaults += strings.Join(defaultMarker.FindAllString(pkg.head, -1), "")
		from := endOfLine(file.Name)
		for _, declaration := range file.Decls {
			to := endOfLine(declaration)
			if general, ok := declaration.(*ast.GenDecl); !ok || general.Tok != token.IMPORT {
				pkg.parts = append(pkg.parts, newPart(text[from:to], declaration, file.Imports))
			}
			from = to
		}
	}
	return pkg, nil
}

func newPart(text string, declaration ast.Decl, imports []*ast.ImportSpec) *part {
	p := &part{text: text, names: gosource.DeclaredNames(declaration), uses: namesIn(declaration), imports: map[string]string{}}
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		if declaration.Recv != nil {
			p.owners = namesIn(declaration.Recv)
		}
	case *ast.GenDecl:
		if declaration.Tok == token.CONST {
			p.owners = p.uses
		}
	}
	for _, spec := range imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		// Only the package itself knows whether a last element such as v1 is its name.
		names, line := []string{path.Base(imported), path.Base(majorSuffix.ReplaceAllString(imported, ""))}, spec.Path.Value
		if spec.Name != nil {
			names, line = []string{spec.Name.Name}, spec.Name.Name+" "+line
		}
		for _, name := range names {
			if slices.Contains(p.uses, name+".") {
				p.imports[name] = line
			}
		}
	}
	return p
}

// namesIn returns the identifiers that node may take from its package. One that may be an import is there with a dot too.
func namesIn(node ast.Node) (names []string) {
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			names = append(names, node.Name)
		case *ast.Field:
			names = append(names, namesIn(node.Type)...)
		case *ast.SelectorExpr:
			if qualifier, ok := node.X.(*ast.Ident); ok {
				names = append(names, qualifier.Name+".")
			}
			names = append(names, namesIn(node.X)...)
		default:
			return true
		}
		return false
	})
	return names
}

func (pkg goPackage) declares(name string) bool {
	return slices.ContainsFunc(pkg.parts, func(p *part) bool { return slices.Contains(p.names, name) })
}

// neededBy returns a kind, its list and all that they are made of, less what the other package has already.
// The kind's own methods stay behind: they are mostly one version's conversion and webhooks.
func (pkg goPackage) neededBy(kind string, other goPackage) []*part {
	needed := map[*part]bool{}
	for wanted := []string{kind, kind + "List"}; len(wanted) > 0; wanted = wanted[1:] {
		name := wanted[0]
		if other.declares(name) || !pkg.declares(name) {
			continue
		}
		for _, p := range pkg.parts {
			belongs := slices.Contains(p.owners, name) && name != kind && name != kind+"List"
			if !needed[p] && (belongs || slices.Contains(p.names, name)) {
				needed[p], wanted = true, append(wanted, p.uses...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(pkg.parts), func(p *part) bool { return !needed[p] })
}

func assemble(head string, parts []*part) ([]byte, error) {
	imports, body := map[string]string{}, ""
	for _, p := range parts {
		for name, line := range p.imports {
			if other, taken := imports[name]; taken && other != line {
				return nil, fmt.Errorf("their files import both %s and %s", other, line)
			}
			imports[name] = line
		}
		body += "\n" + p.text + "\n"
	}
	var standard, others []string
	for _, line := range slices.Compact(slices.Sorted(maps.Values(imports))) {
		if host, _, _ := strings.Cut(line, "/"); strings.Contains(host, ".") {
			others = append(others, line)
		} else {
			standard = append(standard, line)
		}
	}
	return format.Source(fmt.Appendf(nil, "%s\nimport (\n%s\n\n%s\n)\n%s", head, strings.Join(standard, "\n"), strings.Join(others, "\n"), versionMarker.ReplaceAllString(body, "")))
}
