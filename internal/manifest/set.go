// Package manifest parses Kubernetes objects, and adapts them for development.
package manifest

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Set is a list of objects of any kinds.
type Set []*unstructured.Unstructured

// Ref finds the manager's container in a Set.
type Ref struct {
	Namespace  string `json:"namespace"`
	Deployment string `json:"deployment"`
	Container  string `json:"container"`
}

// Plan is an overlay made ready for a development cluster.
type Plan struct {
	// Objects is everything but the manager's Deployment.
	Objects Set
	// Deployment is the manager's; a runner deploys it or imitates it.
	Deployment *appsv1.Deployment
	// Container names the manager's container.
	Container string
	// Notes tell the user what was changed or left out.
	Notes []string
}

// ServiceAccount names the manager's account, which is in the namespace of Deployment.
func (p *Plan) ServiceAccount() string {
	pod := p.Deployment.Spec.Template.Spec
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")
}

// Manager returns the manager's container, inside Deployment.
func (p *Plan) Manager() *corev1.Container {
	containers := p.Deployment.Spec.Template.Spec.Containers
	for i := range containers {
		if containers[i].Name == p.Container {
			return &containers[i]
		}
	}
	return nil
}
