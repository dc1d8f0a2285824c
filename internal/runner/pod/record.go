package pod

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const recordVersion = 1

// record is what was last deployed.
type record struct {
	Manager    manifest.Ref `json:"manager"`
	Supervised bool         `json:"supervised"`
	Image      string       `json:"image"`
	// Digest, UID and Generation together show that neither the files nor the cluster have moved on.
	Digest     string    `json:"digest"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

func (r *Runner) path(name string) string { return r.project.Path("pod", name) }

func (r *Runner) record() (record, error) {
	var last record
	err := state.Load(r.path("deployed.json"), recordVersion, &last)
	return last, err
}

func (r *Runner) save(deployed record) error {
	return state.Save(r.path("deployed.json"), recordVersion, deployed)
}
