package project

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// maxExpansions bounds the work on variables that refer to each other.
const maxExpansions = 200

var (
	makeAssignment = regexp.MustCompile(`^(?:(?:export|override)\s+)*([\w.-]+)\s*(\?=|::?=|\+=|=)\s*(.*)$`)
	makeRule       = regexp.MustCompile(`^([^\s:=#][^:=#]*)::?([^=].*)?$`)
	makeExport     = regexp.MustCompile(`^(?:export\b([\w ]*)|\.EXPORT_ALL_VARIABLES:)`)
	makeInclude    = regexp.MustCompile(`^[-s]?include\s+(.*)$`)
	makeCondition  = regexp.MustCompile(`^if(n?eq|n?def)\b`)
	makeReference  = regexp.MustCompile(`\$[({]([\w.-]+)[)}]`)
	makeComment    = regexp.MustCompile(`(^|[^\\])#.*$`)
)

// makefile is what can be told of a Makefile without running make, which would run its $(shell) calls.
type makefile struct {
	root string
	// files are it and what it includes, from the root.
	files     []string
	variables []makeVariable
	// exported are the names after `export`; "" stands for all.
	exported []string
	rules    map[string]*rule
}

type makeVariable struct{ name, value, where string }

type rule struct {
	prerequisites []string
	recipe        []string
	// exports are the variables that only its recipe has in its environment.
	exports []makeVariable
}

// readMakefile returns an empty makefile if root has none.
func readMakefile(root string) *makefile {
	m := &makefile{root: root, rules: map[string]*rule{}}
	entries, _ := os.ReadDir(root)
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name }) {
			m.read(name)
			break
		}
	}
	return m
}

func (m *makefile) read(name string) {
	data, err := gosource.ReadRegular(filepath.Join(m.root, name))
	if err != nil || slices.Contains(m.files, name) {
		return
	}
	m.files = append(m.files, name)
	var current []*rule
	inDefine, conditions := false, 0
	for number, line := range logicalLines(string(data)) {
		if recipe, isRecipe := strings.CutPrefix(line, "\t"); isRecipe && current != nil && !inDefine {
			for _, rule := range current {
				rule.recipe = append(rule.recipe, recipe)
			}
			continue
		}
		line = strings.TrimSpace(makeComment.ReplaceAllString(line, "$1"))
		if match := makeExport.FindStringSubmatch(line); match != nil && !inDefine {
			names := strings.Fields(match[1])
			if len(names) == 0 {
				names = []string{""}
			}
			m.exported = append(m.exported, names...)
		}
		if inDefine || strings.HasPrefix(line, "define ") {
			inDefine = line != "endef"
		} else if makeCondition.MatchString(line) {
			conditions++
		} else if line == "endif" {
			conditions--
		} else if match := makeAssignment.FindStringSubmatch(line); match != nil {
			if conditions > 0 && match[2] != "+=" {
				// What is set on a condition is the exception.
				match[2] = "?="
			}
			m.assign(makeVariable{match[1], match[3], fmt.Sprintf("%s:%d", name, number)}, match[2])
			current = nil
		} else if match := makeInclude.FindStringSubmatch(line); match != nil {
			m.include(match[1])
		} else if match := makeRule.FindStringSubmatch(line); match != nil {
			current = m.addRules(match[1], match[2])
		}
	}
}

// logicalLines yields lines joined where they end in a backslash, each with the number of its first.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\n")
		for i := 0; i < len(lines); i++ {
			number, line := i+1, lines[i]
			for strings.HasSuffix(line, `\`) && i+1 < len(lines) {
				i++
				line = strings.TrimSuffix(line, `\`) + " " + strings.TrimSpace(lines[i])
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

func (m *makefile) assign(variable makeVariable, operator string) {
	switch i := m.index(variable.name); {
	case i < 0:
		m.variables = append(m.variables, variable)
	case operator == "+=":
		m.variables[i].value += " " + variable.value
	case operator != "?=":
		m.variables[i] = variable
	}
}

func (m *makefile) include(patterns string) {
	for pattern := range strings.FieldsSeq(m.expand(patterns)) {
		pattern = path.Clean(pattern)
		matches, _ := fs.Glob(os.DirFS(m.root), pattern)
		if len(matches) == 0 {
			// It may be above the root, where Glob does not look.
			matches = []string{pattern}
		}
		for _, match := range matches {
			m.read(match)
		}
	}
}

func (m *makefile) addRules(targets, rest string) (rules []*rule) {
	prerequisites, recipe, inline := strings.Cut(rest, ";")
	for target := range strings.FieldsSeq(targets) {
		if m.rules[target] == nil {
			m.rules[target] = &rule{}
		}
		added := m.rules[target]
		if !strings.Contains(prerequisites, "=") {
			added.prerequisites = append(added.prerequisites, strings.Fields(prerequisites)...)
		} else if match := makeAssignment.FindStringSubmatch(strings.TrimSpace(rest)); match != nil && strings.HasPrefix(match[0], "export") {
			added.exports = append(added.exports, makeVariable{name: match[1], value: match[3]})
		}
		if inline {
			added.recipe = append(added.recipe, recipe)
		}
		rules = append(rules, added)
	}
	return rules
}

func (m *makefile) index(name string) int {
	return slices.IndexFunc(m.variables, func(variable makeVariable) bool { return variable.name == name })
}

// expand replaces the plain references to variables that it knows, and leaves the rest.
func (m *makefile) expand(text string) string {
	budget := maxExpansions
	var expand func(string) string
	expand = func(text string) string {
		return makeReference.ReplaceAllStringFunc(text, func(reference string) string {
			name := reference[2 : len(reference)-1]
			if budget--; name == "CURDIR" || name == "PWD" {
				return "."
			} else if i := m.index(name); i >= 0 && budget > 0 {
				return expand(m.variables[i].value)
			}
			return reference
		})
	}
	return strings.ReplaceAll(expand(text), "$(shell pwd)", ".")
}

// exports returns the names of the variables that every recipe has in its environment.
func (m *makefile) exports() []string {
	if !slices.Contains(m.exported, "") {
		return m.exported
	}
	var all []string
	for _, variable := range m.variables {
		all = append(all, variable.name)
	}
	return all
}

// environment returns a variable as a recipe's commands get it, if that can be told without running make.
func (m *makefile) environment(name string) (string, bool) {
	if value, set := os.LookupEnv(name); set {
		return value, true
	}
	return m.export(name)
}

// export returns what the Makefile itself gives a recipe's commands.
func (m *makefile) export(name string) (string, bool) {
	if m.index(name) < 0 || !slices.Contains(m.exports(), name) {
		return "", false
	}
	value := m.expand("$(" + name + ")")
	return value, !strings.Contains(value, "$")
}

// recipe returns a target's own lines, expanded, without comments.
func (m *makefile) recipe(target string) (lines []string) {
	if rule := m.rules[target]; rule != nil {
		for _, line := range rule.recipe {
			if line = strings.TrimLeft(line, "@-+ \t"); !strings.HasPrefix(line, "#") {
				lines = append(lines, m.expand(line))
			}
		}
	}
	return lines
}

// closure returns the targets and all that they depend on.
func (m *makefile) closure(targets ...string) []string {
	for i := 0; i < len(targets); i++ {
		if rule := m.rules[targets[i]]; rule != nil {
			for _, prerequisite := range rule.prerequisites {
				if !slices.Contains(targets, prerequisite) {
					targets = append(targets, prerequisite)
				}
			}
		}
	}
	return targets
}
