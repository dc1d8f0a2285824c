package olm

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	examplesAnnotation = "alm-examples"
	createdAnnotation  = "createdAt"
)

// newBase is the least that validates, for an author who has written nothing yet.
func newBase(name string) (*unstructured.Unstructured, error) {
	csv := &unstructured.Unstructured{}
	csv.SetAPIVersion(v1alpha1.ClusterServiceVersionAPIVersion)
	csv.SetKind(KindCSV)
	annotate(csv, "capabilities", "Basic Install")
	var modes []v1alpha1.InstallMode
	for _, mode := range installModes {
		modes = append(modes, v1alpha1.InstallMode{Type: mode, Supported: mode == v1alpha1.InstallModeTypeAllNamespaces})
	}
	return csv, errors.Join(set(csv, name, "spec", "displayName"), set(csv, modes, "spec", "installModes"))
}

// describe returns base with what the manifests decide. It edits the fields as they were written, so that the rest stays so.
// generated says that base is an earlier result, and so has lists that no author wrote.
func (p *packing) describe(base *unstructured.Unstructured, generated bool, name, version string) (*unstructured.Unstructured, error) {
	csv := base.DeepCopy()
	// A base may have anything in the place of these.
	unstructured.RemoveNestedField(csv.Object, "spec", "install")
	unstructured.RemoveNestedField(csv.Object, "spec", "version")
	written, err := decode[v1alpha1.ClusterServiceVersion](csv)
	if err != nil {
		return nil, err
	}
	manifest.DropFields(csv.Object, isNull)
	csv.SetName(name + ".v" + version)
	if release := written.Spec.Release; len(release.Release) > 0 {
		csv.SetName(name + "-v" + version + "-" + release.String())
	}

	if len(p.examples) > 0 || written.Annotations[examplesAnnotation] == "" {
		text, err := json.MarshalIndent(append(manifest.Set{}, p.examples...), "", "  ")
		if err != nil {
			return nil, err
		}
		annotate(csv, examplesAnnotation, string(text))
	}
	for i, owned := range p.owned {
		for _, described := range written.Spec.CustomResourceDefinitions.Owned {
			if described.Name == owned.Name && described.Version == owned.Version && described.Kind == owned.Kind {
				p.owned[i] = described
			}
		}
	}
	webhooks, images := p.webhooks, written.Spec.RelatedImages
	if len(webhooks) == 0 && !generated {
		webhooks = written.Spec.WebhookDefinitions
	}
	if generated {
		images = authorsImages(base, images)
	}
	return csv, errors.Join(
		set(csv, version, "spec", "version"),
		set(csv, v1alpha1.NamedInstallStrategy{StrategyName: v1alpha1.InstallStrategyNameDeployment, StrategySpec: p.install}, "spec", "install"),
		set(csv, p.owned, "spec", "customresourcedefinitions", "owned"),
		set(csv, webhooks, "spec", "webhookdefinitions"),
		set(csv, p.relatedImages(images), "spec", "relatedImages"),
	)
}

// relatedImages returns those that variables name, so that a mirror copies them, and then the rest of written.
func (p *packing) relatedImages(written []v1alpha1.RelatedImage) (images []v1alpha1.RelatedImage) {
	add := func(image v1alpha1.RelatedImage, otherName string) {
		if slices.ContainsFunc(images, func(known v1alpha1.RelatedImage) bool { return known.Image == image.Image }) {
			return
		}
		if slices.ContainsFunc(images, func(known v1alpha1.RelatedImage) bool { return known.Name == image.Name }) {
			if image.Name = otherName; otherName == "" {
				return
			}
		}
		images = append(images, image)
	}
	for _, deployment := range p.install.DeploymentSpecs {
		pod := deployment.Spec.Template.Spec
		for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
			for _, variable := range container.Env {
				if name, related := strings.CutPrefix(variable.Name, "RELATED_IMAGE_"); related && variable.Value != "" {
					name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
					add(v1alpha1.RelatedImage{Name: name, Image: variable.Value}, deployment.Name+"-"+container.Name+"-"+name)
				}
			}
		}
	}
	for _, image := range written {
		add(image, "")
	}
	return images
}

// authorsImages leaves out those of a CSV's related images that are there because of a variable.
func authorsImages(csv *unstructured.Unstructured, images []v1alpha1.RelatedImage) []v1alpha1.RelatedImage {
	typed, err := decode[v1alpha1.ClusterServiceVersion](csv)
	if err != nil {
		return images
	}
	derived := (&packing{install: typed.Spec.InstallStrategy.StrategySpec}).relatedImages(nil)
	return slices.DeleteFunc(images, func(image v1alpha1.RelatedImage) bool {
		return slices.ContainsFunc(derived, func(named v1alpha1.RelatedImage) bool { return named.Image == image.Image })
	})
}

// set puts a typed value at a path, or removes what is there for an empty list.
func set(object *unstructured.Unstructured, typed any, path ...string) error {
	value, err := plain(typed)
	if err != nil {
		return err
	} else if value == nil {
		unstructured.RemoveNestedField(object.Object, path...)
		return nil
	}
	return unstructured.SetNestedField(object.Object, value, path...)
}

// plain returns a typed value as JSON holds it, without the fields that are null.
func plain(typed any) (value any, err error) {
	text, err := json.Marshal(typed)
	if err == nil {
		err = utiljson.Unmarshal(text, &value)
	}
	manifest.DropFields(value, isNull)
	return value, err
}

func isNull(_ string, field any) bool { return field == nil }
