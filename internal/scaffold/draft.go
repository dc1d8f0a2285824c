package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	mainFile = "cmd/main.go"
	e2eFile  = "test/e2e/e2e_test.go"
	// draftDir is inside the project because kubebuilder tidies imports, which takes the real
	// module. Go and the generators skip a name that starts with a dot.
	draftDir = ".ctrldev-draft"
)

// kubebuilderInputs are the files and directories that kubebuilder reads or edits.
var kubebuilderInputs = []string{
	recordFile, "Dockerfile", "api", "cmd", "config", "internal/controller", "internal/webhook",
	"hack/boilerplate.go.txt", e2eFile, ".github/workflows/test-chart.yml",
}

// Changes are the files that a command wrote, by their paths in the project.
type Changes struct {
	Created []string `json:"created"`
	Changed []string `json:"changed"`
}

// draft is a change to a project that has not been written yet. kubebuilder works on a copy, so a
// refusal leaves the project as it was, and a running `dev` meets only the finished files.
type draft struct {
	root          string
	before, after map[string][]byte
}

func newDraft(root string) (*draft, error) {
	texts, err := readFiles(root, kubebuilderInputs...)
	if err != nil {
		return nil, err
	}
	// Without them kubebuilder succeeds, and the manager never runs the new code.
	for _, name := range []string{"imports", "scheme", "builder"} {
		if marker := "+kubebuilder:scaffold:" + name; !bytes.Contains(texts[mainFile], []byte(marker)) {
			return nil, failure.Hint(fmt.Errorf("%s lacks the comment // %s", mainFile, marker), "add it where that part of the new code should go")
		}
	}
	return &draft{root: root, before: texts, after: maps.Clone(texts)}, nil
}

func readFiles(root string, paths ...string) (map[string][]byte, error) {
	texts, files := map[string][]byte{}, os.DirFS(root)
	for _, top := range paths {
		err := fs.WalkDir(files, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				texts[name], err = fs.ReadFile(files, name)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// runKubebuilder adds what kubebuilder writes to the draft, and returns its warnings.
func (d *draft) runKubebuilder(ctx context.Context, what string, resource Resource, flags ...string) (warnings []string, err error) {
	dir := filepath.Join(d.root, draftDir)
	// A command that was killed may have left one.
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if d.after[e2eFile] == nil {
		// kubebuilder fails without it, though it has nothing to add to it.
		d.after[e2eFile] = []byte("package e2e\n")
		defer d.undoFile(e2eFile)
	}
	for name, text := range d.after {
		if err := create(filepath.Join(dir, name), partBraces(name, text), new([]string)); err != nil {
			return nil, err
		}
	}

	args := []string{"create", what, "--group=" + resource.Group, "--version=" + resource.Version, "--kind=" + resource.Kind}
	cmd := proc.Tool(ctx, "kubebuilder", append(args, flags...)...)
	cmd.Dir = dir
	output, err := proc.Output(cmd)
	if err != nil {
		return nil, failure.Hint(err, "nothing was written; PROJECT lists what the project has")
	}
	for line := range bytes.Lines(output) {
		var entry struct{ Msg string }
		if json.Unmarshal(line, &entry) == nil {
			warnings = append(warnings, strings.TrimSpace(entry.Msg))
		}
	}
	written, err := readFiles(dir, ".")
	if err != nil {
		return nil, err
	}
	for name, text := range written {
		written[name] = joinBraces(name, text, d.after[name])
	}
	d.after = written
	return warnings, nil
}

func (d *draft) existed(name string) bool {
	_, found := d.before[name]
	return found
}

// had reports whether a file held text before the draft.
func (d *draft) had(name, text string) bool { return bytes.Contains(d.before[name], []byte(text)) }

func (d *draft) touched(name string) bool {
	return !d.existed(name) || !bytes.Equal(d.before[name], d.after[name])
}

// undo takes back the changes to the files that match.
func (d *draft) undo(matches func(name string) bool) {
	for name := range d.after {
		switch {
		case !matches(name):
		case d.existed(name):
			d.after[name] = d.before[name]
		default:
			delete(d.after, name)
		}
	}
}

func (d *draft) undoFile(name string) { d.undo(func(other string) bool { return other == name }) }

// write puts the draft into the project, or nothing if it cannot finish.
func (d *draft) write(ctx context.Context) (Changes, error) {
	changes := Changes{Created: []string{}, Changed: []string{}}
	var files []file
	for _, name := range slices.Sorted(maps.Keys(d.after)) {
		switch {
		case !d.existed(name):
			changes.Created, files = append(changes.Created, name), append(files, file{name, d.after[name]})
		case d.touched(name):
			changes.Changed = append(changes.Changed, name)
			if now, err := os.ReadFile(filepath.Join(d.root, name)); err != nil || !bytes.Equal(now, d.before[name]) {
				return Changes{}, failure.Hint(cmp.Or(err, fmt.Errorf("%s was edited meanwhile", name)), "nothing was written; try again")
			}
		}
	}
	// New files go first, since the edits refer to them.
	remove, err := createAll(ctx, d.root, files)
	if err != nil {
		return Changes{}, err
	}
	for i, name := range changes.Changed {
		if err := os.WriteFile(filepath.Join(d.root, name), d.after[name], 0o666); err != nil {
			for _, name := range changes.Changed[:i+1] {
				_ = os.WriteFile(filepath.Join(d.root, name), d.before[name], 0o666)
			}
			remove()
			return Changes{}, err
		}
	}
	return changes, nil
}
