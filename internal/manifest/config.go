package manifest

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/state"
)

// ConfigDigest changes with the ConfigMaps and Secrets that the manager's pod reads, which few managers do twice.
func (w *Workload) ConfigDigest() (string, error) {
	read := map[string]bool{}
	for _, source := range Sources(&w.Deployment.Spec.Template.Spec) {
		read[source.Name] = true
	}
	var objects []*unstructured.Unstructured
	for _, object := range w.Objects {
		if kind := object.GetKind(); (kind == "ConfigMap" || kind == "Secret") && object.GetNamespace() == w.Deployment.Namespace && read[object.GetName()] {
			objects = append(objects, object)
		}
	}
	content, err := json.Marshal(objects)
	return state.Digest(string(content)), err
}

// Source is a ConfigMap or a Secret that a pod reads.
type Source struct {
	Kind, Name string
	// Required says that someone must create it before the pod can start, and Mounted that it is a volume's.
	Required, Mounted bool
}

// Sources returns what a pod's volumes and its containers' variables refer to.
func Sources(pod *corev1.PodSpec) (sources []Source) {
	add := func(kind, name string, optional *bool, mounted bool) {
		// The controller manager publishes the cluster's CA in each new namespace.
		sources = append(sources, Source{kind, name, (optional == nil || !*optional) && name != "kube-root-ca.crt", mounted})
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.ConfigMap != nil:
			add("ConfigMap", volume.ConfigMap.Name, volume.ConfigMap.Optional, true)
		case volume.Secret != nil:
			add("Secret", volume.Secret.SecretName, volume.Secret.Optional, true)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					add("ConfigMap", source.ConfigMap.Name, source.ConfigMap.Optional, true)
				} else if source.Secret != nil {
					add("Secret", source.Secret.Name, source.Secret.Optional, true)
				}
			}
		}
	}
	for _, container := range pod.Containers {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				add("ConfigMap", source.ConfigMapRef.Name, source.ConfigMapRef.Optional, false)
			} else if source.SecretRef != nil {
				add("Secret", source.SecretRef.Name, source.SecretRef.Optional, false)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				add("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, false)
			} else if from != nil && from.SecretKeyRef != nil {
				add("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional, false)
			}
		}
	}
	return sources
}
