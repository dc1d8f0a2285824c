package envtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Entry is one version in the store.
type Entry struct {
	Version  string    `json:"version"`
	Dir      string    `json:"dir"`
	Programs []Program `json:"programs"`
	Bytes    int64     `json:"bytes"`
}

// Serves says in words what the entry's programs are enough for.
func (e Entry) Serves() string {
	has := func(p Program) bool { return slices.Contains(e.Programs, p) }
	switch {
	case !has(Etcd) || !has(APIServer):
		return "nothing (incomplete)"
	case has(ControllerManager) && has(Scheduler):
		return "tests, local cluster"
	}
	return "tests"
}

// List returns the stored versions for this machine that selector matches, the newest first.
func (s *Store) List(ctx context.Context, selector string) ([]Entry, error) {
	spec, err := parseSelector(selector)
	if err != nil {
		return nil, err
	}
	roots, err := s.roots()
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, root := range roots {
		releases, err := root.releases(ctx, spec)
		if err != nil {
			return entries, err
		}
		for _, release := range releases {
			entries = append(entries, root.entry(release))
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return semver.Compare("v"+b.Version, "v"+a.Version) })
	return entries, nil
}

func (r root) entry(release versions.Concrete) Entry {
	assets := r.assets(release)
	entry := Entry{Version: assets.Version, Dir: assets.Dir}
	entry.Programs = slices.DeleteFunc(AllPrograms(), func(p Program) bool { return !assets.has(p) })
	var counted []os.FileInfo
	for _, program := range entry.Programs {
		info, err := os.Lstat(assets.Path(program))
		if err == nil && !slices.ContainsFunc(counted, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			counted = append(counted, info)
			entry.Bytes += info.Size()
		}
	}
	return entry
}

// Remove deletes entries, and whatever an interrupted installation left.
func (s *Store) Remove(ctx context.Context, entries []Entry) error {
	roots, err := s.roots()
	if err != nil {
		return err
	}
	for _, root := range roots {
		within := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return filepath.Dir(filepath.Dir(e.Dir)) != string(root) })
		if err := s.removeFrom(ctx, root, within); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) removeFrom(ctx context.Context, root root, entries []Entry) error {
	unlock, err := s.lock(ctx, root)
	if err != nil {
		return err
	}
	defer unlock()
	if err := state.MkdirAll(root.scratch()); err != nil {
		return err
	}
	for _, entry := range entries {
		// The directory may be read-only. It leaves in one step, so that nobody finds half a version.
		doomed := root.scratch(filepath.Base(entry.Dir))
		if err := errors.Join(os.Chmod(entry.Dir, 0o755), os.Rename(entry.Dir, doomed)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return state.Unwritable(err)
		}
	}
	return state.Unwritable(os.RemoveAll(root.scratch()))
}
