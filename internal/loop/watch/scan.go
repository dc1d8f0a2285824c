package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// scan is one pass over a scope. It watches each directory before it lists it, so nothing falls between.
type scan struct {
	scope  scope
	notify *fsnotify.Watcher
	dirs   map[string]bool // watched; true once listed
	files  map[string]bool
	// links lists, for the target of a symbolic link, the files that read as it does.
	links map[string][]string
	err   error
}

// newScan returns what it could watch even if it met a limit.
func newScan(s scope) (*scan, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, explainLimit(err)
	}
	pass := &scan{scope: s, notify: notify, dirs: map[string]bool{}, files: map[string]bool{}, links: map[string][]string{}}
	for _, roots := range []map[string]bool{s.trees, s.paths} {
		for path := range roots {
			pass.root(path)
		}
	}
	return pass, pass.err
}

func (s *scan) root(path string) {
	if !isDir(path) {
		s.files[path] = true
		s.approach(path)
		s.follow(path)
	}
	// It may have been created before its parent was watched.
	if isDir(path) {
		s.list(path)
	}
}

// approach watches the nearest ancestor of path that exists.
func (s *scan) approach(path string) {
	parent := filepath.Dir(path)
	if !isDir(parent) && parent != path {
		s.approach(parent)
	}
	if isDir(parent) {
		s.watch(parent)
	}
}

func (s *scan) watch(dir string) {
	if _, watched := s.dirs[dir]; watched {
		return
	}
	s.dirs[dir] = false
	err := s.notify.Add(dir)
	if err != nil && s.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		s.err = explainLimit(fmt.Errorf("%s: %w", dir, err))
	}
}

func (s *scan) list(dir string) {
	if s.dirs[dir] {
		return
	}
	s.watch(dir)
	s.dirs[dir] = true
	// A directory that is gone or unreadable holds nothing that a build could read.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() && s.scope.inTree(path) {
			s.list(path)
		} else if !entry.IsDir() && s.scope.hasFile(path) {
			s.files[path] = true
			if entry.Type()&fs.ModeSymlink != 0 {
				s.follow(path)
			}
		}
	}
}

// follow watches the file that path links to, whose edits leave no event in the link's directory.
func (s *scan) follow(path string) {
	if target, err := os.Readlink(path); err == nil && !isDir(path) {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		s.links[target] = append(s.links[target], path)
		s.approach(target)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func explainLimit(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return failure.Hint(errors.New("cannot watch for edits: this user's inotify watches are used up"),
			"sudo sysctl fs.inotify.max_user_watches=524288")
	case errors.Is(err, syscall.EMFILE) && runtime.GOOS == "linux":
		return failure.Hint(errors.New("cannot watch for edits: this user's inotify instances are used up"),
			"sudo sysctl fs.inotify.max_user_instances=512")
	case errors.Is(err, syscall.EMFILE):
		return failure.Hint(errors.New("cannot watch for edits: too many open files"), "raise the limit with `ulimit -n`")
	}
	return fmt.Errorf("cannot watch for edits: %w", err)
}
