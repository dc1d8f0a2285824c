// Package fileset finds the files that patterns name, for a manager whose inputs no compiler lists.
package fileset

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Set is some files of a directory. It is not safe for concurrent use.
type Set struct {
	root               string
	named              []string
	included, excluded *patternmatcher.PatternMatcher
}

// New takes patterns from root, written as in .dockerignore. One that starts with ! leaves out all but the files that another names outright.
func New(root string, patterns ...string) (*Set, error) {
	s := &Set{root: root}
	var included, excluded []string
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		if filepath.IsAbs(pattern) {
			pattern = s.rel(pattern)
		}
		if pattern = path.Clean(pattern); pattern == "." {
			pattern = "**"
		}
		if excludes {
			excluded = append(excluded, pattern)
		} else {
			included = append(included, pattern)
		}
	}
	var includedErr, excludedErr error
	s.named = included
	s.included, includedErr = patternmatcher.New(included)
	s.excluded, excludedErr = patternmatcher.New(excluded)
	if err := errors.Join(includedErr, excludedErr); err != nil {
		return nil, failure.Hint(failure.Usage("one of %s is no pattern: %w", strings.Join(patterns, ", "), err), "write it as in .dockerignore, such as src/**/*.py")
	}
	return s, nil
}

func (s *Set) rel(file string) string {
	name, _ := filepath.Rel(s.root, file) // both are absolute
	return filepath.ToSlash(name)
}

// Tops returns the files and directories in or below which all of the set is. They need not exist.
func (s *Set) Tops() (tops []string) {
	for _, top := range s.named {
		for strings.ContainsAny(top, `*?[\`) {
			top = path.Dir(top)
		}
		tops = append(tops, filepath.Join(s.root, top))
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

// Contains reports whether a file is in the set, or would be if it existed.
func (s *Set) Contains(file string) bool {
	name := s.rel(file)
	if slices.Contains(s.named, name) {
		return true
	}
	reached := func(top string) bool {
		below, found := strings.CutPrefix(file, top+string(filepath.Separator))
		dirs := strings.Split(filepath.ToSlash(below), "/")
		return found && !slices.ContainsFunc(dirs[:len(dirs)-1], isByProduct)
	}
	return !IsScratch(path.Base(name)) && matches(s.included, name) && !matches(s.excluded, name) && slices.ContainsFunc(s.Tops(), reached)
}

// MayHaveIn is false of a directory that is left out as a whole, and of a path below a file.
func (s *Set) MayHaveIn(dir string) bool {
	above, err := os.Stat(filepath.Dir(dir))
	return err == nil && above.IsDir() && !matches(s.excluded, s.rel(dir))
}

func matches(patterns *patternmatcher.PatternMatcher, name string) bool {
	matched, err := patterns.MatchesOrParentMatches(name)
	return matched && err == nil
}

// isByProduct is true of the directories that tools fill, which count only where a pattern starts in them.
func isByProduct(dir string) bool {
	return strings.HasPrefix(dir, ".") || dir == "node_modules" || dir == "__pycache__"
}

// IsScratch recognises the files that editors and file managers keep beside the real ones.
func IsScratch(name string) bool {
	const vimProbe = "4913"
	for _, prefix := range []string{".#", "#", ".goutputstream-", ".DS_Store"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	for _, suffix := range []string{"~", ".swp", ".swo", ".swx", ".tmp", ".crswap", ".kate-swp", "___jb_tmp___", "___jb_old___"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return name == vimProbe
}

// List returns the regular files, in order. It follows links, and passes over what it may not read.
func (s *Set) List() (files []string) {
	var walk func(file string, above []fs.FileInfo)
	walk = func(file string, above []fs.FileInfo) {
		info, err := os.Stat(file)
		switch {
		case err != nil:
		case info.Mode().IsRegular() && s.Contains(file):
			files = append(files, file)
		case !info.IsDir(), slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		case len(above) == 0 || !isByProduct(filepath.Base(file)) && !matches(s.excluded, s.rel(file)):
			entries, _ := os.ReadDir(file)
			for _, entry := range entries {
				walk(filepath.Join(file, entry.Name()), append(above, info))
			}
		}
	}
	for _, top := range s.Tops() {
		walk(top, nil)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Digest changes whenever a file comes, goes or gets other content.
func (s *Set) Digest() string {
	hash := sha256.New()
	for _, name := range s.List() {
		// One that has just gone counts as gone.
		if file, err := os.Open(name); err == nil {
			size, _ := io.Copy(hash, file)
			_, _ = fmt.Fprintf(hash, "\x00%d %s\x00", size, s.rel(name))
			_ = file.Close()
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
