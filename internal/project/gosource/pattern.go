package gosource

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// MatchesAny reports whether a package is named by one of the go command's patterns, given in the directory base.
func MatchesAny(patterns []string, base, importPath, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		name := importPath
		switch {
		case filepath.IsAbs(pattern):
			name = dir
		case pattern == "." || pattern == ".." || strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../"):
			pattern, name = filepath.Join(base, pattern), dir
		}
		expression := strings.ReplaceAll(regexp.QuoteMeta(path.Clean(pattern)), `\.\.\.`, `.*`)
		if parent, ok := strings.CutSuffix(expression, `/.*`); ok {
			expression = parent + `(/.*)?`
		}
		matched, _ := regexp.MatchString("^"+expression+"$", name)
		return matched
	})
}
