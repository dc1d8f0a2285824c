package protoapi

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Output is the generated files.
type Output struct {
	project Input
	// files are by slash-separated path from the module's directory.
	files map[string][]byte
}

// Names returns the slash-separated paths of the files, from the module's directory.
func (o *Output) Names() []string { return slices.Sorted(maps.Keys(o.files)) }

func (o *Output) read(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(o.project.Tree.Module.Dir, name))
}

// checkOwnership refuses to replace what a person or another tool wrote.
func (o *Output) checkOwnership() error {
	var taken []string
	for _, name := range o.Names() {
		if text, err := o.read(name); err == nil && protosource.StampedFor(text) == "" {
			taken = append(taken, name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return failure.Hint(err, "move what is in the way of %s", name)
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return failure.Hint(fmt.Errorf("ctrldev did not generate %s, and replaces only its own files", strings.Join(taken, ", ")),
		"delete that, and keep any other generator from writing it again")
}

// Write brings the files up to date in root, which is the module's directory or a copy of it, and removes
// those of earlier runs that nothing generates any more.
func (o *Output) Write(root string) error {
	for _, name := range o.Names() {
		target := filepath.Join(root, name)
		// Git may have changed the line ends.
		if old, err := os.ReadFile(target); err == nil && bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), o.files[name]) {
			continue
		}
		// WriteFile would make the directories private.
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := state.WriteFile(target, o.files[name], 0o644); err != nil {
			// Not wrapped, because its hint is about ctrldev's own directories.
			return failure.Hint(errors.New(err.Error()), "make %s writable", path.Dir(name))
		}
	}
	for _, name := range o.stale() {
		if err := os.Remove(filepath.Join(root, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (o *Output) stale() (names []string) {
	tree, crdDir := o.project.Tree, o.project.CRDDir
	for _, file := range protosource.GeneratedCode(tree) {
		names = append(names, tree.Rel(file.Path))
	}
	// Without the directory, nothing is stale in it.
	entries, _ := os.ReadDir(filepath.Join(tree.Module.Dir, crdDir))
	for _, entry := range entries {
		name := path.Join(crdDir, entry.Name())
		if text, err := o.read(name); err == nil && path.Ext(name) == ".yaml" && protosource.StampedFor(text) == path.Join(tree.Module.Path, crdDir) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return o.files[name] != nil })
}

// Warnings names the CRDs that the kustomization above their directory leaves out. That file is the user's to edit.
func (o *Output) Warnings() (warnings []string) {
	dir := path.Dir(o.project.CRDDir)
	kustomization := path.Join(dir, "kustomization.yaml")
	text, err := o.read(kustomization)
	if err != nil || path.Base(o.project.CRDDir) != "bases" {
		return nil
	}
	for _, name := range o.Names() {
		if path.Dir(name) == o.project.CRDDir && path.Ext(name) == ".yaml" && !bytes.Contains(text, []byte(path.Base(name))) {
			warnings = append(warnings, fmt.Sprintf("%s is not deployed until you add bases/%s to the resources in %s", name, path.Base(name), kustomization))
		}
	}
	return warnings
}
