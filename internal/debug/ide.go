package debug

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// ConfigurationName is what both IDEs list the attach configuration as.
const ConfigurationName = "Attach to ctrldev"

// IDEOptions say what the attach configurations hold.
type IDEOptions struct {
	Port int
	// Manager is the one that is debugged, unless that is the main one. Each has a configuration of its own.
	Manager string
	// UpdateTracked allows changing a file that git tracks.
	UpdateTracked bool
}

func (o IDEOptions) name() string { return strings.TrimSpace(ConfigurationName + " " + o.Manager) }

// IDEResult says what became of the configurations.
type IDEResult struct {
	// Written lists the files that were created or changed, relative to the root.
	Written []string
	// Notes explain, for each file that was left out of date, what the user can do.
	Notes []string
}

// ideFile is one IDE's configuration file.
type ideFile struct {
	name string
	// update returns the file with the configuration in it. current is empty for a new file.
	update func(current []byte) ([]byte, error)
	// byHand says how to make the same change.
	byHand string
}

// WriteIDEConfigs puts an attach configuration for VS Code and one for GoLand in the project, and hides
// new files from git. A file that it may not or cannot change gives a note, as debugging works without it.
func WriteIDEConfigs(ctx context.Context, root string, opts IDEOptions) (IDEResult, error) {
	var result IDEResult
	for _, file := range []ideFile{vscodeFile(opts, linkedRoot(root)), golandFile(opts)} {
		written, err := file.write(ctx, root, opts.UpdateTracked)
		if ctx.Err() != nil {
			return result, ctx.Err()
		} else if err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("%s was left as it is: %v. %s", file.name, err, file.byHand))
		} else if written {
			result.Written = append(result.Written, file.name)
		}
	}
	return result, nil
}

// linkedRoot returns the root as the compiler sees it, if the user came there through a link, as their editor then did.
func linkedRoot(root string) string {
	// This is the shell's PWD, if that is right.
	typed, _ := os.Getwd()
	resolved, _ := filepath.EvalSymlinks(typed)
	if realRoot, err := filepath.EvalSymlinks(root); err == nil && typed != resolved && strings.HasPrefix(resolved+"/", realRoot+"/") {
		return realRoot
	}
	return ""
}

func (f ideFile) write(ctx context.Context, root string, updateTracked bool) (written bool, err error) {
	path := filepath.Join(root, f.name)
	current, err := gosource.ReadRegular(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return false, err
	}
	updated, err := f.update(current)
	if err != nil || bytes.Equal(updated, current) {
		return false, err
	}

	mode := fs.FileMode(0o644)
	// A link stays a link, and it is its target that git may track.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	tracked := tracks(ctx, root, f.name) || !isNew && tracks(ctx, filepath.Dir(path), filepath.Base(path))
	if tracked && !updateTracked {
		return false, errors.New("git tracks it, so only --update-ide changes it")
	}
	if isNew && !tracked {
		if err := hideFromGit(ctx, root, f.name); err != nil {
			return false, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	return true, state.WriteFile(path, updated, mode)
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := proc.Command(ctx, "git", args...)
	cmd.Dir = dir
	output, err := proc.Output(cmd)
	return strings.TrimSuffix(string(output), "\n"), err
}

func tracks(ctx context.Context, dir, name string) bool {
	listed, err := git(ctx, dir, "--literal-pathspecs", "ls-files", "--", name)
	return err == nil && listed != ""
}

// hideFromGit adds a file to the repository's private ignore list. Outside a repository there is nothing to do.
func hideFromGit(ctx context.Context, root, name string) error {
	output, _ := git(ctx, root, "rev-parse", "--git-path", "info/exclude", "--show-prefix")
	exclude, prefix, inRepository := strings.Cut(output, "\n")
	if !inRepository {
		return nil
	}
	if !filepath.IsAbs(exclude) {
		// Git counts from the real directory, and the root may be a link to it.
		dir, err := filepath.EvalSymlinks(root)
		if err != nil {
			return err
		}
		exclude = filepath.Join(dir, exclude)
	}
	pattern := "/" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(prefix) + name
	current, err := os.ReadFile(exclude)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(strings.Split(string(current), "\n"), pattern) {
		return nil
	}
	if len(current) > 0 && !bytes.HasSuffix(current, []byte("\n")) {
		current = append(current, '\n')
	}
	return state.WriteFile(exclude, append(current, pattern+"\n"...), 0o644)
}
