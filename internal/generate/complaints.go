package generate

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// notFound matches how sh, bash, env and make say that there is no such program.
var notFound = regexp.MustCompile(`(?m)(?:([^\s:]+): (?:command )?not found|^(?:make(?:\[\d+\])?|(?:/usr/bin/)?env): ['‘]?([^\s:'’]+)['’]?: (?:No such file or directory|Command not found))$`)

// missingPrograms names those that a generator's output says are not there, or is empty.
func missingPrograms(output string) string {
	var names []string
	for _, match := range notFound.FindAllStringSubmatch(output, -1) {
		if name := match[1] + match[2]; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

func hintAt(err error, output string) error {
	if names := missingPrograms(output); names != "" {
		return failure.Hint(err, "install %s, or list the commands that you need under generators in ctrldev.yaml", names)
	}
	return failure.Hint(err, "correct what it reports")
}

func definesKinds(data []byte) bool { return bytes.Contains(data, []byte("kind: "+manifest.KindCRD)) }

// restoreEmptied puts back the files that defined kinds in s and now define none, as the end of a
// broken pipeline leaves them, and returns their paths.
func (s snapshot) restoreEmptied() (emptied []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if old := s[path].definitions; old != nil {
			if now, readErr := manifest.ReadFile(path); readErr == nil && !bytes.Contains(now, []byte(manifest.KindCRD)) {
				emptied, err = append(emptied, path), errors.Join(err, os.WriteFile(path, old, 0o644))
			}
		}
	}
	return emptied, err
}

// showDifferences prints the start of what a generator would change. copies maps the project's files to the generated ones.
func (g *Generator) showDifferences(copies map[string]string) {
	const shownFiles, shownLines = 5, 30
	for _, path := range slices.Sorted(maps.Keys(copies))[:min(len(copies), shownFiles)] {
		// A file that is missing on one side is shown as empty.
		old, _ := os.ReadFile(path)
		generated, _ := os.ReadFile(copies[path])
		name, _ := filepath.Rel(g.project.Root, path)
		lines := strings.Split(strings.TrimSuffix(string(diff.Diff(name, old, name+" (generated)", generated)), "\n"), "\n")[1:]
		if len(lines) > shownLines {
			lines = append(lines[:shownLines], fmt.Sprintf("and %d more lines", len(lines)-shownLines))
		}
		if len(lines) > 0 && bytes.IndexByte(generated, 0) < 0 {
			g.ui.Infof("%s", strings.Join(lines, "\n"))
		}
	}
}
