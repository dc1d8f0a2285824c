package project

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// inlineVariable matches NAME=value before a command, where make alone decides the value.
	inlineVariable = regexp.MustCompile(`^([A-Za-z_]\w*)=("[^"]*"|'[^']*'|(?:\$\([^)]*\)|[^\s"'])*)\s+`)
	runsTests      = regexp.MustCompile(`(?i)(\bgo\b\W*\stest\b|ginkgo|gotestsum)`)
	// ctrldevs are the variables that ctrldev sets itself, or that would change how Go builds.
	ctrldevs = regexp.MustCompile(`^(KUBEBUILDER_\w+|TEST_ASSET_\w+|KUBECONFIG|USE_EXISTING_CLUSTER|PATH|HOME|SHELL|GO[A-Z0-9]*|CGO_\w+)$`)
)

// TestVariables returns the variables that `make test` gives the tests in root, each with its value as the Makefile writes it.
func TestVariables(root string) map[string]string {
	m := readMakefile(root)
	variables := map[string]string{}
	for _, name := range m.exports() {
		variables[name] = "$(" + name + ")"
	}
	if test := m.rules["test"]; test != nil {
		for _, variable := range test.exports {
			variables[variable.name] = variable.value
		}
		// Of several commands, each may have variables that the others must not get.
		if commands := slices.DeleteFunc(slices.Clone(test.recipe), func(line string) bool { return !runsTests.MatchString(line) }); len(commands) == 1 {
			line := strings.TrimLeft(commands[0], "@-+ \t")
			for match := inlineVariable.FindStringSubmatch(line); match != nil; match = inlineVariable.FindStringSubmatch(line) {
				if line = line[len(match[0]):]; !strings.Contains(match[2], "$$") && !strings.Contains(match[2], "`") {
					variables[match[1]] = strings.Trim(match[2], `"'`)
				}
			}
		}
	}
	for name := range variables {
		if ctrldevs.MatchString(name) {
			delete(variables, name)
		}
	}
	return variables
}
