package kinds

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/term"
)

// callerDepth is how far up from a function its callers' conditions are looked for.
const callerDepth = 2

var (
	featureGate = regexp.MustCompile(`(?i)(feature|gate)\w*(\(\))?\.(\w+\.)?(Is)?Enabled\(`)
	// errorTest guards nothing, unless the error is a probe's.
	errorTest = regexp.MustCompile(`^\w*[eE]rr\w* [=!]= nil$`)
)

// Launch is how the manager is started.
type Launch struct {
	Args []string
	Env  map[string]string
}

// guard returns the condition that may keep the manager from node, with its place, or "".
// A watch is set up once, so any condition on it is a setting or a probe. Elsewhere most
// conditions are about the object being reconciled, and only a feature gate counts.
func (c *code) guard(in *declaration, node ast.Node, watch bool, depth int) string {
	within := func(outer ast.Node) bool {
		return outer != nil && outer.Pos() <= node.Pos() && node.End() <= outer.End()
	}
	for statement := range ast.Preorder(in.node) {
		branch, ok := statement.(*ast.IfStmt)
		if !ok {
			continue
		}
		// Callers such as main return early for reasons that have nothing to do with this kind.
		after := depth == callerDepth && branch.End() <= node.Pos() && leavesQuietly(in, branch)
		if !within(branch.Body) && !within(branch.Else) && !after {
			continue
		}
		condition := strings.Join(strings.Fields(in.file.Source(branch.Cond)), " ")
		if errorTest.MatchString(condition) && !c.probing[in] {
			continue
		}
		value, known := c.evaluate(in, branch.Cond)
		if known && value != within(branch.Body) || !known && (watch || featureGate.MatchString(condition)) {
			return c.place(in, branch) + " depends on `" + term.Shorten(condition, 80) + "`"
		}
	}
	if depth == 0 {
		return ""
	}
	guard := ""
	for caller, reference := range c.references(in) {
		if guard = c.guard(caller, reference, watch, depth-1); guard == "" {
			break
		}
	}
	return guard
}

// leavesQuietly reports whether a branch at the top of a function returns from it, and not because of an error.
func leavesQuietly(in *declaration, branch *ast.IfStmt) bool {
	function := in.function()
	if function == nil || len(branch.Body.List) == 0 || !slices.Contains(function.Body.List, ast.Stmt(branch)) {
		return false
	}
	exit, ok := branch.Body.List[len(branch.Body.List)-1].(*ast.ReturnStmt)
	return ok && !strings.Contains(strings.ToLower(in.file.Source(exit)), "err")
}

// references yields the places that call a function. A method whose name is shared is taken to be called where its receiver is made.
func (c *code) references(to *declaration) func(yield func(*declaration, ast.Node) bool) {
	return func(yield func(*declaration, ast.Node) bool) {
		function := to.function()
		if function == nil {
			return
		}
		symbol := gosource.Symbol{Package: to.pkg, Name: to.name}
		byReceiver := function.Recv.NumFields() > 0 && len(c.methods[to.name]) > 1
		if byReceiver {
			symbol.Name = lastName(function.Recv.List[0].Type)
		}
		var file *gosource.File
		var mentions bool
		for _, in := range c.declarations {
			if in.file != file {
				file, mentions = in.file, in.file.Contains(symbol.Name)
			}
			if !mentions || in == to {
				continue
			}
			for node := range ast.Preorder(in.node) {
				refers := false
				switch node := node.(type) {
				case *ast.CompositeLit:
					refers = byReceiver && in.symbol(node.Type) == symbol
				case *ast.CallExpr:
					refers = !byReceiver && (in.symbol(node.Fun) == symbol || function.Recv != nil && lastName(node.Fun) == to.name)
				}
				if refers && !yield(in, node) {
					return
				}
			}
		}
	}
}

// evaluate works out a condition that is made of the manager's flags and environment.
func (c *code) evaluate(in *declaration, condition ast.Expr) (value, known bool) {
	switch condition := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		value, known = c.evaluate(in, condition.X)
		return !value, known && condition.Op == token.NOT
	case *ast.BinaryExpr:
		if condition.Op == token.LAND || condition.Op == token.LOR {
			decisive := condition.Op == token.LOR
			left, leftKnown := c.evaluate(in, condition.X)
			right, rightKnown := c.evaluate(in, condition.Y)
			if leftKnown && left == decisive || rightKnown && right == decisive {
				return decisive, true
			}
			return !decisive, leftKnown && rightKnown
		}
		call, isCall := condition.X.(*ast.CallExpr)
		other, isText := literal(condition.Y)
		if isCall && isText && len(call.Args) == 1 && in.symbol(call.Fun) == (gosource.Symbol{Package: "os", Name: "Getenv"}) {
			if names := c.valueOf(in, call.Args[0]).names; len(names) == 1 {
				return (c.launch.Env[names[0]] == other) == (condition.Op == token.EQL), true
			}
		}
		return false, false
	default:
		if strings.Contains(in.file.Source(condition), "Spec.") {
			return false, false
		}
		return c.flag(lastName(condition))
	}
}

// flag returns the value of the boolean flag that is kept in a variable or a field of that name.
func (c *code) flag(variable string) (value, known bool) {
	if c.flags == nil {
		c.flags = c.boolFlags()
	}
	value, known = c.flags[strings.ToLower(variable)]
	return value, known
}

// boolFlags maps the variables of flags, in lower case, to the values that they have at launch.
func (c *code) boolFlags() map[string]bool {
	flags := map[string]bool{}
	define := func(in *declaration, variable string, args []ast.Expr) {
		if len(args) < 3 || variable == "" {
			return
		}
		names := c.valueOf(in, args[0]).names
		value, err := strconv.ParseBool(lastName(args[len(args)-2]))
		if len(names) != 1 || err != nil {
			return
		}
		for _, arg := range c.launch.Args {
			if name, given, stated := strings.Cut(strings.TrimLeft(arg, "-"), "="); name == names[0] && arg != name {
				parsed, _ := strconv.ParseBool(given)
				value = parsed || !stated
			}
		}
		flags[strings.ToLower(variable)] = value
	}
	pointer := func(in *declaration, variable string, value ast.Node) {
		if call, ok := value.(*ast.CallExpr); ok && (lastName(call.Fun) == "Bool" || lastName(call.Fun) == "BoolP") {
			define(in, variable, call.Args)
		}
	}
	for _, in := range c.declarations {
		pointer(in, in.name, in.node)
		for node := range ast.Preorder(in.node) {
			switch node := node.(type) {
			case *ast.AssignStmt:
				pointer(in, lastName(node.Lhs[0]), node.Rhs[0])
			case *ast.CallExpr:
				if strings.HasPrefix(lastName(node.Fun), "BoolVar") && len(node.Args) > 0 {
					define(in, lastName(node.Args[0]), node.Args[1:])
				}
			}
		}
	}
	return flags
}
