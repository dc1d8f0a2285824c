package build_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
)

func TestDebugFlags(t *testing.T) {
	files := map[string]string{
		"go.work":     "go 1.22\nuse ./main\nuse ./used\nreplace example.com/second => ./second\n",
		"main/go.mod": "module example.com/main\ngo 1.22\nrequire example.com/first v1.0.0\nrequire example.com/second v1.0.0\nreplace example.com/first => ../first\n",
		"main/m.go":   `package main; import (_ "example.com/first/p"; _ "example.com/second/p"; _ "example.com/used/p"; _ "strings"); func main() {}`,
	}
	for _, name := range []string{"first", "second", "used"} {
		files[name+"/go.mod"], files[name+"/p/p.go"] = "module example.com/"+name+"\ngo 1.22\n", "package p"
	}
	root := filepath.Join(writeFiles(t, files), "main")
	t.Setenv("GOFLAGS", "")
	// With -n the go command says what it would compile.
	unoptimised := func(all bool) (packages []string) {
		args := append([]string{"build", "-n", "-a"}, build.DebugFlags(t.Context(), root, all)...)
		output, err := build.Go(t.Context(), root, build.Host(), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		for _, match := range regexp.MustCompile(`/compile .* -p (\S+) .* -N -l `).FindAllStringSubmatch(string(output), -1) {
			packages = append(packages, match[1])
		}
		return slices.Sorted(slices.Values(packages))
	}
	own := []string{"example.com/first/p", "example.com/second/p", "example.com/used/p", "main"}
	if got := unoptimised(false); !slices.Equal(got, own) {
		t.Errorf("unoptimised are %q, want %q", got, own)
	}
	if got := unoptimised(true); !slices.Contains(got, "strings") || !slices.Contains(got, "main") {
		t.Errorf("with all, unoptimised are only %q", got)
	}
}
