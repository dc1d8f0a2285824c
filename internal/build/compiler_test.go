package build_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/state"
)

// edited is two programs over a chain of packages, the last in a module whose directory's name extends the main one's.
// Each /*kind*/ in it is a place for an edit.
var edited = map[string]string{
	"m/go.mod":       "module example.com/m\ngo 1.22\nrequire example.com/low v1.0.0\nreplace example.com/low => ../m-low\n",
	"m/a/main.go":    "/*debug*/package main\nimport \"example.com/m/mid\"\nvar version string\nfunc main() { /*body*/ println(mid.Get(), mid.Text, version) }",
	"m/b/main.go":    "package main\nimport (\"os\"; \"example.com/low\")\nfunc main() { /*body*/ os.Stat(\"\"); println(low.Same(low.T{}).N) }",
	"m/mid/mid.go":   "package mid\nimport (_ \"embed\"; \"example.com/low\"; /*import*/)\n//go:embed text.txt\nvar Text string\n/*line*/func Get() int { /*body*/ return low.Inlined() + low.Called() + low.Same(low.C) }",
	"m/mid/tag.go":   "/*tag*/package mid\nfunc init() { println(\"tagged\") }",
	"m/mid/text.txt": "/*embedded*/",
	"m-low/go.mod":   "module example.com/low\ngo 1./*language*/\n",
	"m-low/low.go": "package low\n/*line*/const C = 1 /*sum*/\ntype T struct { /*field*/ N int }\nfunc Inlined() int { return 1 /*sum*/ }\n" +
		"func Same[V any](v V) V { /*body*/ return v }\n//go:noinline\nfunc Called() int { return 1 /*sum*/ }",
}

// An edit of each of these kinds is usual, and one of the others must reach the go command.
var (
	usual   = map[string]string{"body": "print(%d);", "line": "//%d\n", "sum": "+%d", "field": "F%d string;"}
	unusual = map[string][2]string{
		"import": {"", `_ "unicode/utf16"`}, "tag": {"", "//go:build never\n\n"}, "embedded": {"one", "two"},
		"debug": {"", "//go:debug panicnil=1\n"}, "language": {"21", "22"},
	}
)

var (
	seed   = flag.Uint64("seed", 1, "what chooses the edits")
	rounds = flag.Int("rounds", 1, "how many times as many edits to make")
)

type sandbox struct {
	*testing.T
	dir     string
	files   map[string]string
	toggled map[string]int
}

func (s *sandbox) write() {
	for name, text := range s.files {
		for kind, texts := range unusual {
			text = strings.ReplaceAll(text, "/*"+kind+"*/", texts[s.toggled[kind]%2])
		}
		if err := state.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
			s.Fatal(err)
		}
	}
}

// editSomewhere changes one of the places of a usual kind.
func (s *sandbox) editSomewhere(random *rand.Rand) string {
	for {
		name, kind := pick(random, s.files), pick(random, usual)
		if around := strings.SplitAfter(s.files[name], "/*"+kind+"*/"); len(around) > 1 {
			around[random.IntN(len(around)-1)] += fmt.Sprintf(usual[kind], random.IntN(1e6))
			s.files[name] = strings.Join(around, "")
			return kind + " in " + name
		}
	}
}

func pick[V any](random *rand.Rand, from map[string]V) string {
	return slices.Sorted(maps.Keys(from))[random.IntN(len(from))]
}

func TestRehearsedBuildsAreThoseOfGoBuild(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	for name, test := range map[string]struct {
		build.Options
		usual   int
		unusual []string
	}{
		// With the build ID fixed, every byte must be the same.
		"host":  {build.Options{OnHost: true, Ldflags: "-buildid=fixed -X 'main.version=a $b'"}, 8, []string{"import", "embedded", "tag"}},
		"debug": {build.Options{Debug: true, AnyImage: true, Zones: true}, 3, []string{"debug", "language", "new file"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &sandbox{T: t, dir: t.TempDir(), files: maps.Clone(edited), toggled: map[string]int{}}
			s.write()
			test.Root, test.Platform, test.Dir = filepath.Join(s.dir, "m"), build.Host(), t.TempDir()
			plain := test.Options
			plain.Dir = t.TempDir()
			targets := []build.Target{{Package: "./a", Options: test.Options}, {Package: "./b", Options: test.Options}}
			var compiler build.Compiler
			builds := countBuilds(t)
			check := func(edit string, wantBuilds int, targets ...build.Target) {
				t.Helper()
				s.write()
				builds()
				binaries, err := compiler.Managers(t.Context(), targets)
				if got := builds(); err != nil || got != wantBuilds {
					t.Fatalf("%s took %d go commands, want %d (%v)", edit, got, wantBuilds, err)
				}
				for i, got := range binaries {
					want := compile(t, plain, targets[i].Package)[0]
					gotBytes, _ := os.ReadFile(got.Path)
					wantBytes, _ := os.ReadFile(want.Path)
					if got.ID != want.ID || got.Diverted != want.Diverted || test.OnHost && !bytes.Equal(gotBytes, wantBytes) {
						t.Fatalf("after %s, %+v differs from go build's %+v:\n%q", edit, got, want, s.files)
					}
				}
			}
			rehearse := func() {
				t.Helper()
				if err := compiler.Rehearse(t.Context(), targets); err != nil {
					t.Fatal(err)
				}
			}

			rehearse()
			random := rand.New(rand.NewPCG(*seed, uint64(len(name))))
			for range test.usual * *rounds {
				first := random.IntN(2)
				check(s.editSomewhere(random), 0, targets[first:first+1+random.IntN(2-first)]...)
			}

			good := s.files["m-low/low.go"]
			s.files["m-low/low.go"] += "\nvar _ = absent"
			s.write()
			if _, err := compiler.Managers(t.Context(), targets); !errors.Is(err, build.ErrCompile) || !strings.Contains(err.Error(), "undefined: absent") {
				t.Errorf("a mistake gives %v", err)
			}
			s.files["m-low/low.go"] = good
			check("mending it", 0, targets...)
			s.files = maps.Clone(edited)
			check("undoing all", 0, targets[0])

			for _, kind := range test.unusual {
				rehearse()
				if s.toggled[kind]++; kind == "new file" {
					s.files["m/mid/new.go"] = "package mid\nfunc init() { println() }"
				}
				check(kind, 1, targets[0])
			}
		})
	}
}
