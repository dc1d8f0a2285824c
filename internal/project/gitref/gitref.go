// Package gitref writes out the files of a git commit, and leaves its repository and working tree as they are.
package gitref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Commit is one of the repository that holds a project.
type Commit struct {
	ID string
	// top is that of the working tree, and prefix the way from there to the project.
	top, prefix string
}

// Resolve finds ref in the repository around dir.
func Resolve(ctx context.Context, dir, ref string) (*Commit, error) {
	top, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, failure.Hint(errors.New("git is not on PATH"), "install git")
	} else if err != nil {
		return nil, failure.Hint(fmt.Errorf("%s is not in a git repository that can be read: %w", dir, err), "run this in a clone that has %q", ref)
	}
	c := &Commit{top: top}
	if c.prefix, err = git(ctx, dir, "rev-parse", "--show-prefix"); err != nil {
		return nil, err
	}
	if c.ID, err = git(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}"); err != nil {
		return nil, cmp.Or(ctx.Err(), failure.Hint(failure.Usage("the repository has no commit %q", ref),
			"name a tag, a branch or a commit; a shallow clone, as in CI, may first need `git fetch --tags`"))
	}
	if _, err := git(ctx, top, "cat-file", "-e", c.ID+":"+c.prefix); err != nil {
		return nil, cmp.Or(ctx.Err(), failure.Hint(failure.Usage("%q has no directory %s", ref, c.prefix), "name a commit that has the project in the same place"))
	}
	return c, nil
}

// Export makes a checkout of the whole repository in a new directory below parent, and returns the project's place in it.
func (c *Commit) Export(ctx context.Context, parent string) (string, error) {
	dir := filepath.Join(parent, filepath.Base(c.top))
	if err := export(ctx, c.top, c.ID, dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(filepath.Join(dir, c.prefix))
}

func export(ctx context.Context, top, id, dir string) error {
	if err := state.MkdirAll(dir); err != nil {
		return err
	}
	if err := borrowHistory(ctx, top, id, dir); err != nil {
		return err
	}
	// Only the original has the settings for a partial clone and for filters such as LFS.
	checkOut := command(ctx, top, "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "submodule.recurse=false",
		"--work-tree="+dir, "read-tree", "--reset", "-u", id)
	checkOut.Env = append(checkOut.Env, "GIT_INDEX_FILE="+filepath.Join(dir, ".git", "index"))
	if err := proc.Run(checkOut); err != nil {
		return err
	}
	entries, err := git(ctx, top, "ls-tree", "-r", "-z", id)
	for entry := range strings.SplitSeq(entries, "\x00") {
		header, path, _ := strings.Cut(entry, "\t")
		commit, isSubmodule := strings.CutPrefix(header, "160000 commit ")
		if !isSubmodule {
			continue
		}
		// One that the user has not checked out is not needed now, and is taken not to have been then.
		if _, err := os.Stat(filepath.Join(top, path, ".git")); err != nil {
			continue
		}
		if err := export(ctx, filepath.Join(top, path), commit, filepath.Join(dir, path)); err != nil {
			return failure.Hint(fmt.Errorf("the submodule %s: %w", path, err), "fetch its commit %s", commit)
		}
	}
	return err
}

// borrowHistory makes dir a repository that reads the original's objects and has its tags, for builds that ask git for their version.
func borrowHistory(ctx context.Context, top, id, dir string) error {
	facts, err := git(ctx, top, "rev-parse", "--show-object-format", "--git-path", "objects", "--git-path", "shallow")
	if err != nil {
		return err
	}
	lines := strings.Split(facts, "\n")
	if len(lines) != 3 {
		return fmt.Errorf("git describes the repository in %s as %q", top, facts)
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(top, path)
	}
	if _, err := git(ctx, dir, "init", "--quiet", "--template=", "--object-format="+lines[0]); err != nil {
		return err
	}
	own := filepath.Join(dir, ".git")
	if err := state.WriteFile(filepath.Join(own, "objects", "info", "alternates"), []byte(absolute(lines[1])+"\n"), 0o600); err != nil {
		return err
	}
	if shallow, err := os.ReadFile(absolute(lines[2])); err == nil {
		if err := state.WriteFile(filepath.Join(own, "shallow"), shallow, 0o600); err != nil {
			return err
		}
	}
	tags, err := git(ctx, top, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
	if err != nil {
		return err
	}
	update := command(ctx, dir, "--git-dir="+own, "update-ref", "--no-deref", "--stdin")
	update.Stdin = strings.NewReader(strings.TrimSpace("update HEAD "+id+"\n"+tags) + "\n")
	return proc.Run(update)
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	output, err := proc.Output(command(ctx, dir, args...))
	return strings.TrimSuffix(string(output), "\n"), err
}

// command runs no hook, and drops the variables by which one that calls ctrldev would lead it to the user's repository.
func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := proc.Command(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}, name)
	})
	return cmd
}
