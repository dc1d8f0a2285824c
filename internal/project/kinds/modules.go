package kinds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// downloadPatience is enough for a module of tens of megabytes on a slow line.
const downloadPatience = 2 * time.Minute

// supplier is a module to download, or a directory.
type supplier struct {
	code module.Version
	dir  string
}

func supplierOf(dependency gosource.Dependency) supplier {
	return supplier{code: dependency.Code, dir: dependency.Dir}
}

func (s supplier) String() string {
	if s.dir != "" {
		return s.dir
	}
	return s.code.String()
}

// repository returns the module at the top of the repository, which has the CRD files of many an API module.
func (s supplier) repository() (top supplier, ok bool) {
	if s.dir != "" {
		for dir := s.dir; dir != filepath.Dir(dir) && !exists(filepath.Join(dir, ".git")); {
			if dir = filepath.Dir(dir); exists(filepath.Join(dir, "go.mod")) {
				return supplier{dir: dir}, true
			}
		}
		return top, false
	}
	prefix, major, _ := module.SplitPathVersion(s.code.Path)
	elements, length := strings.Split(prefix, "/"), 2
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}, elements[0]) {
		length = 3
	}
	if len(elements) <= length {
		return top, false
	}
	top.code = module.Version{Path: strings.Join(elements[:length], "/") + major, Version: s.code.Version}
	// The two modules have the commit in common, but not the tag that it is counted from.
	if revision, err := module.PseudoVersionRev(s.code.Version); err == nil {
		top.code.Version = revision
	}
	return top, true
}

// findSources lists the modules that may have a kind's CRD, the most fitting first.
func (s *Survey) findSources(kind *Kind) {
	var sources []supplier
	for _, pkg := range s.apis {
		if pkg.group == kind.Group {
			sources = append(sources, pkg.supplier)
			if slices.Contains(pkg.kinds, kind.Kind) {
				kind.apis = append(kind.apis, pkg)
			}
		}
	}
	known := knownAs(kind.Group)
	if known != nil && len(sources) == 0 {
		if dependency, ok := s.tree.Module.Supplier(known.types); ok {
			sources = append(sources, supplierOf(dependency))
		}
	}
	for _, from := range sources {
		if !slices.Contains(kind.sources, from) {
			kind.sources = append(kind.sources, from)
			if top, ok := from.repository(); ok {
				kind.sources = append(kind.sources, top)
			}
		}
	}
	if len(kind.sources) > 0 {
		kind.From = kind.sources[0].String()
	} else if known != nil {
		kind.From = known.pinned.String()
	}
}

// directory returns where a supplier's files are, and downloads them if they are not in Go's module cache.
func (f *Finder) directory(ctx context.Context, from supplier) (string, error) {
	if from.dir != "" {
		return from.dir, nil
	}
	return remember(ctx, f, "module "+from.String(), func() (string, error) {
		cache, err := remember(ctx, f, "GOMODCACHE", func() ([]byte, error) { return goCommand(ctx, "env", "GOMODCACHE") })
		if err != nil {
			return "", err
		}
		if dir := extracted(strings.TrimSpace(string(cache)), from.code); dir != "" {
			return dir, nil
		} else if f.ReadOnly {
			return "", fmt.Errorf("%s is not downloaded", from)
		}
		ctx, cancel := context.WithTimeout(ctx, downloadPatience)
		defer cancel()
		output, err := goCommand(ctx, "mod", "download", "-json", from.String())
		var download struct{ Version, Error string }
		_ = json.Unmarshal(output, &download)
		// The go command fails on a module for a newer Go, but only once it has verified and extracted it.
		if dir := extracted(strings.TrimSpace(string(cache)), module.Version{Path: from.code.Path, Version: download.Version}); dir != "" {
			return dir, nil
		}
		if reason, _, _ := strings.Cut(strings.TrimPrefix(download.Error, from.String()+": "), "\n"); reason != "" {
			err = errors.New(reason)
		} else if ctx.Err() != nil {
			err = fmt.Errorf("no answer within %s", downloadPatience)
		}
		return "", fmt.Errorf("%s cannot be downloaded: %w", from, err)
	})
}

// extracted returns a module's directory in the cache, or "" if it is not there whole.
func extracted(cache string, code module.Version) string {
	path, pathErr := module.EscapePath(code.Path)
	version, versionErr := module.EscapeVersion(code.Version)
	dir := filepath.Join(cache, path+"@"+version)
	if pathErr != nil || versionErr != nil || !semver.IsValid(code.Version) || !exists(dir) ||
		exists(filepath.Join(cache, "cache", "download", path, "@v", version+".partial")) {
		return ""
	}
	return dir
}

// goCommand runs outside any module, so that it changes no go.sum and fetches no toolchain.
func goCommand(ctx context.Context, args ...string) ([]byte, error) {
	cmd := proc.Command(ctx, "go", args...)
	cmd.Dir = "/"
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod", "GOTOOLCHAIN=local", "GO111MODULE=on", "GIT_TERMINAL_PROMPT=0")
	return proc.Output(cmd)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
