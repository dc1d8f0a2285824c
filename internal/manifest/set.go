// Package manifest parses Kubernetes objects, and adapts them for development.
package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Set is a list of objects of any kinds.
type Set []*unstructured.Unstructured

// Plan is an overlay made ready for a development cluster.
type Plan struct {
	// Objects is everything but the managers' workloads.
	Objects Set
	// Workloads has one for each manager. The main manager's is the first.
	Workloads []*Workload
	// Notes tell the user what was changed or left out.
	Notes []string

	spared []Ref
}

// Workload returns that of the named manager, or nil. The main manager has no name.
func (p *Plan) Workload(manager string) *Workload {
	for _, w := range p.Workloads {
		if w.Name == manager {
			return w
		}
	}
	return nil
}
