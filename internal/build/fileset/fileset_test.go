package fileset

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, root, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func newSet(t *testing.T, root string, patterns ...string) *Set {
	t.Helper()
	set, err := New(root, patterns...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

var names = strings.Fields(`../lib/l.py .env .venv/x.py a.py a.py~ src/.b.py.swp src/__pycache__/b.pyc src/b.py src/gen/c.py src/d.txt target/op.jar`)

func project(t *testing.T) string {
	root := filepath.Join(t.TempDir(), "my [project]")
	for _, name := range names {
		write(t, root, name, name)
	}
	if err := os.Symlink("..", filepath.Join(root, "src", "gen", "circle")); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestList(t *testing.T) {
	root := project(t)
	for patterns, want := range map[string]string{
		".":                       ".env a.py src/b.py src/d.txt src/gen/c.py target/op.jar",
		"*.py":                    "a.py",
		"**/*.py !src/gen":        "a.py src/b.py",
		"./src/ !**/*.txt":        "src/b.py src/gen/c.py",
		".venv ../lib":            "../lib/l.py .venv/x.py",
		"src target/op.jar !*":    "target/op.jar",
		"absent absent/**/*.java": "",
	} {
		set := newSet(t, root, strings.Fields(patterns)...)
		var got []string
		for _, file := range set.List() {
			got = append(got, set.rel(file))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, want %s", patterns, got, want)
		}
	}
	if _, err := New(root, "src/["); err == nil {
		t.Error("a broken pattern is accepted")
	}
}

// A save that the watcher takes for an input must change the digest, and no other may.
func TestDigestFollowsWhatItContains(t *testing.T) {
	root, random := project(t), rand.New(rand.NewPCG(1, 2))
	patterns := strings.Fields(". *.py **/*.py src src/gen/c.py ../lib .venv !src !**/*.txt !target target/*.jar")
	for round := range 200 {
		chosen := slices.DeleteFunc(slices.Clone(patterns), func(string) bool { return random.IntN(3) > 0 })
		set, name := newSet(t, root, chosen...), names[random.IntN(len(names))]
		before := set.Digest()
		write(t, root, name, strings.Repeat("x", round))
		if contained := set.Contains(filepath.Join(root, name)); contained != (set.Digest() != before) {
			t.Fatalf("with %q, Contains(%s) is %t, and the digest says otherwise", chosen, name, contained)
		}
	}
}
