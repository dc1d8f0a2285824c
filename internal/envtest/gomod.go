package envtest

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"
)

// requirements are the versions of modules, by their paths.
type requirements map[string]string

func parseRequirements(goMod string) (requirements, error) {
	file, err := modfile.ParseLax("go.mod", []byte(goMod), nil)
	if err != nil {
		return nil, err
	}
	required := requirements{}
	for _, require := range file.Require {
		required[require.Mod.Path] = require.Mod.Version
	}
	return required, nil
}

// release is the Kubernetes whose libraries are required. Those of v1.Y.Z are modules of version v0.Y.Z.
func (r requirements) release() versions.Concrete {
	release, _ := parseRelease(strings.Replace(r["k8s.io/client-go"], "v0.", "v1.", 1))
	return release
}

// standaloneGoMod turns the go.mod of Kubernetes into that of a module which depends on it. The staging
// directories are not in its zip, but each is published as a module.
//
// Go's cache holds client-go from the build of ctrldev or of a template, and reuses it only if every module below it has
// the same version. So the release of ctrldev's own libraries gets ctrldev's versions where those are newer.
func standaloneGoMod(upstream []byte, release versions.Concrete, own requirements) ([]byte, error) {
	file, err := modfile.Parse(kubernetesModule+"/go.mod", upstream, nil)
	if err != nil {
		return nil, err
	}
	errs := []error{file.AddModuleStmt("controlplane"), file.AddRequire(kubernetesModule, "v"+release.String())}
	for _, replace := range file.Replace {
		if old := replace.Old; modfile.IsDirectoryPath(replace.New.Path) {
			errs = append(errs, file.AddReplace(old.Path, old.Version, old.Path, fmt.Sprintf("v0.%d.%d", release.Minor, release.Patch)))
		}
	}
	for _, require := range file.Require {
		if module := require.Mod; release == own.release() && semver.Compare(own[module.Path], module.Version) > 0 {
			errs = append(errs, file.AddRequire(module.Path, own[module.Path]))
		}
	}
	file.Cleanup()
	text, err := file.Format()
	return text, errors.Join(append(errs, err)...)
}
