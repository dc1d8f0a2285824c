package project

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// FuzzMakefile checks that any text is read to its end, and alike whichever way an editor has saved it.
func FuzzMakefile(f *testing.F) {
	f.Add("IMG ?= a:1\nexport FLAGS := -X v=$(IMG) \\\n  -s # why\nbuild: generate ; go vet\n\t@go build $(FLAGS)\ngenerate: build\n")
	f.Add("A = $(B)$(B)\nB = $(A)$(A)\n.EXPORT_ALL_VARIABLES:\ninclude Make*\ntest: export V = $(A)\n\techo ${A}\\")
	f.Add("ifeq ($(OS),x)\nA := 1\nendif\ndefine D\nA = 2\n\tx\nendef\n")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "\r\ufeff") || strings.Contains(text, "..") {
			t.Skip("it is not clean to begin with, or may include a file from outside")
		}
		understand := func(text string) map[string][]string {
			if err := os.WriteFile(filepath.Join(root, "Makefile"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			m, meaning := readMakefile(root), map[string][]string{}
			for target := range m.rules {
				meaning["rule "+target] = append(m.closure(target), m.recipe(target)...)
			}
			for _, name := range m.exports() {
				value, _ := m.environment(name)
				meaning["variable "+name] = []string{value}
			}
			return meaning
		}
		if clean, saved := understand(text), understand("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(clean, saved) {
			t.Errorf("it means %q, but as saved on Windows %q", clean, saved)
		}
	})
}
