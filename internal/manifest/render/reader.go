// Package render reads objects from their sources: files, URLs, kustomizations, Helm charts, Jsonnet and OLM bundles.
package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Reader reads objects, and remembers where from.
type Reader struct {
	// CacheDir, if set, keeps rendered kustomizations and charts for as long as their files stay the same.
	CacheDir string
	// Inputs are the files that were read, also by a call that failed, and the directories that were listed.
	Inputs []string
	// Kubernetes is the version that charts are told of, if it is not empty, and APIs what the cluster will have besides the usual.
	Kubernetes string
	APIs       []string

	// mayWarn is true in KustomizeTool, whose stderr nobody sees.
	mayWarn bool
}

// Read returns the objects at paths. Each is a file, a directory with a kustomization, a plain
// directory, which is read with all below it, a pattern such as examples/*.yaml, or a URL, which is fetched once.
func Read(paths ...string) (manifest.Set, error) { return new(Reader).Read(paths...) }

// Read is the function Read.
func (r *Reader) Read(paths ...string) (manifest.Set, error) {
	return r.ReadContext(context.Background(), paths...)
}

// ReadContext is Read that stops fetching and rendering charts when ctx ends.
func (r *Reader) ReadContext(ctx context.Context, paths ...string) (manifest.Set, error) {
	var objects manifest.Set
	for _, pattern := range paths {
		if download.IsURL(pattern) {
			more, err := readURL(ctx, pattern)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
			continue
		}
		matches, err := expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range matches {
			more, err := r.read(ctx, path)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
		}
	}
	return objects, nil
}

// expand takes as a pattern only the part of a path that does not exist, so that a bracket in a
// directory's name is no obstacle.
func expand(pattern string) ([]string, error) {
	dir, rest := filepath.Clean(pattern), ""
	for {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest)
	}
	if rest == "" {
		return []string{dir}, nil
	}
	matches, _ := fs.Glob(os.DirFS(dir), rest)
	if len(matches) == 0 {
		return nil, failure.Hint(fmt.Errorf("%s: %w", pattern, fs.ErrNotExist), "correct the path in the flag or in ctrldev.yaml")
	}
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches, nil
}

func (r *Reader) read(ctx context.Context, path string) (manifest.Set, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() && Kustomization(path) != "":
		return r.kustomize(ctx, path)
	case info.IsDir():
		return r.readDir(ctx, path)
	case slices.Contains(kustomizationNames, filepath.Base(path)):
		return r.kustomize(ctx, filepath.Dir(path))
	}
	r.record(path)
	data, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return manifest.Parse(path, data)
}

func (r *Reader) readDir(ctx context.Context, dir string) (manifest.Set, error) {
	r.record(dir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var objects manifest.Set
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || !entry.IsDir() && !manifest.IsManifestName(entry.Name()) {
			continue
		}
		more, err := r.read(ctx, filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

func (r *Reader) record(paths ...string) {
	for _, path := range paths {
		if !slices.Contains(r.Inputs, path) {
			r.Inputs = append(r.Inputs, path)
		}
	}
}
