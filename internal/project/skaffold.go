package project

import (
	"bytes"
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// skaffoldFile is the little that detection needs of a skaffold.yaml, in any version of its schema.
// Profiles are not applied.
type skaffoldFile struct {
	path      string
	artifacts []skaffoldArtifact
	// manifests are paths and patterns from the root.
	manifests []string
	releases  []skaffoldRelease
	// profiles are the names of those that it has.
	profiles []string
	// image names the manager's artifact, once that is known.
	image string
}

type skaffoldArtifact struct {
	Image, Context string
	Ko             *struct {
		Dir, Main string
		Flags     []string
		Ldflags   []string
	}
}

type skaffoldRelease struct {
	Name, Namespace string
	ChartPath       string   `yaml:"chartPath"`
	ValuesFiles     []string `yaml:"valuesFiles"`
}

// skaffoldManifests serves for the section manifests, and for deploy, where they used to be.
type skaffoldManifests struct {
	RawYAML   []string `yaml:"rawYaml"`
	Kubectl   struct{ Manifests []string }
	Kustomize *struct {
		Path  string
		Paths []string
	}
	Helm struct{ Releases []skaffoldRelease }
}

func readSkaffold(root string) (file skaffoldFile) {
	for _, name := range []string{"skaffold.yaml", "skaffold.yml"} {
		if data, err := manifest.ReadFile(filepath.Join(root, name)); err == nil {
			file.path = filepath.Join(root, name)
			file.parse(data)
			break
		}
	}
	return file
}

func (f *skaffoldFile) parse(data []byte) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document struct {
			Build             struct{ Artifacts []skaffoldArtifact }
			Manifests, Deploy skaffoldManifests
			Profiles          []struct{ Name string }
		}
		if decoder.Decode(&document) != nil {
			return
		}
		f.artifacts = append(f.artifacts, document.Build.Artifacts...)
		for _, profile := range document.Profiles {
			f.profiles = append(f.profiles, profile.Name)
		}
		for _, section := range []skaffoldManifests{document.Manifests, document.Deploy} {
			f.manifests = slices.Concat(f.manifests, section.RawYAML, section.Kubectl.Manifests)
			if kustomize := section.Kustomize; kustomize != nil && len(kustomize.Paths) > 0 {
				f.manifests = append(f.manifests, kustomize.Paths...)
			} else if kustomize != nil {
				f.manifests = append(f.manifests, cmp.Or(kustomize.Path, "."))
			}
			for _, release := range section.Helm.Releases {
				if release.ChartPath != "" {
					f.releases = append(f.releases, release)
				}
			}
		}
	}
}

func (f *skaffoldFile) builds(module string) (commands []goCommand) {
	for _, artifact := range f.artifacts {
		if artifact.Ko != nil {
			command := goCommands("go build "+strings.Join(artifact.Ko.Flags, " "), "skaffold.yaml", module)[0]
			command.dirs = []string{artifact.koDir(module)}
			commands = append(commands, command)
		}
	}
	return commands
}

func (a skaffoldArtifact) koDir(module string) string {
	if importPath, ok := strings.CutPrefix(a.Image, "ko://"); ok {
		return packageDir(importPath, module)
	}
	return path.Join(a.Context, a.Ko.Dir, packageDir(a.Ko.Main, module))
}

// findSkaffold keeps the file only if one of its artifacts is the manager.
func (p *Project) findSkaffold() {
	file := p.skaffold
	if p.skaffold = (skaffoldFile{}); file.path == "" {
		return
	}
	artifacts := slices.DeleteFunc(slices.Clone(file.artifacts), func(artifact skaffoldArtifact) bool {
		if artifact.Ko != nil {
			return artifact.koDir(p.Module) != path.Clean(p.Manager.Package)
		}
		return path.Clean(artifact.Context) != "."
	})
	artifacts = prefer(artifacts, func(artifact skaffoldArtifact) bool { return managerName.MatchString(artifact.Image) })
	finding := Finding{Subject: "skaffold", Evidence: filepath.Base(file.path) + " has no artifact for the manager, and is not used"}
	if len(artifacts) > 0 {
		file.image = artifacts[0].Image
		p.skaffold, p.Skaffold, p.SkaffoldImage = file, file.path, file.image
		finding.Value, finding.Evidence = filepath.Base(file.path), "it builds the image "+file.image
	}
	p.find(finding)
}
