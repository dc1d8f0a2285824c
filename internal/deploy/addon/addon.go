// Package addon turns the add-ons of a project's settings into Helm charts to render.
package addon

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy/addon/prometheus"
	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// maxName is Helm's limit for a release.
const maxName = 53

// versionSuffix matches what follows a chart's name in that of its archive, or in an oci URL.
var versionSuffix = regexp.MustCompile(`[:@].*$|(-v?\d+\.\d+.*)?\.(tgz|tar\.gz)$`)

func shorthands() map[string]render.Chart {
	return map[string]render.Chart{
		"cert-manager": {
			Source: "oci://quay.io/jetstack/charts/cert-manager", Version: "v1.21.3",
			// Its start-up check is one more image to pull, for what ctrldev's wait for webhooks does.
			Values: []render.Values{{Text: []byte("{crds: {enabled: true}, startupapicheck: {enabled: false}}")}},
		},
		prometheus.Name: prometheus.Chart(),
	}
}

// Shorthands returns the names that stand for a pinned chart.
func Shorthands() []string { return slices.Sorted(maps.Keys(shorthands())) }

// With adds to a list the shorthands that it lacks. An add-on of the same name counts as the shorthand.
func With(addons []config.Addon, names []string) ([]config.Addon, error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if !slices.Contains(Shorthands(), name) {
			return nil, failure.Hint(failure.Usage("--addon is %q; it must be one of %s", name, strings.Join(Shorthands(), ", ")),
				"list any other chart under `addons` in %s", config.FileName)
		}
		if !slices.ContainsFunc(addons, func(listed config.Addon) bool { return cmp.Or(listed.Name, nameIn(listed.Chart)) == name }) {
			addons = append(slices.Clip(addons), config.Addon{Chart: name})
		}
	}
	return addons, nil
}

// Charts returns the chart of each add-on of the project at root. Its Release is the add-on's name.
func Charts(root string, addons []config.Addon) (charts []render.Chart, err error) {
	for _, addon := range addons {
		chart, err := chartOf(root, addon)
		if err != nil {
			return nil, err
		}
		switch {
		case len(validation.IsDNS1123Label(chart.Release)) > 0 || len(chart.Release) > maxName:
			return nil, failure.Hint(failure.Usage("the add-on %s cannot have the name %q", chart, chart.Release),
				"give it a `name` of up to %d lower-case letters, digits and hyphens", maxName)
		case len(validation.IsDNS1123Label(chart.Namespace)) > 0:
			return nil, failure.Hint(failure.Usage("the add-on %s cannot have the namespace %q", chart.Release, chart.Namespace),
				"use lower-case letters, digits and hyphens")
		case slices.ContainsFunc(charts, func(other render.Chart) bool { return other.Release == chart.Release }):
			return nil, failure.Hint(failure.Usage("two add-ons have the name %s", chart.Release), "remove one, or give it another `name`")
		}
		charts = append(charts, chart)
	}
	return charts, nil
}

func chartOf(root string, addon config.Addon) (render.Chart, error) {
	chart, known := shorthands()[addon.Chart]
	name := nameIn(addon.Chart)
	switch {
	case known && download.IsURL(addon.From):
		chart.Source = addon.From
	case known && addon.From != "":
		chart.Source, chart.Version = within(root, addon.From), ""
	case known:
	case addon.From != "":
		return chart, failure.Hint(failure.Usage("the add-on %q has `from`, which is only for %s", name, strings.Join(Shorthands(), " and ")),
			"put the path or the URL in `chart`")
	case download.IsURL(addon.Chart):
		chart.Source = addon.Chart
	default:
		chart.Source = within(root, addon.Chart)
		if _, err := os.Stat(chart.Source); err != nil {
			return chart, failure.Hint(failure.Usage("the add-on %q is neither a shorthand nor a path that exists", addon.Chart),
				"name one of %s, a chart's directory, https://REPOSITORY/NAME or oci://REGISTRY/NAME", strings.Join(Shorthands(), ", "))
		}
		var metadata struct{ Name string }
		if text, err := manifest.ReadText(filepath.Join(chart.Source, "Chart.yaml")); err == nil && yaml.Unmarshal(text, &metadata) == nil {
			name = cmp.Or(metadata.Name, name)
		}
	}
	chart.Version, chart.Release = cmp.Or(addon.Version, chart.Version), cmp.Or(addon.Name, name)
	chart.Namespace = cmp.Or(addon.Namespace, chart.Release)
	for _, values := range addon.Values {
		if values.File != "" {
			values.File = within(root, values.File)
		}
		chart.Values = append(chart.Values, render.Values(values))
	}
	return chart, nil
}

// nameIn returns the name that a chart's path or URL suggests.
func nameIn(source string) string {
	if address, err := url.Parse(source); err == nil && download.IsURL(source) {
		source = address.Path
	}
	return versionSuffix.ReplaceAllString(path.Base(source), "")
}

func within(root, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(root, name)
}
