package generate

import (
	"bytes"
	"errors"
	"hash/crc64"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

var generatedHeader = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT\.\r?$`)

// snapshot is the state of some files, by path.
type snapshot map[string]fileState

type fileState struct {
	checksum uint64
	written  time.Time
	// generated is the content of a file that says a generator wrote it.
	generated []byte
	// definitions is the content of a manifest that has CRDs.
	definitions []byte
}

// saysGenerated recognises generated Go, and the CRDs of controller-gen.
func saysGenerated(name string, data []byte) bool {
	head := data[:min(len(data), 8<<10)]
	if strings.HasSuffix(name, ".go") {
		return generatedHeader.Match(head)
	}
	return bytes.Contains(head, []byte("controller-gen.kubebuilder.io/version:"))
}

func checksum(data []byte) uint64 { return crc64.Checksum(data, crc64.MakeTable(crc64.ECMA)) }

// takeSnapshot covers the files below dirs that could be a generator's: manifests, and Go that says
// so. With others, it covers the rest too, but for the programs in bin.
func takeSnapshot(dirs []string, others bool) snapshot {
	files := snapshot{}
	for _, top := range dirs {
		// What cannot be read is not a generator's.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == top {
				return nil
			}
			name := entry.Name()
			if entry.IsDir() && (name == "bin" || name != "testdata" && gosource.IsIgnoredDir(name)) {
				return fs.SkipDir
			}
			isGo := strings.HasSuffix(name, ".go")
			if !entry.Type().IsRegular() || !others && !isGo && !manifest.IsManifestName(name) {
				return nil
			}
			info, infoErr := entry.Info()
			data, readErr := manifest.ReadFile(path)
			generated := saysGenerated(name, data)
			if infoErr != nil || readErr != nil || !generated && !others && isGo {
				return nil
			}
			file := fileState{checksum: checksum(data), written: info.ModTime()}
			if generated {
				file.generated = data
			}
			if manifest.IsManifestName(name) && definesKinds(data) {
				file.definitions = data
			}
			files[path] = file
			return nil
		})
	}
	return files
}

// changedSince returns the files that are new, gone, or have other content.
func (s snapshot) changedSince(before snapshot) (changed []string) {
	both := maps.Clone(before)
	maps.Copy(both, s)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		old, existed := before[path]
		if now, exists := s[path]; existed != exists || old.checksum != now.checksum {
			changed = append(changed, path)
		}
	}
	return changed
}

// restoreGenerated gives the generated files below dirs the content that they had in s. Any other file may have
// been changed by the user meanwhile.
func (s snapshot) restoreGenerated(dirs []string) (err error) {
	for _, path := range takeSnapshot(dirs, false).changedSince(s) {
		if old := s[path].generated; old != nil {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, old, 0o644))
		}
	}
	return err
}

// outputs are the files that generators wrote, with their checksums.
type outputs map[string]uint64

func (o outputs) update(before, after snapshot) {
	for path, now := range after {
		if _, known := o[path]; known || !now.written.Equal(before[path].written) {
			o[path] = now.checksum
		}
	}
	for path := range before {
		if _, kept := after[path]; !kept {
			delete(o, path)
		}
	}
}

// claim records files that a generator has found up to date, and so has not written.
func (o outputs) claim(files []string) {
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil {
			o[file] = checksum(data)
		}
	}
}

// damaged reports whether code or manifests are gone, or code is not what was generated. A
// manifest that was edited by hand stays so until its markers change: that is a way to try things out.
func (o outputs) damaged(code bool) bool {
	for path, sum := range o {
		if strings.HasSuffix(path, ".go") != code {
			continue
		}
		if code {
			if data, err := os.ReadFile(path); err != nil || checksum(data) != sum {
				return true
			}
		} else if _, err := os.Stat(path); err != nil {
			return true
		}
	}
	return false
}

// forget drops the outputs of one kind, before all their generators run.
func (o outputs) forget(code bool) {
	maps.DeleteFunc(o, func(path string, _ uint64) bool { return strings.HasSuffix(path, ".go") == code })
}
