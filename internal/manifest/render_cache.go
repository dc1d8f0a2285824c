package manifest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev/internal/state"
)

// cacheVersion changes whenever the same files could render differently.
const cacheVersion = 1

// rendering is a kustomization's result, with a digest of each file behind it.
type rendering struct {
	Version int               `json:"version"`
	Digests map[string]string `json:"digests"`
	Objects Set               `json:"objects"`
}

func (r *Reader) cacheFile(dir string) string {
	return filepath.Join(r.CacheDir, "kustomize-"+state.Digest(dir)+".json")
}

func (r *Reader) cached(dir string) (Set, bool) {
	if r.CacheDir == "" {
		return nil, false
	}
	var stored rendering
	text, err := os.ReadFile(r.cacheFile(dir))
	if err != nil || json.Unmarshal(text, &stored) != nil || stored.Version != cacheVersion {
		return nil, false
	}
	for path, digest := range stored.Digests {
		if data, err := ReadFile(path); err != nil || state.Digest(string(data)) != digest {
			return nil, false
		}
	}
	r.record(slices.Sorted(maps.Keys(stored.Digests))...)
	return stored.Objects, true
}

// cache fails quietly, since that costs only time. The file is private: an overlay may hold Secrets.
func (r *Reader) cache(dir string, digests map[string]string, objects Set) {
	if r.CacheDir == "" {
		return
	}
	if text, err := json.Marshal(rendering{cacheVersion, digests, objects}); err == nil {
		_ = state.WriteFile(r.cacheFile(dir), text, 0o600)
	}
}
