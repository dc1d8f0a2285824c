package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// helm renders one chart. It links Helm's loader, engine and registry client, and none of what
// knows of clusters, plugins or the user's repositories.
func helm() int {
	var request render.Chart
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		fmt.Fprintln(os.Stderr, "ctrldev links only the part of Helm that renders charts, and has no helm command")
		return failure.ExitMisuse
	}
	var response render.ChartResponse
	ctx, charts := context.Background(), &chartLoader{}
	var chart *chartv2.Chart
	var err error
	if request.ParseOnly {
		err = parseChart(ctx, request.Source)
	} else if chart, err = charts.load(ctx, request); err == nil {
		if response.Documents, err = renderChart(ctx, chart, request); err != nil {
			err = failure.Hint(fmt.Errorf("the chart %s does not render: %w", request, err), "correct the chart or its values")
		}
	}
	if response.Dirs = charts.dirs; err != nil {
		response.Failure = &render.ChildError{Message: strings.TrimSpace(err.Error()), Hints: failure.Hints(err)}
	}
	return exitStatus(json.NewEncoder(os.Stdout).Encode(response))
}

// parseChart fetches no dependency. The engine parses every template before it runs any, and has no call that stops there.
func parseChart(ctx context.Context, dir string) error {
	chart, err := loader.LoadDir(dir)
	if err != nil {
		return err
	}
	scope, err := util.ToRenderValuesWithSchemaValidation(chart, nil, common.ReleaseOptions{}, common.DefaultCapabilities, true)
	if err != nil {
		return err
	}
	if _, err := (engine.Engine{}).RenderWithContext(ctx, chart, scope); err != nil && strings.HasPrefix(err.Error(), "parse error") {
		return err
	}
	return nil
}

func renderChart(ctx context.Context, chart *chartv2.Chart, request render.Chart) (documents []render.ChartDocument, err error) {
	if kind := chart.Metadata.Type; kind != "" && kind != "application" {
		return nil, fmt.Errorf("a %s chart cannot be installed", kind)
	}
	values, err := mergeValues(chart, request)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}
	if !request.SkipCRDs {
		for _, crd := range chart.CRDObjects() {
			documents = append(documents, render.ChartDocument{File: crd.Filename, Text: crd.File.Data})
			// One that is broken is reported with the other documents.
			defined, _ := manifest.Parse(crd.Filename, crd.File.Data)
			request.APIs = append(request.APIs, defined.APIs()...)
		}
	}
	capabilities, err := capabilitiesFor(request)
	if err != nil {
		return nil, err
	}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, failure.Hint(fmt.Errorf("it needs Kubernetes %s, not %s", wanted, capabilities.KubeVersion.Version), "choose another version with --k8s")
	}
	release := common.ReleaseOptions{Name: request.Release, Namespace: request.Namespace, Revision: 1, IsInstall: true}
	scope, err := util.ToRenderValues(chart, values, release, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, chart, scope)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		// Helm's way to split documents forgives a separator that a template has run into the next line.
		parts := releaseutil.SplitManifests(files[name])
		order := slices.Collect(maps.Keys(parts))
		sort.Sort(releaseutil.BySplitManifestsOrder(order))
		for _, key := range order {
			documents = append(documents, render.ChartDocument{File: name, Text: []byte(parts[key])})
		}
	}
	return documents, nil
}

// mergeValues returns the request's values as one, and puts its defaults below the chart's own.
func mergeValues(chart *chartv2.Chart, request render.Chart) (map[string]any, error) {
	defaults, err := loader.LoadValues(bytes.NewReader(request.Defaults))
	if err != nil {
		return nil, err
	}
	chart.Values = loader.MergeMaps(defaults, chart.Values)
	merged := map[string]any{}
	for _, source := range request.Values {
		values, err := loader.LoadValues(bytes.NewReader(source.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(source.File, "its values"), err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

func capabilitiesFor(request render.Chart) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if text := request.Kubernetes; text != "" {
		if strings.Count(text, ".") == 1 {
			text += ".0"
		}
		version, err := common.ParseKubeVersion(text)
		if err != nil {
			return nil, fmt.Errorf("%q is no version of Kubernetes: %w", request.Kubernetes, err)
		}
		capabilities.KubeVersion = *version
	}
	capabilities.APIVersions = slices.Concat(manifest.UsualAPIs(capabilities.KubeVersion.Minor), request.APIs)
	return capabilities, nil
}
