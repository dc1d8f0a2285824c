package project

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

var valueAfterKey = regexp.MustCompile(`^["']?[ \t]*:[ \t]*["']?([\w.-]+)`)

// yamlFile is a file that may hold objects. Only its text has been searched.
type yamlFile struct {
	// path is from the root.
	path          string
	size          int
	kinds, groups []string
}

func (f yamlFile) has(kind string) bool {
	// A kind in the wrong case counts, so that reading the file reports it.
	return slices.ContainsFunc(f.kinds, func(mentioned string) bool { return strings.EqualFold(mentioned, kind) })
}

// hasWorkload leaves out a DaemonSet, which alone is seldom an operator.
func (f yamlFile) hasWorkload() bool {
	return f.has(manifest.KindDeployment) || f.has(manifest.KindStatefulSet)
}

// indexYAML returns a function that lists the manifests outside charts, reading them on first use.
// A project with the usual layout never needs it.
func (p *Project) indexYAML() func() []yamlFile {
	return sync.OnceValue(func() (files []yamlFile) {
		charts := append(p.allCharts(), p.operands()...)
		for _, name := range p.tree.Files {
			if !manifest.IsManifestName(name) || isKustomization(name) || slices.ContainsFunc(charts, func(chart string) bool { return isBelow(name, chart) }) {
				continue
			}
			data, err := manifest.ReadFile(p.abs(name))
			if data = manifest.UTF8(data); err != nil || !bytes.Contains(data, []byte("apiVersion")) {
				continue
			}
			files = append(files, yamlFile{path: name, size: len(data), kinds: mentioned(data, "kind"), groups: mentioned(data, "apiVersion")})
		}
		return files
	})
}

// mentioned returns the values that a key has anywhere in YAML or JSON, up to any slash. It is
// many times quicker than parsing, and may return too much.
func mentioned(data []byte, key string) (values []string) {
	for {
		var found bool
		if _, data, found = bytes.Cut(data, []byte(key)); !found {
			return values
		}
		if match := valueAfterKey.FindSubmatch(data[:min(len(data), 300)]); match != nil && !slices.Contains(values, string(match[1])) {
			values = append(values, string(match[1]))
		}
	}
}

// dirsWith returns the directories that hold a file whose path fits.
func (p *Project) dirsWith(fits func(name string) bool) (dirs []string) {
	for _, name := range p.tree.Files {
		if dir := path.Dir(name); fits(name) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// operands returns the directories of a Helm or an Ansible operator that hold what it installs, or its tests.
func (p *Project) operands() []string {
	if p.Foreign == nil || p.Foreign.Runtime == "" {
		return nil
	}
	dirs := []string{"molecule"}
	for _, c := range p.Foreign.Read().Operator().Copies {
		dirs = append(dirs, c.From)
	}
	return without(dirs, ".")
}

// charts returns those that could install the operator.
func (p *Project) charts() []string {
	operands := p.operands()
	return slices.DeleteFunc(p.allCharts(), func(chart string) bool {
		return slices.ContainsFunc(operands, func(dir string) bool { return isBelow(chart+"/", dir) })
	})
}

// allCharts leaves out the charts within charts.
func (p *Project) allCharts() []string {
	charts := p.dirsWith(func(name string) bool { return path.Base(name) == "Chart.yaml" })
	return slices.DeleteFunc(slices.Clone(charts), func(inner string) bool {
		return slices.ContainsFunc(charts, func(outer string) bool { return isBelow(inner, outer) })
	})
}

func isKustomization(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(name))
}

func isBelow(name, dir string) bool {
	return dir == "." && name != "." || strings.HasPrefix(name, dir+"/")
}

// copyPath matches the places for copies of a project's manifests, and for other projects'.
var copyPath = regexp.MustCompile(`(^|/)(bundles?|dist|releases?|olm[\w-]*|packagemanifests|catalog|bin|out|build|external|deps|dependencies|upstream)(/|$)`)

// The results of remoteness.
const (
	generatorOutput = iota
	ordinaryFile
	remoteCopy
	setAside
)

// remoteness ranks paths by how unlikely they are to hold the original of the project's own manifests.
func remoteness(name string) int {
	switch {
	case asidePath.MatchString(name):
		return setAside
	case copyPath.MatchString(name):
		return remoteCopy
	case strings.Contains(name, "crd/bases/"):
		return generatorOutput
	}
	return ordinaryFile
}
