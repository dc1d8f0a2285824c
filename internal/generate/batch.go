package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// batch is tasks that one process runs. Loading packages is most of controller-gen's work, and its generators can share that.
type batch []*task

// batches groups tasks, keeping their order otherwise.
func batches(tasks []*task) (all []batch) {
	for _, next := range tasks {
		if last := len(all) - 1; last >= 0 && all[last].admits(next) {
			all[last] = append(all[last], next)
		} else {
			all = append(all, batch{next})
		}
	}
	return all
}

func (b batch) admits(next *task) bool {
	return !slices.ContainsFunc(b, func(member *task) bool {
		return member.Generator == "" || next.Generator == "" || member.Generator == next.Generator ||
			!slices.Equal(member.Shared, next.Shared) || !slices.Equal(member.Paths, next.Paths)
	})
}

func (b batch) writesCode() bool { return slices.ContainsFunc(b, func(t *task) bool { return t.Code }) }

func (b batch) String() string {
	switch command := b[0].Command; {
	case b[0].Proto:
		return "protobuf APIs"
	case command == nil:
		words := []string{controllerGen}
		for _, member := range b {
			words = append(words, member.Generator)
		}
		return strings.Join(words, " ")
	case command[0] == "make":
		return "make " + command[2]
	default:
		return command[2]
	}
}

// command returns nil if there is nothing to generate from.
func (b batch) command(in *inputs) []string {
	if b[0].Command != nil {
		return b[0].Command
	}
	paths, narrowed := b.narrowPaths(in)
	if !narrowed {
		paths = b[0].Paths
	} else if len(paths) == 0 {
		return nil
	}
	command := []string{controllerGen}
	for _, member := range b {
		command = append(command, member.Args...)
	}
	return slices.Concat(command, b[0].Shared, paths)
}

// narrowPaths replaces patterns such as ./... with the packages in them that have markers. That
// spares loading the rest, and keeps controller-gen out of unrelated modules below the root.
func (b batch) narrowPaths(in *inputs) (paths []string, ok bool) {
	var patterns []string
	for _, arg := range b[0].Paths {
		patterns = append(patterns, strings.FieldsFunc(strings.TrimPrefix(arg, "paths="), func(r rune) bool { return strings.ContainsRune(`{},;" `, r) })...)
	}
	unknown := func(pattern string) bool { return !in.covers(pattern) }
	hasFlag := slices.ContainsFunc(b[0].Shared, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if len(patterns) == 0 || hasFlag || slices.ContainsFunc(patterns, unknown) {
		return nil, false
	}
	for _, member := range b {
		aspect, known := aspectOf[member.Generator]
		if !known {
			return nil, false
		}
		for _, pkg := range in.marked[aspect] {
			arg := "paths=" + strconv.Quote(in.name(pkg))
			if !slices.Contains(paths, arg) && in.matches(pkg, patterns...) {
				paths = append(paths, arg)
			}
		}
	}
	return paths, true
}

// covers reports whether a pattern names directories whose packages have been read.
func (in *inputs) covers(pattern string) bool {
	return (pattern == "." || strings.HasPrefix(pattern, "./")) &&
		slices.ContainsFunc(in.tree.Packages, func(pkg *gosource.Package) bool { return in.matches(pkg, pattern) })
}

// name prefers import paths: controller-gen loads those together, and directories one at a time.
func (in *inputs) name(pkg *gosource.Package) string {
	if pkg.Module == in.tree.Module {
		return pkg.ImportPath
	}
	return in.tree.Pattern(pkg)
}

func (in *inputs) matches(pkg *gosource.Package, patterns ...string) bool {
	return gosource.MatchesAny(patterns, in.tree.Module.Dir, pkg.ImportPath, pkg.Dir)
}
