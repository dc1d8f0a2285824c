package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/olm"
	"github.com/ctrldev/ctrldev/internal/state"
)

// BundleTool is the linked program that reads olm.Files as JSON, and writes the Verdict of operator-framework's validators.
const BundleTool = "validate-bundle"

// Verdict is on a bundle, which is valid if it has no Errors.
type Verdict struct{ Errors, Warnings []string }

// BundleFiles returns what a bundle's directory has, which is nothing if it does not exist.
func (r *Reader) BundleFiles(dir string) (olm.Files, error) {
	r.record(filepath.Join(dir, olm.ManifestsDir))
	entries, err := os.ReadDir(filepath.Join(dir, olm.ManifestsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, failure.Hint(err, "name the directory that holds a bundle's manifests and metadata")
	}
	names := []string{olm.AnnotationsFile, olm.ScorecardFile, olm.Dockerfile(filepath.Base(dir))}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && manifest.IsManifestName(entry.Name()) {
			names = append(names, path.Join(olm.ManifestsDir, entry.Name()))
		}
	}
	files := olm.Files{}
	for _, name := range names {
		data, err := manifest.ReadFile(filepath.Join(dir, name))
		if err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// Bundle reads the bundle in dir, which must be valid.
func (r *Reader) Bundle(ctx context.Context, dir string) (*olm.Bundle, error) {
	r.record(filepath.Join(dir, olm.AnnotationsFile))
	files, err := r.BundleFiles(dir)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, failure.Hint(failure.Usage("there is no bundle in %s", dir), "name the directory that holds manifests and metadata, or write one with `ctrldev bundle`")
	}
	bundle, _, err := r.ValidateBundle(ctx, files)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("the bundle in %s is not valid: %w", dir, err), "correct the bundle, or write it again with `ctrldev bundle`")
	}
	return bundle, nil
}

// ValidateBundle returns what files hold, if they are a valid bundle, and the warnings that it has earned.
func (r *Reader) ValidateBundle(ctx context.Context, files olm.Files) (_ *olm.Bundle, warnings []string, _ error) {
	bundle, err := olm.Parse(files)
	if err != nil {
		return nil, nil, err
	}
	verdict := Verdict{Errors: bundle.Problems()}
	if len(verdict.Errors) == 0 {
		if verdict, err = r.askValidators(ctx, files); err != nil {
			return nil, nil, err
		}
	}
	switch len(verdict.Errors) {
	case 0:
		return bundle, verdict.Warnings, nil
	case 1:
		return nil, nil, errors.New(verdict.Errors[0])
	}
	return nil, nil, fmt.Errorf("%d problems\n  %s", len(verdict.Errors), strings.Join(verdict.Errors, "\n  "))
}

// askValidators remembers the last answer, since `dev` asks again for edits that leave the bundle as it is.
func (r *Reader) askValidators(ctx context.Context, files olm.Files) (verdict Verdict, err error) {
	request, err := json.Marshal(files)
	if err != nil {
		return verdict, err
	}
	var last struct {
		Digest string
		Verdict
	}
	path, digest := filepath.Join(r.CacheDir, "bundle.json"), state.Digest(string(request))
	if r.CacheDir != "" && state.Load(path, cacheVersion, &last) == nil && last.Digest == digest {
		return last.Verdict, nil
	}
	if err = askChild(ctx, BundleTool, request, &verdict); err == nil && r.CacheDir != "" {
		last.Digest, last.Verdict = digest, verdict
		// A failure costs only time.
		_ = state.Save(path, cacheVersion, last)
	}
	return verdict, err
}
