package kinds

import (
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// shortFunction is the most statements of a function that is read as the value that it returns.
const shortFunction = 5

// code is the manager's own Go code. It is read without types, so it goes by names.
type code struct {
	tree *gosource.Tree
	apis map[string]*api
	// groups are those worth looking for.
	groups []string
	launch Launch
	flags  map[string]bool

	declarations []*declaration
	// named holds package-level values and functions, and methods holds methods by their name alone.
	named   map[gosource.Symbol]*declaration
	methods map[string][]*declaration
	// probing are the declarations that ask the cluster about a group.
	probing map[*declaration]bool
}

// declaration is a function, or the value of a package-level constant or variable.
type declaration struct {
	file *gosource.File
	pkg  string
	name string
	node ast.Node
}

func (d *declaration) function() *ast.FuncDecl {
	function, _ := d.node.(*ast.FuncDecl)
	return function
}

func (c *code) index(files []*gosource.File) {
	c.named, c.methods = map[gosource.Symbol]*declaration{}, map[string][]*declaration{}
	packages := map[string]string{}
	for _, pkg := range c.tree.Packages {
		packages[pkg.Dir] = pkg.ImportPath
	}
	for _, file := range files {
		// Deep copies and generated clients name every type, whether it is used or not.
		if file.Generated {
			continue
		}
		add := func(name string, node ast.Node, method bool) {
			d := &declaration{file: file, pkg: packages[filepath.Dir(file.Path)], name: name, node: node}
			if c.declarations = append(c.declarations, d); method {
				c.methods[name] = append(c.methods[name], d)
			} else {
				c.named[gosource.Symbol{Package: d.pkg, Name: name}] = d
			}
		}
		syntax, _ := file.Syntax()
		for _, decl := range syntax.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Body != nil {
					add(decl.Name.Name, decl, decl.Recv != nil)
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if value, ok := spec.(*ast.ValueSpec); ok && len(value.Names) == len(value.Values) {
						for i, name := range value.Names {
							add(name.Name, value.Values[i], false)
						}
					}
				}
			}
		}
	}
}

func (c *code) place(in *declaration, node ast.Node) string {
	return fmt.Sprintf("%s:%d", c.tree.Rel(in.file.Path), in.file.Line(node))
}

// symbol returns the package-level name that an expression would refer to.
func (d *declaration) symbol(node ast.Node) gosource.Symbol {
	if ident, ok := node.(*ast.Ident); ok {
		return gosource.Symbol{Package: d.pkg, Name: ident.Name}
	}
	return d.file.SymbolOf(node)
}

// lastName returns the f of f, x.f, *f and f[T].
func lastName(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Ident:
		return node.Name
	case *ast.SelectorExpr:
		return node.Sel.Name
	case *ast.StarExpr:
		return lastName(node.X)
	case *ast.UnaryExpr:
		return lastName(node.X)
	case *ast.IndexExpr:
		return lastName(node.X)
	}
	return ""
}

func literal(node ast.Node) (text string, ok bool) {
	if basic, isBasic := node.(*ast.BasicLit); isBasic && basic.Kind == token.STRING {
		text, err := strconv.Unquote(basic.Value)
		return text, err == nil
	}
	return "", false
}

// words is what some code says about kinds.
type words struct {
	// groups maps each group to the version that is named with it, or to "".
	groups map[string]string
	// names are all other strings, and the kinds of Go types.
	names []string
}

// reading gathers words, and follows names to their values.
type reading struct {
	*code
	words
	// onlyText passes over Go types, and shallow over local variables and calls.
	onlyText, shallow bool
	seen              map[ast.Node]bool
}

// valueOf returns the words that go into expressions.
func (c *code) valueOf(in *declaration, expressions ...ast.Expr) words {
	r := &reading{code: c, words: words{groups: map[string]string{}}, seen: map[ast.Node]bool{}}
	for _, expression := range expressions {
		r.read(in, expression)
	}
	return r.words
}

// wordsIn returns those of a whole declaration, with the constants and variables that it names.
func (c *code) wordsIn(in *declaration, onlyText bool) words {
	r := &reading{code: c, words: words{groups: map[string]string{}}, seen: map[ast.Node]bool{}, onlyText: onlyText, shallow: true}
	r.read(in, in.node)
	return r.words
}

func (r *reading) read(in *declaration, root ast.Node) {
	if r.seen[root] {
		return
	}
	r.seen[root] = true
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BasicLit:
			if text, ok := literal(node); ok {
				r.text(text)
			}
		case *ast.Ident:
			if r.shallow || !r.local(in, node.Name) {
				r.follow(in.symbol(node))
			}
		case *ast.SelectorExpr:
			if symbol := in.symbol(node); symbol.Package != "" {
				r.follow(symbol)
			} else {
				r.read(in, node.X)
			}
			return false
		case *ast.KeyValueExpr:
			if _, field := node.Key.(*ast.Ident); field {
				r.read(in, node.Value)
				return false
			}
		}
		return true
	})
}

func (r *reading) follow(symbol gosource.Symbol) {
	if pkg := r.apis[symbol.Package]; pkg != nil {
		if kind := pkg.kindIn(symbol.Name); !r.onlyText && (kind != "" || strings.Contains(symbol.Name, "Group")) {
			r.words.groups[pkg.group], r.names = pkg.version, append(r.names, kind)
		}
	} else if value := r.named[symbol]; value != nil {
		if function := value.function(); function == nil || !r.shallow && len(function.Body.List) <= shortFunction {
			r.read(value, value.node)
		}
	}
}

// local reads what a function puts into one of its variables, and reports whether it has one of that name.
func (r *reading) local(in *declaration, name string) (found bool) {
	is := func(expression ast.Expr) bool {
		ident, ok := expression.(*ast.Ident)
		return ok && ident.Name == name
	}
	if name == "_" || name == "err" || name == "ctx" {
		return true
	}
	for node := range ast.Preorder(in.node) {
		var values []ast.Expr
		switch node := node.(type) {
		case *ast.AssignStmt:
			if slices.ContainsFunc(node.Lhs, is) {
				values = node.Rhs
			}
		case *ast.RangeStmt:
			if is(node.Key) || is(node.Value) {
				values = []ast.Expr{node.X}
			}
		case *ast.ValueSpec:
			if slices.ContainsFunc(node.Names, func(ident *ast.Ident) bool { return is(ident) }) {
				if values = node.Values; node.Type != nil {
					values = []ast.Expr{node.Type}
				}
			}
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && is(method.X) &&
				slices.Contains([]string{"SetGroupVersionKind", "SetAPIVersion", "SetKind"}, method.Sel.Name) {
				values = node.Args
			}
		}
		for _, value := range values {
			found = true
			r.read(in, value)
		}
	}
	return found
}

// text takes a string for a group, an apiVersion, a CRD's name, or else a name.
func (r *reading) text(text string) {
	group, version, _ := strings.Cut(text, "/")
	resource, rest, _ := strings.Cut(text, ".")
	switch {
	case slices.Contains(r.code.groups, group) && apiVersion.MatchString(version):
		r.words.groups[group] = version
	case slices.Contains(r.code.groups, text):
		r.words.groups[text] += ""
	case slices.Contains(r.code.groups, rest):
		r.words.groups[rest] += ""
		r.names = append(r.names, resource)
	default:
		r.names = append(r.names, text)
	}
}

// version returns the version in which the words name a group, if they leave no doubt.
func (w words) version(group string) string {
	versions := slices.DeleteFunc(slices.Clone(w.names), func(name string) bool { return !apiVersion.MatchString(name) })
	if versions = slices.Compact(versions); w.groups[group] == "" && len(w.groups) == 1 && len(versions) == 1 {
		return versions[0]
	}
	return w.groups[group]
}
