package workspace

import (
	"context"
	"errors"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/web"
)

// Status is what runs for a project.
type Status struct {
	Project    string         `json:"project"`
	Cluster    cluster.Status `json:"cluster"`
	Kubeconfig string         `json:"kubeconfig,omitempty"`
	// Manager is the main one. It is nil unless the cluster is ready and has one.
	Manager *manager.Status `json:"manager,omitempty"`
	// Managers has them all, the main one first, if there are several.
	Managers []manager.Status  `json:"managers,omitempty"`
	Forwards []forward.Forward `json:"forwards,omitempty"`
	// ReloadFailure is why a dev or debug that runs has not got the last edit into the cluster.
	ReloadFailure *web.Problem `json:"reloadFailure,omitempty"`
	// Samples is left to JudgeSamples, which takes longer than the rest.
	Samples []Sample `json:"samples,omitempty"`
}

// Status looks and changes nothing, so it needs no lock.
func (w *Workspace) Status(ctx context.Context) (Status, error) {
	status := Status{Project: w.Files.Root, Cluster: cluster.Status{State: cluster.Absent}}
	c, managers, err := w.current()
	if err != nil || c == nil {
		return status, err
	}
	if status.Cluster, err = c.Status(ctx); err != nil || status.Cluster.State != cluster.Ready {
		return status, err
	}
	status.Kubeconfig, status.ReloadFailure = w.Files.Kubeconfig(), loop.ReloadFailure(w.Files)
	all := make([]manager.Status, len(managers))
	pause, paused := loop.Paused(w.Files)
	for i, m := range managers {
		if all[i], err = m.Status(ctx); err != nil {
			return status, err
		}
		if paused && pause.Manager == m.name {
			all[i].State, all[i].Reason = manager.Paused, pause.Description
		}
	}
	if len(all) > 0 {
		status.Manager = &all[0]
	}
	if len(all) > 1 {
		status.Managers = all
	}
	status.Forwards, err = forward.List(w.Files)
	return status, err
}

// others returns all but the main manager.
func (s Status) others() []manager.Status { return s.Managers[min(1, len(s.Managers)):] }

// PrintForwards lists the addresses of the forwards as a result.
func PrintForwards(ui *term.UI, forwards []forward.Forward) {
	for _, f := range forwards {
		ui.Printf("%s → %s\n", ui.OutColour.Paint(term.Bold, f.URL), f.Target)
	}
}

func errNoCluster() error {
	return failure.Hint(errors.New("this project has no cluster"), "run `ctrldev up`")
}
