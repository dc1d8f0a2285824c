package project

import (
	"bytes"
	"cmp"
	"os"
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
	// profiles are the names of those that it has, and buildProfiles of those that may change how an image is built.
	profiles, buildProfiles []string
	// image names the manager's artifact, once that is known.
	image string
}

type skaffoldArtifact struct {
	Image, Context string
	Ko             *koBuild
	Docker         struct {
		Dockerfile, Target string
		// A value of nil stands for the variable of that name.
		BuildArgs map[string]*string `yaml:"buildArgs"`
	}
}

type skaffoldRelease struct {
	Name, Namespace   string
	ChartPath         string         `yaml:"chartPath"`
	ValuesFiles       []string       `yaml:"valuesFiles"`
	SetValues         map[string]any `yaml:"setValues"`
	SetValueTemplates map[string]any `yaml:"setValueTemplates"`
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
			Profiles          []struct {
				Name    string
				Build   any
				Patches []struct{ Path string }
			}
		}
		if decoder.Decode(&document) != nil {
			return
		}
		f.artifacts = append(f.artifacts, document.Build.Artifacts...)
		for _, profile := range document.Profiles {
			f.profiles = append(f.profiles, profile.Name)
			if profile.Build != nil || slices.ContainsFunc(profile.Patches, func(patch struct{ Path string }) bool { return strings.HasPrefix(patch.Path, "/build") }) {
				f.buildProfiles = append(f.buildProfiles, profile.Name)
			}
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
			commands = append(commands, artifact.Ko.command(artifact.koDir(module), "skaffold.yaml", module))
		}
	}
	return commands
}

// dockerBuild returns the Dockerfile and the arguments of the artifact that is most likely the manager's, if Docker builds that.
func (f *skaffoldFile) dockerBuild() (dockerfile string, buildArgs map[string]string) {
	artifacts := likeliest(f.artifacts, func(artifact skaffoldArtifact) bool { return path.Clean(artifact.Context) == "." })
	if len(artifacts) == 0 {
		return "", nil
	}
	buildArgs = map[string]string{}
	for name, value := range artifacts[0].Docker.BuildArgs {
		if value != nil {
			buildArgs[name] = fieldTemplate.ReplaceAllStringFunc(*value, func(template string) string {
				return os.Getenv(fieldTemplate.FindStringSubmatch(template)[1])
			})
		} else if own, set := os.LookupEnv(name); set {
			buildArgs[name] = own
		}
	}
	return artifacts[0].Docker.Dockerfile, buildArgs
}

// likeliest returns the artifacts that may be the manager's, and of them those that are named so, if any are.
func likeliest(artifacts []skaffoldArtifact, mayBe func(skaffoldArtifact) bool) []skaffoldArtifact {
	artifacts = slices.DeleteFunc(slices.Clone(artifacts), func(artifact skaffoldArtifact) bool { return !mayBe(artifact) })
	return prefer(artifacts, func(artifact skaffoldArtifact) bool { return managerName.MatchString(artifact.Image) })
}

func (a skaffoldArtifact) koDir(module string) string {
	if importPath, ok := strings.CutPrefix(a.Image, "ko://"); ok {
		return packageDir(importPath, module)
	}
	return path.Join(a.Context, a.Ko.Dir, packageDir(a.Ko.Main, module))
}

// findSkaffold keeps the file only if one of its artifacts is the manager. A profile may have one all the same.
func (p *Project) findSkaffold() {
	file := p.skaffold
	if p.skaffold = (skaffoldFile{buildProfiles: file.buildProfiles}); file.path == "" {
		return
	}
	artifacts := likeliest(file.artifacts, func(artifact skaffoldArtifact) bool {
		if artifact.Ko != nil {
			return artifact.koDir(p.Module) == path.Clean(p.Main.Package)
		}
		return path.Clean(artifact.Context) == "."
	})
	finding := Finding{Subject: "skaffold", Evidence: filepath.Base(file.path) + " has no artifact for the manager, and is not used"}
	if len(artifacts) > 0 {
		file.image = artifacts[0].Image
		p.skaffold, p.Skaffold, p.SkaffoldImage = file, file.path, file.image
		finding.Value, finding.Evidence = filepath.Base(file.path), "it builds the image "+file.image
	}
	p.find(finding)
}
