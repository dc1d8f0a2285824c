package generate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Check runs every generator in a copy of the project, and returns the project's files that
// would change. It writes nothing to the project.
func (g *Generator) Check(ctx context.Context) (outdated []string, err error) {
	job, unlock, err := g.lockedJob(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if !job.generators.Exist() {
		return nil, errNoGenerators()
	}
	step := g.ui.Step("Generating in a copy")
	defer step.Close()

	// One fixed place: the next check sweeps up after one that was killed, and Go's cache knows the paths.
	scratch := filepath.Join(g.dir, "copy")
	if err := errors.Join(os.RemoveAll(scratch), state.MkdirAll(scratch)); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return nil, err
	}
	original, top := job.extent()
	repository := filepath.Join(scratch, filepath.Base(top))
	twin := mirror{from: original, to: filepath.Join(repository, strings.TrimPrefix(original, top)), skip: []string{g.home.Cache, g.home.State, scratch}}
	if err := state.MkdirAll(filepath.Dir(twin.to)); err != nil {
		return nil, err
	}
	if err := twin.create(ctx); err != nil {
		return nil, err
	}
	if err := markRepository(repository); err != nil {
		return nil, err
	}
	root := twin.to + strings.TrimPrefix(g.project.Root, original)

	tasks, err := plan(ctx, root, job.generators)
	if err != nil {
		return nil, err
	}
	tool, err := g.tool(ctx, job.generators, step.Update)
	if err != nil {
		return nil, err
	}
	before := takeSnapshot([]string{twin.to}, true)
	for _, next := range batches(tasks) {
		step.Update("%s", next)
		if next[0].Proto {
			_, err = job.runProto(ctx, root, step.Update)
		} else {
			err = job.runBatch(ctx, root, tool, next, before)
		}
		if err != nil {
			return nil, errors.Join(ctx.Err(), err)
		}
	}
	copies := map[string]string{}
	for _, path := range takeSnapshot([]string{twin.to}, true).changedSince(before) {
		file := original + strings.TrimPrefix(path, twin.to)
		outdated, copies[file] = append(outdated, file), path
	}
	g.showDifferences(copies)
	job.warnOfComplaints(outdated)
	return outdated, nil
}

// markRepository makes dir an empty repository, so that a recipe that asks git for the top is not led out
// of the copy. `git init` would not do: git may be missing, and in a commit hook GIT_DIR names the user's repository.
func markRepository(dir string) error {
	git := filepath.Join(dir, ".git")
	return errors.Join(
		state.MkdirAll(filepath.Join(git, "objects")),
		state.MkdirAll(filepath.Join(git, "refs")),
		os.WriteFile(filepath.Join(git, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
	)
}

// extent returns the directory that holds all that the generators may touch: the module, those
// beside it that it uses, and its repository if the Makefile reaches up into that.
// top is the repository's directory, or the module's if it is in none.
func (j *job) extent() (root, top string) {
	root, top = j.project.Root, j.project.Root
	for dir := root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			top = dir
			break
		}
	}
	reachesUp := func(text string) bool {
		return strings.Contains(text, "../") || strings.Contains(text, "/..\n") || strings.Contains(text, "rev-parse --show-")
	}
	if slices.ContainsFunc(j.generators.Commands, reachesUp) || slices.ContainsFunc(j.generators.Files, func(name string) bool {
		data, _ := os.ReadFile(filepath.Join(root, name))
		return reachesUp(strings.ReplaceAll(string(data), "...", ""))
	}) {
		root = top
	}
	for _, dir := range j.inputs.tree.Module.LocalDependencies() {
		for isWithin(dir, top) && !isWithin(dir, root) {
			root = filepath.Dir(root)
		}
	}
	return root, top
}

func isWithin(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// mirror is a copy of a directory.
type mirror struct {
	from, to string
	skip     []string
}

func (m mirror) create(ctx context.Context) error {
	return filepath.WalkDir(m.from, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) {
			return nil
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		target := m.to + strings.TrimPrefix(path, m.from)
		switch name := entry.Name(); {
		case entry.IsDir() && (name == ".git" || name == "node_modules" || slices.Contains(m.skip, path)):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(target, 0o700)
		case entry.Type()&fs.ModeSymlink != 0:
			return m.copyLink(ctx, path, target)
		case entry.Type().IsRegular() && name != ".git":
			return copyFile(path, target)
		}
		return nil
	})
}

// copyLink keeps a link from leading back into the original, where a generator would write through it.
func (m mirror) copyLink(ctx context.Context, path, target string) error {
	destination, err := filepath.EvalSymlinks(path)
	if err != nil {
		// It leads nowhere, so nothing needs it.
		return nil
	}
	if isWithin(destination, m.from) {
		return os.Symlink(m.to+strings.TrimPrefix(destination, m.from), target)
	}
	if info, err := os.Stat(destination); err == nil && info.Mode().IsRegular() {
		return copyFile(destination, target)
	}
	if isWithin(m.from, destination) || slices.Contains(m.skip, destination) {
		return nil
	}
	return mirror{from: destination, to: target, skip: append(slices.Clone(m.skip), m.from)}.create(ctx)
}

func copyFile(path, target string) error {
	info, statErr := os.Stat(path)
	content, err := os.ReadFile(path)
	if err = errors.Join(statErr, err); errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(target, content, info.Mode().Perm()|0o600)
}
