package manifest

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/state"
)

// ConfigDigest changes with the ConfigMaps and Secrets that the manager's pod reads, which few managers do twice.
func (p *Plan) ConfigDigest() (string, error) {
	read := configNames(&p.Deployment.Spec.Template.Spec)
	var objects []*unstructured.Unstructured
	for _, object := range p.Objects {
		if kind := object.GetKind(); (kind == "ConfigMap" || kind == "Secret") && object.GetNamespace() == p.Deployment.Namespace && read[object.GetName()] {
			objects = append(objects, object)
		}
	}
	content, err := json.Marshal(objects)
	return state.Digest(string(content)), err
}

func configNames(pod *corev1.PodSpec) map[string]bool {
	names := map[string]bool{}
	for _, volume := range pod.Volumes {
		switch {
		case volume.ConfigMap != nil:
			names[volume.ConfigMap.Name] = true
		case volume.Secret != nil:
			names[volume.Secret.SecretName] = true
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					names[source.ConfigMap.Name] = true
				} else if source.Secret != nil {
					names[source.Secret.Name] = true
				}
			}
		}
	}
	for _, container := range pod.Containers {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				names[source.ConfigMapRef.Name] = true
			} else if source.SecretRef != nil {
				names[source.SecretRef.Name] = true
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				names[from.ConfigMapKeyRef.Name] = true
			} else if from != nil && from.SecretKeyRef != nil {
				names[from.SecretKeyRef.Name] = true
			}
		}
	}
	return names
}
