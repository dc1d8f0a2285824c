package render

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// cacheVersion changes whenever the same files could render differently.
const cacheVersion = 1

// rendering is the result of a kustomization or a chart, with a digest of each file and directory behind it.
type rendering struct {
	Version int `json:"version"`
	// Settings digests what else went into it.
	Settings string            `json:"settings,omitempty"`
	Digests  map[string]string `json:"digests"`
	Objects  manifest.Set      `json:"objects"`
}

func (r *Reader) cached(name, settings string) (manifest.Set, bool) {
	if r.CacheDir == "" {
		return nil, false
	}
	var stored rendering
	text, err := os.ReadFile(filepath.Join(r.CacheDir, name+".json"))
	if err != nil || json.Unmarshal(text, &stored) != nil || stored.Version != cacheVersion || stored.Settings != settings {
		return nil, false
	}
	for path, digest := range stored.Digests {
		if now, _ := digestOf(path); now != digest {
			return nil, false
		}
	}
	r.record(slices.Sorted(maps.Keys(stored.Digests))...)
	return stored.Objects, true
}

// cache fails quietly, since that costs only time. The file is private: an overlay may hold Secrets.
func (r *Reader) cache(name, settings string, digests map[string]string, objects manifest.Set) {
	if r.CacheDir == "" {
		return
	}
	if text, err := json.Marshal(rendering{cacheVersion, settings, digests, objects}); err == nil {
		_ = state.WriteFile(filepath.Join(r.CacheDir, name+".json"), text, 0o600)
	}
}

// digestOf digests a file's content, or the names in a directory, which it also returns. What cannot be read has no digest.
func digestOf(path string) (digest string, names []string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		if data, err := manifest.ReadFile(path); err == nil {
			digest = state.Digest(string(data))
		}
		return digest, nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") || name == ".helmignore" {
			names = append(names, name)
		}
	}
	return "directory " + state.Digest(names...), names
}

// digestTree adds path and all below it to digests. It follows links, as Helm does, but never round in a circle.
func digestTree(digests map[string]string, path string, above ...fs.FileInfo) {
	info, err := os.Stat(path)
	if err == nil && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }) {
		return
	}
	var names []string
	digests[path], names = digestOf(path)
	for _, name := range names {
		digestTree(digests, filepath.Join(path, name), append(above, info)...)
	}
}
