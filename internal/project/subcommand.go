package project

import (
	"fmt"
	"go/ast"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

const cobraPackage = "github.com/spf13/cobra"

func (p *Project) findSubcommand(main mainPackage) {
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
		words, evidence = p.cobraSubcommand(main)
	}
	if p.Main.Args = words; len(words) > 0 {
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
	file *gosource.File
	name string
	node ast.Node
}

// cobraSubcommand follows references by name, outwards from where the manager is created, to the
// nearest cobra command. The calls of AddCommand then give its place below the root command.
func (p *Project) cobraSubcommand(main mainPackage) (words []string, evidence string) {
	files := p.tree.Reach(main.Built(p.Main.Tags), p.Main.Tags)
	if !slices.ContainsFunc(files, func(file *gosource.File) bool { return file.Contains("AddCommand(") }) {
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
		if found := prefer(commandsIn(current.declaration), func(c command) bool { return encloses(c.literal, current.at) }); len(found) == 1 {
			evidence = fmt.Sprintf("the command at %s:%d leads to the manager", p.tree.Rel(current.file.Path), current.file.Line(found[0].literal))
			return p.commandPath(found[0], files), evidence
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

func declarations(file *gosource.File) (all []declaration) {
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
func (p *Project) mentionOf(target declaration, file *gosource.File, within ast.Node) ast.Node {
	dir := filepath.Dir(target.file.Path)
	var foreign *ast.Ident
	for node := range ast.Preorder(within) {
		if symbol := file.SymbolOf(node); symbol.Name == target.name {
			if pkg := p.tree.Package(symbol.Package); pkg != nil && pkg.Dir == dir {
				return node
			}
			foreign = node.(*ast.SelectorExpr).Sel
		}
		if name, ok := node.(*ast.Ident); ok && name != foreign && name.Name == target.name && filepath.Dir(file.Path) == dir {
			return node
		}
	}
	return nil
}

// command is a cobra command's literal, in a declaration.
type command struct {
	declaration
	literal *ast.CompositeLit
	use     string
	// variable is the local one that it is assigned to, if any.
	variable string
}

func commandsIn(declared declaration) (commands []command) {
	file := declared.file
	for node := range ast.Preorder(declared.node) {
		literal, ok := node.(*ast.CompositeLit)
		if !ok || file.SymbolOf(literal.Type) != (gosource.Symbol{Package: cobraPackage, Name: "Command"}) {
			continue
		}
		found := command{declaration: declared, literal: literal}
		for _, element := range literal.Elts {
			if field, ok := element.(*ast.KeyValueExpr); ok && file.Source(field.Key) == "Use" {
				use, _ := strconv.Unquote(file.Source(field.Value))
				found.use, _, _ = strings.Cut(use, " ")
			}
		}
		for node := range ast.Preorder(declared.node) {
			if assignment, ok := node.(*ast.AssignStmt); ok && encloses(assignment.Rhs[0], literal) {
				found.variable = file.Source(assignment.Lhs[0])
			} else if spec, ok := node.(*ast.ValueSpec); ok && encloses(spec, literal) {
				found.variable = spec.Names[0].Name
			}
		}
		commands = append(commands, found)
	}
	return commands
}

// commandPath returns the words that select a command: none for the root.
func (p *Project) commandPath(current command, files []*gosource.File) (words []string) {
	const maxDepth = 4
	for range maxDepth {
		adder, receiver := p.adderOf(current, files)
		if receiver == "" || current.use == "" {
			break
		}
		words = slices.Insert(words, 0, current.use)
		parents := slices.DeleteFunc(commandsIn(adder), func(c command) bool { return c.variable != receiver })
		for _, file := range files {
			if len(parents) > 0 || filepath.Dir(file.Path) != filepath.Dir(adder.file.Path) {
				continue
			}
			for _, declared := range declarations(file) {
				if declared.name == receiver {
					parents = commandsIn(declared)
				}
			}
		}
		if len(parents) == 0 {
			break
		}
		current = parents[0]
	}
	return words
}

// adderOf finds the call of AddCommand that takes a command's literal, its variable or its
// declaration. It returns the declaration that has the call, and the text of its receiver.
func (p *Project) adderOf(added command, files []*gosource.File) (adder declaration, receiver string) {
	for _, file := range files {
		if !file.Contains("AddCommand(") {
			continue
		}
		for _, adder := range declarations(file) {
			takes := func(arg ast.Expr) bool {
				if adder.node == added.node {
					return encloses(arg, added.literal) || file.Source(arg) == added.variable
				}
				return p.mentionOf(added.declaration, file, arg) != nil
			}
			for node := range ast.Preorder(adder.node) {
				if call, ok := node.(*ast.CallExpr); ok {
					if receiver, adds := strings.CutSuffix(file.Source(call.Fun), ".AddCommand"); adds && slices.ContainsFunc(call.Args, takes) {
						return adder, receiver
					}
				}
			}
		}
	}
	return declaration{}, ""
}

func encloses(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}
