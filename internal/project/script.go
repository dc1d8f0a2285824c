package project

import (
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// harmless matches the commands that a build uses to find a version or a date. Nothing else of a Dockerfile is run on the host.
var harmless = regexp.MustCompile(`^(?:git (?:describe|rev-parse|rev-list|log|show|status|diff|symbolic-ref)|go (?:version|env [A-Z])|date(?: -u| --utc)*(?: \S*\+| -I| --iso| --rfc|$)|(?:cat|echo|printf|head|tail|cut|tr|grep|uname|whoami|true)\b)`)

// script is text for the shell, and the variables that it is run with.
type script struct {
	text      string
	variables map[string]string
}

// call is one simple command of a script, after expansion.
type call struct {
	words     []string
	variables map[string]string
}

func environ(variables map[string]string) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		entries = append(entries, name+"="+variables[name])
	}
	return entries
}

// calls returns the script's commands whose text has a match of wanted. It runs none of them. A command substitution
// is run in dir if it is harmless, and is empty otherwise.
func (s script) calls(ctx context.Context, dir string, wanted *regexp.Regexp) (calls []call) {
	file, err := syntax.NewParser().Parse(strings.NewReader(s.text), "")
	if err != nil {
		return nil
	}
	source := func(node syntax.Node) string { return s.text[node.Pos().Offset():node.End().Offset()] }
	variables := map[string]string{}
	maps.Copy(variables, s.variables)
	settings := &expand.Config{Env: expand.FuncEnviron(func(name string) string { return variables[name] })}
	settings.CmdSubst = func(out io.Writer, substitution *syntax.CmdSubst) error {
		if !isHarmless(substitution, source) {
			return nil
		}
		cmd := proc.Command(ctx, "sh", "-c", `printf %s "`+source(substitution)+`"`)
		cmd.Dir, cmd.Env = dir, append(environ(variables), cmd.Environ()...)
		// What fails gives nothing, as it does in the build.
		text, _ := proc.Output(cmd)
		_, err := out.Write(text)
		return err
	}
	assign := func(to map[string]string, assignments []*syntax.Assign) {
		for _, assignment := range assignments {
			if assignment.Name != nil && assignment.Value != nil {
				to[assignment.Name.Value], _ = expand.Literal(settings, assignment.Value)
			}
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			assign(variables, node.Args)
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				assign(variables, node.Assigns)
			} else if wanted.MatchString(source(node)) {
				found := call{variables: maps.Clone(variables)}
				assign(found.variables, node.Assigns)
				found.words, _ = expand.Fields(settings, node.Args...)
				calls = append(calls, found)
			}
		default:
			return true
		}
		return false
	})
	return calls
}

func isHarmless(substitution *syntax.CmdSubst, source func(syntax.Node) string) bool {
	is := true
	syntax.Walk(substitution, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			is = is && len(node.Assigns) == 0 && harmless.MatchString(source(node))
		case *syntax.Redirect:
			is = is && (node.Word.Lit() == "/dev/null" || node.Op == syntax.DplOut)
		}
		return is
	})
	return is
}

// values returns what the call gives a flag, in any of the usual spellings.
func (c call) values(flag string) (values []string) {
	for i, word := range c.words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case name != "-"+flag && name != "--"+flag:
		case joined:
			values = append(values, value)
		case i+1 < len(c.words):
			values = append(values, c.words[i+1])
		}
	}
	return values
}

// builds reports a go command that builds the package in dir.
func (c call) builds(dir, module string) bool {
	if len(c.words) == 0 || path.Base(c.words[0]) != "go" && c.words[0] != "env" {
		return false
	}
	var named []string
	for i, word := range c.words[1:] {
		takesValue := slices.Contains([]string{"o", "tags", "ldflags", "gcflags", "asmflags", "mod", "installsuffix"}, strings.TrimLeft(c.words[i], "-"))
		if !takesValue && !strings.ContainsAny(word, "= ") && !strings.HasPrefix(word, "-") && !slices.Contains([]string{"go", "build", "run", "install"}, word) {
			named = append(named, packageDir(word, module))
		}
	}
	return slices.Contains(named, dir) || slices.Contains(named, "...") || len(named) == 0 && dir == "."
}
