package sdk

import (
	"archive/tar"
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

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Operator says which of a project's files its image has.
type Operator struct {
	Runtime
	Root string
	// Dir is where the image has the watches file.
	Dir    string
	Copies []Copy
}

// Elsewhere begins the To of a Copy that the image has outside Dir, and is followed by its path there.
const Elsewhere = "_image"

// Copy is a file or a directory, by its paths from the Operator's Root and Dir.
type Copy struct{ From, To string }

// Files are an operator's, as they were at one moment. An operator that runs from them is not disturbed by a save.
type Files struct {
	operator Operator
	byName   map[string]file
}

type file struct {
	// source is its path from the project's root.
	source  string
	mode    fs.FileMode
	content []byte
}

// Read takes the files as they are now.
func (o Operator) Read() (Files, error) {
	files := Files{o, map[string]file{}}
	for _, c := range o.Copies {
		from := filepath.Join(o.Root, c.From)
		set, err := fileset.New(from, ".")
		if err != nil {
			return files, err
		}
		sources := set.List()
		if info, err := os.Stat(from); err == nil && info.Mode().IsRegular() {
			sources = []string{from}
		}
		for _, source := range sources {
			below := filepath.ToSlash(strings.TrimPrefix(source, from))
			if err := files.add(path.Join(c.To, below), path.Join(c.From, below)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return files, err
			}
		}
	}
	if _, found := files.byName[WatchesFile]; !found {
		return files, failure.Hint(fmt.Errorf("the operator has no %s", WatchesFile), "put it in %s", o.Root)
	}
	return files, nil
}

func (f Files) add(name, source string) error {
	at := filepath.Join(f.operator.Root, source)
	info, err := os.Stat(at)
	if err != nil {
		return err
	}
	read := os.ReadFile
	if name == WatchesFile {
		read = manifest.ReadText
	}
	added := file{source: source, mode: 0o644}
	if info.Mode()&0o100 != 0 {
		added.mode = 0o755
	}
	if added.content, err = read(at); err == nil {
		f.byName[name] = added
	}
	return err
}

func (f Files) names() []string { return slices.Sorted(maps.Keys(f.byName)) }

// has is true of a file, and of a directory that holds one.
func (f Files) has(name string) bool {
	name = path.Clean(name)
	for known := range f.byName {
		if known == name || name == "." || strings.HasPrefix(known, name+"/") {
			return true
		}
	}
	return false
}

func (f Files) digest() string {
	var parts []string
	for _, name := range f.names() {
		parts = append(parts, name, f.byName[name].mode.String(), string(f.byName[name].content))
	}
	return state.Digest(parts...)
}

// inImage returns the name among the files of an absolute path in the image.
func (f Files) inImage(at string) (name string, found bool) {
	for _, dir := range []string{f.operator.Dir, f.operator.Home()} {
		if name, found := strings.CutPrefix(path.Clean(at), strings.TrimSuffix(dir, "/")+"/"); found {
			return name, true
		}
	}
	if path.IsAbs(at) {
		return path.Join(Elsewhere, at), true
	}
	return at, false
}

// movedTo returns the files with the watches pointing into dir wherever they point into the image.
func (f Files) movedTo(dir string) (Files, error) {
	watches := f.byName[WatchesFile]
	document, handlers, err := parseWatches(watches.content)
	moved := false
	for _, h := range handlers {
		if name, found := f.inImage(h.Value); found && f.has(name) {
			h.Value, moved = path.Join(dir, name), true
		}
	}
	if !moved {
		return f, err
	}
	watches.content, err = yaml.Marshal(document)
	f.byName = maps.Clone(f.byName)
	f.byName[WatchesFile] = watches
	return f, err
}

// Archive returns a tar file that is to be unpacked in dir. Equal files give equal archives.
func (f Files) Archive(dir string) ([]byte, error) {
	f, err := f.movedTo(dir)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range f.names() {
		member := f.byName[name]
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(member.mode), Size: int64(len(member.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(member.content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}
