package host

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/state"
)

// dataLink is the kubelet's name for the link whose replacement updates a volume. Programs watch for it.
const dataLink = "..data"

// writeVolume lays files out in dir as the kubelet does, so that a reader sees all the old ones or all the new:
// each name links into dataLink, which links to a directory that is never changed.
func writeVolume(dir string, files contents) error {
	if err := state.MkdirAll(dir); err != nil {
		return err
	}
	fresh, err := os.MkdirTemp(dir, time.Now().UTC().Format("..2006_01_02_15_04_05."))
	if err != nil {
		return err
	}
	link, staged := filepath.Join(dir, dataLink), filepath.Join(dir, dataLink+"_tmp")
	old, _ := os.Readlink(link) // there is none the first time
	if err = errors.Join(writeFiles(fresh, files), os.RemoveAll(staged), os.Symlink(filepath.Base(fresh), staged)); err == nil {
		err = os.Rename(staged, link)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(fresh))
	}
	if err := linkNames(dir, files); err != nil || old == "" {
		return err
	}
	return os.RemoveAll(filepath.Join(dir, old))
}

// linkNames leaves alone whatever else is in dir, such as another mount.
func linkNames(dir string, files contents) error {
	// Backwards, so that tls.key is there for a manager that waits for tls.crt.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
		if err := os.Symlink(filepath.Join(dataLink, top), filepath.Join(dir, top)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if target, _ := os.Readlink(path); target == filepath.Join(dataLink, entry.Name()) {
			if _, gone := os.Stat(path); gone != nil {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	return err
}

// writeFiles writes plain files. The one named "/" is root itself.
func writeFiles(root string, files contents) error {
	if _, single := files["/"]; !single {
		if err := state.MkdirAll(root); err != nil {
			return err
		}
	}
	for name, file := range files {
		if err := state.WriteFile(filepath.Join(root, name), []byte(file.data), file.mode); err != nil {
			return err
		}
	}
	return nil
}

// linkDirectory makes path lead to target, which it creates.
func linkDirectory(path, target string) error {
	if err := errors.Join(state.MkdirAll(target), state.MkdirAll(filepath.Dir(path))); err != nil {
		return err
	}
	if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// intact reports whether root still holds the files.
func intact(root string, files contents) bool {
	for name, file := range files {
		if data, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(data) != file.data {
			return false
		}
	}
	return true
}
