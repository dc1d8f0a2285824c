package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// HelmTool is the linked program that reads as JSON a Chart whose Values all have their Text, and writes a ChartResponse.
const HelmTool = "helm"

// Chart is a Helm chart and how to install it.
type Chart struct {
	// Source is the path of its directory or archive, the URL of its archive, the URL of its repository
	// followed by its name, or an oci URL.
	Source string
	// Version is one version or a range, for a chart in a repository or a registry. Empty, it is the newest.
	Version            string
	Release, Namespace string
	// Values override the chart's own, and the later the earlier. Defaults only fill what the chart leaves out.
	Values   []Values
	Defaults []byte
	// Kubernetes and APIs stand in for those of the Reader, or add to them.
	Kubernetes string
	APIs       []string
	// SkipCRDs leaves out the directory crds, and SkipHooks every hook.
	SkipCRDs, SkipHooks bool
	// ParseOnly asks only whether a directory loads and its templates parse.
	ParseOnly bool
}

// Values is YAML for a chart: a file, or else text.
type Values struct {
	File string
	Text []byte
}

// ChartResponse is a rendering, or why there is none.
type ChartResponse struct {
	Documents []ChartDocument
	// Dirs are those of the local charts that it depends on.
	Dirs    []string
	Failure *ChildError
}

// ChartDocument is YAML that a file of a chart gave.
type ChartDocument struct {
	File string
	Text []byte
}

// String names the chart in a message.
func (c Chart) String() string {
	if address, err := url.Parse(c.Source); err == nil && download.IsURL(c.Source) {
		return strings.TrimSpace(download.Redact(address) + " " + c.Version)
	}
	return c.Source
}

// Helm renders a chart without asking a cluster. Hooks that would run for a test, an upgrade or a removal
// are left out. With a CacheDir, the keys and passwords that the chart makes up last until its inputs change.
func (r *Reader) Helm(ctx context.Context, chart Chart) (manifest.Set, error) {
	request, err := r.chartRequest(chart)
	if err != nil {
		return nil, err
	}
	name, settings := "chart-"+state.Digest(chart.Source, chart.Release, chart.Namespace), state.Digest(string(request))
	if objects, ok := r.cached(name, settings); ok {
		return objects, nil
	}
	digests := map[string]string{}
	defer func() { r.record(slices.Sorted(maps.Keys(digests))...) }()
	if !download.IsURL(chart.Source) {
		digestTree(digests, chart.Source)
		if _, err := os.Stat(chart.Source); err != nil {
			return nil, failure.Hint(fmt.Errorf("there is no chart at %s: %w", chart, errors.Unwrap(err)), "name the directory that holds Chart.yaml")
		}
	}
	var response ChartResponse
	err = askChild(ctx, HelmTool, request, &response)
	for _, dir := range response.Dirs {
		digestTree(digests, dir)
	}
	if err := cmp.Or(err, response.Failure.hinted()); err != nil {
		return nil, err
	}
	objects, err := chart.installed(response.Documents)
	if err != nil {
		return nil, fmt.Errorf("the chart %s does not render: %w", chart, err)
	}
	r.cache(name, settings, digests, objects)
	return objects, nil
}

// ParseChart reports what is wrong with the chart in dir whatever its values are.
func ParseChart(ctx context.Context, dir string) error {
	request, err := json.Marshal(Chart{Source: dir, ParseOnly: true})
	if err != nil {
		return err
	}
	var response ChartResponse
	err = askChild(ctx, HelmTool, request, &response)
	return cmp.Or(err, response.Failure.hinted())
}

func (r *Reader) chartRequest(chart Chart) ([]byte, error) {
	chart.Kubernetes = cmp.Or(chart.Kubernetes, r.Kubernetes)
	chart.APIs, chart.Values = slices.Concat(r.APIs, chart.APIs), slices.Clone(chart.Values)
	for i, values := range chart.Values {
		if values.File == "" {
			continue
		}
		r.record(values.File)
		text, err := manifest.ReadText(values.File)
		if err != nil {
			return nil, failure.Hint(fmt.Errorf("reading the values for the chart %s: %w", chart, err), "name a YAML file of values")
		}
		chart.Values[i].Text = text
	}
	return json.Marshal(chart)
}

func (c Chart) installed(documents []ChartDocument) (installed manifest.Set, err error) {
	size := 0
	for _, document := range documents {
		if size += len(document.Text); size > manifest.MaxFileSize {
			return nil, manifest.TooLarge("its rendering")
		}
		objects, err := manifest.Parse("the output of "+document.File, document.Text)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.GetName() == "" {
				// A hook may leave its name to the API server, but only an object with a name can be applied.
				object.SetName(strings.TrimRight(object.GetGenerateName(), "-."))
			}
			if hooks := object.GetAnnotations()["helm.sh/hook"]; hooks == "" || !c.SkipHooks && strings.Contains(hooks, "-install") {
				installed = append(installed, object)
			}
		}
	}
	return installed, nil
}
