package gosource

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Dependency is a module that a build takes packages from.
type Dependency struct {
	// Path is the module's path as imports have it.
	Path string
	// Code is what the go command downloads for it, after replacements. It is zero if Dir is set.
	Code module.Version
	// Dir is set for a module that is taken from the disk.
	Dir string
}

// Supplier returns the module that has the package with an import path, as go.mod and go.work select it.
func (m *Module) Supplier(importPath string) (found Dependency, ok bool) {
	workDir, work := readWorkspace(WorkspaceFile(m.Dir))
	members := []*Module{m}
	for _, use := range work.Use {
		if member, err := ReadModule(resolve(workDir, use.Path)); err == nil {
			members = append(members, member)
		}
	}
	consider := func(candidate Dependency) {
		switch {
		case importPath != candidate.Path && !strings.HasPrefix(importPath, candidate.Path+"/"):
		case len(candidate.Path) > len(found.Path),
			candidate.Path == found.Path && found.Dir == "" && semver.Compare(candidate.Code.Version, found.Code.Version) > 0:
			found = candidate
		}
	}
	for _, member := range members {
		consider(Dependency{Path: member.Path, Dir: member.Dir})
	}
	for _, member := range members {
		for _, require := range member.file.Require {
			consider(Dependency{Path: require.Mod.Path, Code: require.Mod})
		}
	}
	if found.Dir == "" && !found.replace(workDir, work.Replace) {
		_ = slices.ContainsFunc(members, func(member *Module) bool { return found.replace(member.Dir, member.file.Replace) })
	}
	return found, found.Path != ""
}

// replace applies the replacement that fits d best, and reports whether there is one.
func (d *Dependency) replace(base string, replacements []*modfile.Replace) bool {
	for _, old := range []module.Version{d.Code, {Path: d.Path}} {
		if i := slices.IndexFunc(replacements, func(replace *modfile.Replace) bool { return replace.Old == old }); i >= 0 {
			if d.Code = replacements[i].New; d.Code.Version == "" {
				d.Code, d.Dir = module.Version{}, resolve(base, d.Code.Path)
			}
			return true
		}
	}
	return false
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
