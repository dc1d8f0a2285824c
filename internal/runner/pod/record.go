package pod

import (
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

const recordVersion = 1

// record is what was last deployed.
type record struct {
	Manager    manifest.Ref `json:"manager"`
	Supervised bool         `json:"supervised"`
	// Place counts the managers before it in its pod.
	Place  int         `json:"place,omitempty"`
	Leader kube.Leader `json:"leader,omitzero"`
	// Neighbours are the other managers of its pod.
	Neighbours []kube.Leader `json:"neighbours,omitempty"`
	// Digest, UID and Generation together show that neither the files nor the cluster have moved on.
	Digest     string    `json:"digest"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

func (r *Runner) path(name string) string {
	return filepath.Join(manager.Dir(r.project, manager.Pod, r.opts.Name), name)
}

func (r *Runner) record() (record, error) {
	var last record
	err := state.Load(r.path("deployed.json"), recordVersion, &last)
	// The first release noted no leader.
	last.Leader.Host, last.Leader.Program = last.Manager.Workload, manager.Program(r.opts.Name)
	return last, err
}

func (r *Runner) save(deployed record) error {
	return state.Save(r.path("deployed.json"), recordVersion, deployed)
}

func (r *Runner) recordOf(w *manifest.Workload) record {
	deployed := record{Manager: w.Ref(), Supervised: r.opts.supervised(), Place: w.Place(), Leader: kube.LeaderOf(w)}
	for _, neighbour := range w.Neighbours() {
		if neighbour.Name != w.Name {
			deployed.Neighbours = append(deployed.Neighbours, kube.LeaderOf(neighbour))
		}
	}
	return deployed
}
