package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// inflate replaces the helmCharts of the kustomization in dir with resources that exist only in memory.
// Kustomize's own way runs a program that cannot be interrupted, and unpacks what it fetches among the user's files.
func (f *kustomizeFiles) inflate(dir string, kustomization *types.Kustomization) error {
	home := types.HelmDefaultHome
	if globals := kustomization.HelmGlobals; globals != nil {
		home = cmp.Or(globals.ChartHome, home)
	}
	for i, wanted := range kustomization.HelmCharts {
		chart, err := chartOf(wanted, dir, within(dir, home))
		if err != nil {
			return failure.Hint(fmt.Errorf("the kustomization in %s: %w", dir, err), "correct its helmCharts")
		}
		chart.Namespace = cmp.Or(wanted.Namespace, kustomization.Namespace, f.namespace, metav1.NamespaceDefault)
		objects, err := f.renderChart(chart)
		if err != nil {
			return err
		}
		for _, object := range objects {
			// The mark keeps a kustomization's namespace from replacing one that was chosen for the chart, or by it.
			if own := object.GetNamespace(); own != "" && (wanted.Namespace != "" || own != chart.Namespace) {
				annotated := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
				metav1.SetMetaDataAnnotation(&annotated, konfig.HelmGeneratedAnnotation, "true")
				object.SetAnnotations(annotated.Annotations)
			}
		}
		name := fmt.Sprintf("helmCharts-%d.rendered.yaml", i+1)
		if f.rendered[filepath.Join(dir, name)], err = asYAML(objects); err != nil {
			return err
		}
		kustomization.Resources = append(kustomization.Resources, name)
	}
	kustomization.HelmCharts, kustomization.HelmGlobals = nil, nil
	return nil
}

func chartOf(wanted types.HelmChart, dir, home string) (Chart, error) {
	chart := Chart{
		Source: filepath.Join(home, wanted.Name), Release: cmp.Or(wanted.ReleaseName, wanted.NameTemplate, "release-name"),
		Kubernetes: wanted.KubeVersion, APIs: wanted.ApiVersions, SkipCRDs: !wanted.IncludeCRDs, SkipHooks: wanted.SkipHooks,
	}
	if wanted.Name == "" {
		return chart, errors.New("a chart has no name")
	}
	if wanted.Repo != "" && wanted.Version != "" {
		chart.Source = filepath.Join(home, wanted.Name+"-"+wanted.Version, wanted.Name)
	}
	if _, err := os.Stat(chart.Source); err != nil && wanted.Repo != "" {
		chart.Source, chart.Version = strings.TrimSuffix(wanted.Repo, "/")+"/"+wanted.Name, wanted.Version
		if wanted.Devel {
			chart.Version = cmp.Or(chart.Version, ">0.0.0-0")
		}
	}

	var file, inline []Values
	if download.IsURL(wanted.ValuesFile) {
		return chart, fmt.Errorf("the valuesFile of the chart %s must be a path, not a URL", wanted.Name)
	} else if wanted.ValuesFile != "" {
		file = []Values{{File: within(dir, wanted.ValuesFile)}}
	}
	if len(wanted.ValuesInline) > 0 {
		text, err := json.Marshal(wanted.ValuesInline)
		if err != nil {
			return chart, err
		}
		inline = []Values{{Text: text}}
	}
	switch how := cmp.Or(wanted.ValuesMerge, "override"); {
	case how != "override" && how != "merge" && how != "replace":
		return chart, fmt.Errorf("valuesMerge is %q; it must be merge, override or replace", how)
	case how == "override" || inline == nil:
		chart.Values = append(file, inline...)
	case how == "replace":
		chart.Values = inline
	case file == nil:
		chart.Defaults = inline[0].Text
	default:
		chart.Values = append(inline, file...)
	}
	for _, name := range wanted.AdditionalValuesFiles {
		chart.Values = append(chart.Values, Values{File: within(dir, name)})
	}
	return chart, nil
}

func asYAML(objects manifest.Set) (stream []byte, err error) {
	for _, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		stream = fmt.Appendf(stream, "---\n%s", text)
	}
	return stream, nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
