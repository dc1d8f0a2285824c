package project

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const defaultOverlay = "config/default"

var (
	kustomizeCommand = regexp.MustCompile(`(?i)(?:kustomize\S*\s+build|\bkustomize|\s-k)\s+([^|;&>]*)`)
	developmentName  = regexp.MustCompile(`(^|/)(dev|development|local|kind|default|base)$`)
	// partName matches the directories beside an overlay that never install an operator by themselves.
	partName = regexp.MustCompile(`(^|/)(samples|scorecard|crds?|rbac|certmanager|prometheus|webhook|network-policy|components?)(/|$)`)
)

// origin is where the objects that install the operator come from.
type origin struct {
	// paths are for render.Read.
	paths   []string
	charts  []render.Chart
	jsonnet *render.Jsonnet
	// bundle is a directory.
	bundle   string
	evidence string
	// rivals are about as likely as this origin.
	rivals []string
}

func (p *Project) chooseOrigin() (origin, error) {
	if p.Config.Bundle != "" {
		return origin{bundle: p.Config.Bundle, evidence: bySetting}, nil
	}
	return p.chooseSource()
}

// chooseSource passes over a bundle, which is made from the source.
func (p *Project) chooseSource() (origin, error) {
	switch settings := p.Config; {
	case settings.Jsonnet != "" && settings.Overlay+settings.Chart != "":
		return origin{}, failure.Hint(failure.Usage("both Jsonnet and other manifests are set"), "keep one of --jsonnet, --overlay and --chart")
	case settings.Jsonnet != "":
		program, err := p.jsonnet(settings.Jsonnet)
		return origin{jsonnet: program, evidence: bySetting}, err
	case settings.Chart != "" && settings.Overlay != "":
		return origin{}, failure.Hint(failure.Usage("both an overlay and a chart are set"), "keep one of --overlay and --chart")
	case settings.Chart != "":
		return origin{charts: []render.Chart{p.chart(skaffoldRelease{ChartPath: settings.Chart, ValuesFiles: settings.Values})}, evidence: bySetting}, nil
	case len(settings.Values) > 0:
		return origin{}, failure.Hint(failure.Usage("values are set, but no chart is"), "name the chart with --chart")
	case settings.Overlay != "":
		if !exists(p.abs(settings.Overlay)) {
			err := failure.Usage("the overlay %s does not exist", settings.Overlay)
			return origin{}, failure.Hint(err, "name a kustomization's directory, or plain YAML%s", p.overlaysHint(""))
		}
		return origin{paths: []string{p.abs(settings.Overlay)}, evidence: bySetting}, nil
	}
	if found := p.skaffoldOrigin(); len(found.paths)+len(found.charts) > 0 {
		return found, nil
	}
	if dirs := p.kustomizedBy("deploy"); len(dirs) == 1 || len(dirs) > 1 && !slices.Contains(dirs, defaultOverlay) {
		return origin{paths: []string{p.abs(dirs[len(dirs)-1])}, evidence: "`make deploy` builds it", rivals: dirs[:len(dirs)-1]}, nil
	}
	if render.Kustomization(p.abs(defaultOverlay)) != "" {
		return origin{paths: []string{p.abs(defaultOverlay)}, evidence: "it is kubebuilder's usual overlay"}, nil
	}
	if found := p.searchKustomizations(); found.paths != nil {
		return found, nil
	}
	return p.jsonnetOrigin(p.searchPlainYAML())
}

func (p *Project) skaffoldOrigin() origin {
	found := origin{evidence: "skaffold.yaml deploys it"}
	for _, name := range p.skaffold.manifests {
		if !strings.Contains(name, "://") {
			found.paths = append(found.paths, p.abs(name))
		}
	}
	for _, release := range p.skaffold.releases {
		found.charts = append(found.charts, p.chart(release))
	}
	return found
}

func (p *Project) chart(release skaffoldRelease) render.Chart {
	chart := render.Chart{Source: p.abs(release.ChartPath)}
	for _, values := range release.ValuesFiles {
		chart.Values = append(chart.Values, render.Values{File: p.abs(values)})
	}
	var metadata struct{ Name string }
	if data, err := manifest.ReadFile(filepath.Join(chart.Source, "Chart.yaml")); err == nil {
		// Rendering reports a broken Chart.yaml.
		_ = yaml.Unmarshal(data, &metadata)
	}
	chart.Release = cmp.Or(release.Name, dnsLabel(cmp.Or(metadata.Name, filepath.Base(p.Root))))
	chart.Namespace = cmp.Or(release.Namespace, chart.Release+"-system")
	return chart
}

// kustomizedBy returns the directories that a make target hands to kustomize.
func (p *Project) kustomizedBy(target string) (dirs []string) {
	for _, line := range p.makefile.recipe(target) {
		for _, match := range kustomizeCommand.FindAllStringSubmatch(line, -1) {
			for _, word := range shellWords(match[1]) {
				if dir := path.Clean(word); render.Kustomization(p.abs(dir)) != "" && !slices.Contains(dirs, dir) {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return dirs
}

// overlays returns the kustomizations that could install the operator: those that lead to a
// Deployment and that no other builds on.
func (p *Project) overlays() (outermost []string) {
	dirs := slices.DeleteFunc(p.dirsWith(isKustomization), func(dir string) bool { return partName.MatchString(dir) })
	included := map[string]bool{}
	var deploys func(name string, depth int) bool
	deploys = func(name string, depth int) (found bool) {
		file := render.Kustomization(p.abs(name))
		data, _ := manifest.ReadFile(cmp.Or(file, p.abs(name)))
		if file == "" || depth > 10 {
			return yamlFile{kinds: mentioned(manifest.UTF8(data), "kind")}.hasWorkload()
		}
		var kustomization struct{ Resources, Bases, Components []string }
		_ = yaml.Unmarshal(data, &kustomization)
		for _, entry := range slices.Concat(kustomization.Resources, kustomization.Bases, kustomization.Components) {
			entry = path.Join(name, entry)
			// An overlay for OLM or for tests does not make the one that it builds on a mere part.
			included[entry] = included[entry] || depth == 0 && remoteness(name) < remoteCopy && name != "config/manifests"
			found = found || exists(p.abs(entry)) && deploys(entry, depth+1)
		}
		return found
	}
	for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return !deploys(dir, 0) }) {
		if !included[dir] && dir != "config/manifests" {
			outermost = append(outermost, dir)
		}
	}
	return outermost
}

func (p *Project) searchKustomizations() origin {
	candidates := slices.DeleteFunc(p.overlays(), func(dir string) bool { return asidePath.MatchString(dir) })
	if len(candidates) == 0 {
		return origin{}
	}
	chosen := prefer(candidates, developmentName.MatchString)[0]
	return origin{paths: []string{p.abs(chosen)}, evidence: "it is a kustomization with a Deployment that no other builds on", rivals: without(candidates, chosen)}
}

// searchPlainYAML takes the directory of the likeliest Deployment, without its subdirectories and what is no manifest.
func (p *Project) searchPlainYAML() origin {
	var candidates []yamlFile
	for _, file := range p.yaml() {
		if file.hasWorkload() && !asidePath.MatchString(file.path) && !samplesDir.MatchString(path.Dir(file.path)) {
			// A broken file stays in, so that it is reported rather than passed over.
			if objects, err := render.Read(p.abs(file.path)); slices.ContainsFunc(containersOf(objects), container.staysRunning) || err != nil && !p.isTemplate(file.path) {
				candidates = append(candidates, file)
			}
		}
	}
	if len(candidates) == 0 {
		return origin{}
	}
	candidates = prefer(candidates, func(file yamlFile) bool { return file.has(manifest.KindDeployment) })
	candidates = prefer(candidates, func(file yamlFile) bool { return !copyPath.MatchString(file.path) })
	complete := func(file yamlFile) bool { return file.has("ServiceAccount") && file.has("CustomResourceDefinition") }
	chosen := prefer(prefer(candidates, func(file yamlFile) bool { return !complete(file) }), func(file yamlFile) bool {
		return managerName.MatchString(strings.TrimSuffix(file.path, path.Ext(file.path))) || strings.Contains(file.path, "deploy")
	})[0]
	found := origin{evidence: chosen.path + " has a Deployment, and no kustomization does"}
	dir := path.Dir(chosen.path)
	for _, file := range p.yaml() {
		sibling := path.Dir(file.path) == dir || path.Dir(file.path) == path.Join(dir, "rbac")
		if file.path == chosen.path || sibling && !complete(chosen) && !complete(file) && p.installs(file) {
			found.paths = append(found.paths, p.abs(file.path))
		} else if slices.ContainsFunc(candidates, func(candidate yamlFile) bool { return candidate.path == file.path }) {
			found.rivals = append(found.rivals, file.path)
		}
	}
	return found
}

// installs tells a manifest of the operator from a sample or another tool's settings beside it.
func (p *Project) installs(file yamlFile) bool {
	objects, err := render.Read(p.abs(file.path))
	if err != nil {
		return len(file.kinds) > 0 && !p.isTemplate(file.path)
	}
	for _, object := range objects {
		if group := object.GroupVersionKind().Group; object.GetName() != "" && !slices.Contains(p.apiGroups(), group) {
			return true
		}
	}
	return false
}

func (p *Project) isTemplate(name string) bool {
	data, _ := manifest.ReadFile(p.abs(name))
	return bytes.Contains(manifest.UTF8(data), []byte("{{"))
}

func (p *Project) overlaysHint(except string) string {
	if others := without(p.overlays(), except); len(others) > 0 {
		return "; this project also has " + list(others)
	}
	return ""
}

func (o origin) read(ctx context.Context, p *Project, reader *render.Reader) (manifest.Set, error) {
	switch {
	case o.bundle != "":
		r := &renderer{Project: p, reader: reader}
		err := r.installBundle(ctx)
		return r.result.Objects, err
	case o.jsonnet != nil:
		return reader.Jsonnet(ctx, *o.jsonnet)
	}
	reader.Kubernetes = p.chartKubernetes()
	objects, err := reader.ReadContext(ctx, o.paths...)
	if err != nil && o.evidence == bySetting {
		return nil, err
	} else if err != nil {
		return nil, failure.Hint(err, "or choose other manifests with --overlay or --chart%s", p.installersHint(p.tree.Rel(o.paths[0])))
	}
	if len(o.charts) > 0 {
		dependencies, err := p.Dependencies(ctx)
		if err != nil {
			return nil, err
		}
		reader.APIs = dependencies.APIs
	}
	for _, chart := range o.charts {
		rendered, err := reader.Helm(ctx, chart)
		if err != nil {
			return nil, err
		}
		setNamespace(rendered, chart.Namespace)
		objects = append(objects, rendered...)
	}
	return objects, nil
}

func (o origin) describe(p *Project) string {
	names := p.rels(o.paths)
	if o.jsonnet != nil {
		names = append(names, p.tree.Rel(o.jsonnet.File))
	}
	for _, chart := range o.charts {
		names = append(names, fmt.Sprintf("the chart %s", p.tree.Rel(chart.Source)))
	}
	return list(names)
}

func without(names []string, except string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == except })
}
