package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

var (
	licenceName = regexp.MustCompile(`(?i)^([a-z0-9]+-)?((un)?licen[cs]e|copying)([-.].*)?$`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents)([-.].*)?$`)
	sourceName  = regexp.MustCompile(`\.(go|sh|py)$`)
)

// component is a module, or Go itself, of which some packages are linked.
type component struct {
	root string
	// dirs are those of the packages, and all from there up to root: copied code keeps its licence beside it.
	dirs map[string]bool
}

// thirdPartyLicences returns the licences and notices of all that is linked into main for a platform.
func thirdPartyLicences(ctx context.Context, root, main string, platform build.Platform) ([]byte, error) {
	components, err := linkedComponents(ctx, root, main, platform)
	if err != nil {
		return nil, err
	}
	text := []byte("This program contains the Go modules below. The source of each is that module at the version given.\n")
	for _, name := range slices.Sorted(maps.Keys(components)) {
		files, err := components[name].legalFiles()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, func(file string) bool { return licenceName.MatchString(filepath.Base(file)) }) {
			return nil, failure.Hint(fmt.Errorf("%s has no licence file", name), "use a version that has one, or do without the module")
		}
		for _, file := range files {
			content, err := os.ReadFile(filepath.Join(components[name].root, file))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 100), name, file, bytes.TrimRight(content, "\n"))
		}
	}
	return text, nil
}

func linkedComponents(ctx context.Context, root, main string, platform build.Platform) (map[string]component, error) {
	goroot, err := proc.Output(build.Go(ctx, root, platform, "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	out, err := proc.Output(build.Go(ctx, root, platform, "list", buildTags, "-deps", "-json=Dir,Module", main))
	if err != nil {
		return nil, err
	}
	components := map[string]component{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg struct {
			Dir    string
			Module *struct {
				Path, Version, Dir string
				Main               bool
				Replace            struct{ Version string }
			}
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		name, top := "The Go standard library", strings.TrimSpace(string(goroot))
		if pkg.Module != nil {
			if pkg.Module.Main {
				continue
			}
			name, top = pkg.Module.Path+" "+cmp.Or(pkg.Module.Replace.Version, pkg.Module.Version), pkg.Module.Dir
		}
		if _, known := components[name]; !known {
			components[name] = component{root: top, dirs: map[string]bool{".": true}}
		}
		dir, err := filepath.Rel(top, pkg.Dir)
		if err != nil {
			return nil, err
		}
		for ; dir != "."; dir = filepath.Dir(dir) {
			components[name].dirs[dir] = true
		}
	}
	return components, nil
}

// legalFiles returns paths relative to the component's root.
func (c component) legalFiles() (files []string, err error) {
	for _, dir := range slices.Sorted(maps.Keys(c.dirs)) {
		entries, err := os.ReadDir(filepath.Join(c.root, dir))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := entry.Name()
			if (licenceName.MatchString(name) || noticeName.MatchString(name)) && !entry.IsDir() && !sourceName.MatchString(name) {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return files, nil
}
