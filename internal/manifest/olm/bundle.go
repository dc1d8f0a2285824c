// Package olm knows the registry+v1 bundles of the Operator Lifecycle Manager: how to make one from an
// operator's manifests, and which objects OLM makes of one.
package olm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// The places in a bundle's directory.
const (
	ManifestsDir    = "manifests"
	AnnotationsFile = "metadata/annotations.yaml"
	ScorecardFile   = "tests/scorecard/config.yaml"
)

// KindCSV is the kind of the object that describes an operator.
const KindCSV = v1alpha1.ClusterServiceVersionKind

const (
	mediaTypeKey      = "operators.operatorframework.io.bundle.mediatype.v1"
	manifestsKey      = "operators.operatorframework.io.bundle.manifests.v1"
	metadataKey       = "operators.operatorframework.io.bundle.metadata.v1"
	packageKey        = "operators.operatorframework.io.bundle.package.v1"
	channelsKey       = "operators.operatorframework.io.bundle.channels.v1"
	defaultChannelKey = "operators.operatorframework.io.bundle.channel.default.v1"
	testMediaTypeKey  = "operators.operatorframework.io.test.mediatype.v1"
	testConfigKey     = "operators.operatorframework.io.test.config.v1"

	mediaType = "registry+v1"
)

// namespaced has the kinds that a bundle may hold.
var namespaced = map[string]bool{
	KindCSV: true, manifest.KindCRD: false, "ClusterRole": false, "ClusterRoleBinding": false, "PriorityClass": false,
	"ConfigMap": true, "Secret": true, "Service": true, "ServiceAccount": true, "Role": true, "RoleBinding": true,
	"NetworkPolicy": true, "PodDisruptionBudget": true, "VerticalPodAutoscaler": true,
	"PodMonitor": true, "PrometheusRule": true, "ServiceMonitor": true,
	"ConsoleCLIDownload": false, "ConsoleLink": false, "ConsolePlugin": false, "ConsoleQuickStart": false, "ConsoleYAMLSample": false,
}

func isSupported(kind string) bool {
	_, supported := namespaced[kind]
	return supported
}

// Files are a bundle's, by their paths from its directory.
type Files map[string][]byte

// Bundle is what Files hold.
type Bundle struct {
	// CSV is nil if there is none.
	CSV *v1alpha1.ClusterServiceVersion
	// Manifests has the CSV too.
	Manifests   []Manifest
	Annotations map[string]string
}

// Manifest is an object, and the path of its file in the bundle.
type Manifest struct {
	*unstructured.Unstructured
	File string
}

// Parse refuses only what cannot be read. Problems says what else is wrong.
func Parse(files Files) (*Bundle, error) {
	var metadata struct{ Annotations map[string]string }
	text, err := manifest.CleanText(AnnotationsFile, files[AnnotationsFile])
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, &metadata); err != nil {
		return nil, failure.Hint(fmt.Errorf("%s: %w", AnnotationsFile, err), "correct the YAML")
	}
	b := &Bundle{Annotations: metadata.Annotations}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Dir(name) != ManifestsDir {
			continue
		}
		objects, err := manifest.Parse(name, files[name])
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			b.Manifests = append(b.Manifests, Manifest{object, name})
			if object.GetKind() != KindCSV {
				continue
			}
			if b.CSV != nil {
				return nil, failure.Hint(errors.New(name+" has a second ClusterServiceVersion"), "keep one in a bundle")
			}
			if b.CSV, err = decode[v1alpha1.ClusterServiceVersion](object); err != nil {
				return nil, failure.Hint(fmt.Errorf("%s: %w", name, err), "correct that field")
			}
		}
	}
	return b, nil
}

// Package is the name under which catalogs list the operator.
func (b *Bundle) Package() string { return b.Annotations[packageKey] }

// find returns the manifest of that kind and name. An empty name is any.
func (b *Bundle) find(kind, name string) (found Manifest) {
	if i := slices.IndexFunc(b.Manifests, func(m Manifest) bool { return m.GetKind() == kind && (name == "" || m.GetName() == name) }); i >= 0 {
		found = b.Manifests[i]
	}
	return found
}

func (b *Bundle) has(kind, name string) bool { return b.find(kind, name).Unstructured != nil }

// decode goes through JSON, whose errors name the field.
func decode[T any](object *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	text, err := json.Marshal(object.Object)
	if err == nil {
		err = json.Unmarshal(text, typed)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s is malformed: %w", manifest.Describe(object), err)
	}
	return typed, nil
}

// Image returns that of a container of one of the bundle's Deployments, or "".
func (b *Bundle) Image(deployment, container string) string {
	if b.CSV == nil {
		return ""
	}
	for _, described := range b.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		for _, found := range described.Spec.Template.Spec.Containers {
			if described.Name == deployment && found.Name == container {
				return found.Image
			}
		}
	}
	return ""
}
