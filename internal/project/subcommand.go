package project

import (
	"fmt"
	"go/ast"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/source"
)

const cobraPackage = "github.com/spf13/cobra"

func (p *Project) findSubcommand(main mainPackage, files []*source.File) {
	words, evidence := strings.Fields(p.Config.Subcommand), bySetting
	if len(words) == 0 {
		words, evidence = leadingWords(p.dockerfile.args(true)), p.dockerfile.name+" starts the program with it"
		if len(p.dockerfile.builds) > 0 && main.builtBy(p.dockerfile.builds) == nil {
			words = nil
		}
	}
	for _, command := range main.builtBy(p.makeCommands("run")) {
		if len(words) == 0 {
			words, evidence = leadingWords(command.args), "`make run` passes it"
		}
	}
	if len(words) == 0 && main.creator != nil {
		words, evidence = p.cobraSubcommand(main, files)
	}
	if p.Manager.Args = words; len(words) > 0 {
		p.find(Finding{Subject: "subcommand", Value: strings.Join(words, " "), Evidence: evidence, Setting: "subcommand"})
	}
}

// leadingWords returns the arguments before the first that is a flag, a variable or a file.
func leadingWords(args []string) []string {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.ContainsAny(arg, "$./=<>") }); i >= 0 {
		return args[:i]
	}
	return args
}

// declaration is a top-level function or variable.
type declaration struct {
	file *source.File
	name string
	node ast.Node
}

// cobraSubcommand follows references by name, outwards from where the manager is created, to the
// nearest cobra command. That is a subcommand if it is passed to AddCommand.
func (p *Project) cobraSubcommand(main mainPackage, files []*source.File) (words []string, evidence string) {
	if !slices.ContainsFunc(files, func(file *source.File) bool { return file.Contains("AddCommand(") }) {
		return nil, ""
	}
	type mention struct {
		declaration
		at ast.Node
	}
	var queue []mention
	for _, declared := range declarations(main.creator) {
		if encloses(declared.node, main.creation) {
			queue = append(queue, mention{declared, main.creation})
		}
	}
	seen := map[ast.Node]bool{}
	for i := 0; i < len(queue); i++ {
		current := queue[i]
		if name, command := commandAround(current.declaration, current.at); command != nil {
			if !p.isAdded(current.declaration, command, files) {
				return nil, ""
			}
			return []string{name}, fmt.Sprintf("the command at %s:%d leads to the manager", p.tree.Rel(current.file.Path), current.file.Line(command))
		}
		for _, file := range files {
			if !file.Contains(current.name) {
				continue
			}
			for _, declared := range declarations(file) {
				if at := p.mentionOf(current.declaration, file, declared.node); at != nil && !seen[declared.node] {
					seen[declared.node] = true
					queue = append(queue, mention{declared, at})
				}
			}
		}
	}
	return nil, ""
}

func declarations(file *source.File) (all []declaration) {
	syntax, _ := file.Syntax()
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Body != nil {
				all = append(all, declaration{file, decl.Name.Name, decl.Body})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if variable, ok := spec.(*ast.ValueSpec); ok && len(variable.Values) > 0 {
					all = append(all, declaration{file, variable.Names[0].Name, variable.Values[0]})
				}
			}
		}
	}
	return all
}

// mentionOf returns where within, a node of file, refers to target, or nil.
func (p *Project) mentionOf(target declaration, file *source.File, within ast.Node) ast.Node {
	dir := filepath.Dir(target.file.Path)
	for node := range ast.Preorder(within) {
		if name, ok := node.(*ast.Ident); ok && name.Name == target.name && filepath.Dir(file.Path) == dir {
			return node
		}
		if symbol := file.SymbolOf(node); symbol.Name == target.name {
			if pkg := p.tree.Package(symbol.Package); pkg != nil && pkg.Dir == dir {
				return node
			}
		}
	}
	return nil
}

// commandAround returns the cobra command in a declaration that encloses at, or else its only one.
func commandAround(declared declaration, at ast.Node) (name string, command *ast.CompositeLit) {
	var commands []*ast.CompositeLit
	for node := range ast.Preorder(declared.node) {
		if literal, ok := node.(*ast.CompositeLit); ok && declared.file.SymbolOf(literal.Type) == (source.Symbol{Package: cobraPackage, Name: "Command"}) {
			commands = append(commands, literal)
		}
	}
	if commands = prefer(commands, func(literal *ast.CompositeLit) bool { return encloses(literal, at) }); len(commands) != 1 {
		return "", nil
	}
	for _, element := range commands[0].Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok && declared.file.Source(field.Key) == "Use" {
			if use, err := strconv.Unquote(declared.file.Source(field.Value)); err == nil && use != "" {
				name, _, _ = strings.Cut(use, " ")
				return name, commands[0]
			}
		}
	}
	return "", nil
}

// isAdded reports whether a call of AddCommand takes the command itself, a variable that holds it, or its declaration.
func (p *Project) isAdded(declared declaration, command *ast.CompositeLit, files []*source.File) bool {
	local := declaration{file: declared.file}
	for node := range ast.Preorder(declared.node) {
		if assignment, ok := node.(*ast.AssignStmt); ok && encloses(assignment.Rhs[0], command) {
			local.name = declared.file.Source(assignment.Lhs[0])
		}
	}
	for _, file := range files {
		if !file.Contains("AddCommand(") {
			continue
		}
		syntax, _ := file.Syntax()
		for node := range ast.Preorder(syntax) {
			call, ok := node.(*ast.CallExpr)
			if !ok || !strings.HasSuffix(file.Source(call.Fun), ".AddCommand") {
				continue
			}
			inside := file == declared.file && encloses(declared.node, call)
			for _, arg := range call.Args {
				if inside && (encloses(arg, command) || p.mentionOf(local, file, arg) != nil) || !inside && p.mentionOf(declared, file, arg) != nil {
					return true
				}
			}
		}
	}
	return false
}

func encloses(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}
