package project

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const usualSamples = "config/samples"

var (
	samplesDir = regexp.MustCompile(`(^|/)(samples?|examples?)(/|$)`)
	testPath   = regexp.MustCompile(`(^|/)(tests?|e2e|fixtures?)(/|$)|invalid`)
)

func (p *Project) findSamples() {
	finding := Finding{Subject: "samples", Setting: "samples"}
	switch files := p.filesBelow(usualSamples); {
	case p.Config.NoSamples:
		finding.Evidence, finding.Setting = bySetting, "no-samples"
	case len(p.Config.Samples) > 0:
		p.Samples, finding.Evidence = p.Config.Samples, bySetting
	case render.Kustomization(p.abs(usualSamples)) != "":
		p.Samples, finding.Evidence = []string{p.abs(usualSamples)}, "it is kubebuilder's usual place, and has a kustomization"
	case len(files) > 0 && !slices.ContainsFunc(files, func(name string) bool { return path.Dir(name) != usualSamples }):
		for _, name := range files {
			p.Samples = append(p.Samples, p.abs(name))
		}
		p.everySample = true
		finding.Evidence = "they are in kubebuilder's usual place"
	default:
		p.Samples, finding.Alternatives = p.searchSamples()
		finding.Evidence = "the shortest valid example of each of the project's kinds that holds together with the others"
		if len(p.Samples) == 0 {
			finding.Evidence = "no file outside the tests has an object of the project's kinds"
		} else if len(finding.Alternatives) > 0 {
			p.notef("of the examples, only %s will be applied; --samples chooses others", list(p.rels(p.Samples)))
		}
	}
	finding.Value = list(p.rels(p.Samples))
	p.find(finding)
}

// CurrentSamples is Samples after files have come and gone.
func (p *Project) CurrentSamples() []string {
	if !p.everySample {
		return p.Samples
	}
	var paths []string
	entries, _ := os.ReadDir(p.abs(usualSamples))
	for _, entry := range entries {
		if manifest.IsManifestName(entry.Name()) && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, p.abs(path.Join(usualSamples, entry.Name())))
		}
	}
	return paths
}

func (p *Project) filesBelow(dir string) []string {
	return slices.DeleteFunc(slices.Clone(p.tree.Files), func(name string) bool {
		return !isBelow(name, dir) || !manifest.IsManifestName(name) || strings.HasPrefix(path.Base(name), ".")
	})
}
