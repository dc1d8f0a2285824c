package gosource

import (
	"go/ast"
	"go/build/constraint"
	"math/bits"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// maxTags bounds the search for tags that satisfy a constraint.
const maxTags = 8

var (
	systems       = strings.Fields("aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos")
	architectures = strings.Fields("386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm")
)

// buildConstraint is what must all hold for a file to be compiled.
type buildConstraint []constraint.Expr

func constraintOf(path string, header *ast.File) buildConstraint {
	var current, legacy buildConstraint
	for _, group := range header.Comments {
		for _, comment := range group.List {
			expr, err := constraint.Parse(comment.Text)
			switch {
			case err != nil || comment.Pos() > header.Package:
			case constraint.IsGoBuild(comment.Text):
				current = append(current, expr)
			default:
				legacy = append(legacy, expr)
			}
		}
	}
	if current == nil {
		current = legacy
	}
	words := strings.Split(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".go"), "_test"), "_")[1:]
	for _, names := range [][]string{architectures, systems} {
		if last := len(words) - 1; last >= 0 && slices.Contains(names, words[last]) {
			current, words = append(current, &constraint.TagExpr{Tag: words[last]}), words[:last]
		}
	}
	return current
}

// Builds reports whether the file is compiled with the given tags, here or for a Linux pod.
func (f *File) Builds(tags []string) bool {
	return slices.ContainsFunc([]string{runtime.GOOS, "linux"}, func(system string) bool {
		holds := func(tag string) bool {
			return tag == system || tag == runtime.GOARCH || tag == "unix" || tag == "gc" || strings.HasPrefix(tag, "go1.") || slices.Contains(tags, tag)
		}
		return !slices.ContainsFunc(f.constraint, func(expr constraint.Expr) bool { return !expr.Eval(holds) })
	})
}

// MissingTags returns the fewest tags to add to have for the file to be compiled. ok is false if
// none will do: the file is for another system, or marked to be ignored.
func (f *File) MissingTags(have []string) (missing []string, ok bool) {
	var candidates []string
	for _, expr := range f.constraint {
		// Eval visits every tag, whatever the answers.
		expr.Eval(func(tag string) bool {
			if !isReserved(tag) && !slices.Contains(candidates, tag) && len(candidates) < maxTags {
				candidates = append(candidates, tag)
			}
			return false
		})
	}
	for subset := range uint(1) << len(candidates) {
		if ok && bits.OnesCount(subset) >= len(missing) {
			continue
		}
		var tags []string
		for i, tag := range candidates {
			if subset&(1<<i) != 0 {
				tags = append(tags, tag)
			}
		}
		if f.Builds(slices.Concat(have, tags)) {
			missing, ok = tags, true
		}
	}
	return missing, ok
}

func isReserved(tag string) bool {
	return slices.Contains(systems, tag) || slices.Contains(architectures, tag) ||
		slices.Contains([]string{"ignore", "tools", "cgo", "gccgo", "race"}, tag)
}
