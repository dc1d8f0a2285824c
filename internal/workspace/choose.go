package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/doctor"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Choices returns the values of each flag of `up` that takes one of a few.
func Choices() map[string][]string {
	return map[string][]string{
		"cluster":  {cluster.Auto, cluster.Kind, cluster.Local, cluster.Existing},
		"run":      {manager.Auto, manager.Pod, manager.Host, manager.None},
		"webhooks": {manifest.WebhooksFail, manifest.WebhooksIgnore, manifest.WebhooksOff},
	}
}

func oneOf(flag, value string) error {
	if allowed := Choices()[flag]; value != "" && !slices.Contains(allowed, value) {
		return failure.Usage("--%s is %q; it must be one of %s", flag, value, strings.Join(allowed, ", "))
	}
	return nil
}

func (w *Workspace) checkSettings(p *project.Project) error {
	c := w.Config
	if c.BaseImage != "" && c.Dockerfile != "" || c.SkaffoldBuild && c.BaseImage+c.Dockerfile != "" {
		return failure.Usage("only one of --base-image, --dockerfile and --skaffold-build can be used")
	}
	if c.SkaffoldBuild && p.Skaffold == "" {
		return failure.Hint(failure.Usage("--skaffold-build needs a skaffold.yaml with an artifact for the manager"), "see `ctrldev inspect`")
	}
	err := cmp.Or(oneOf("cluster", c.Cluster), oneOf("run", c.Run), oneOf("webhooks", c.Webhooks), forward.Check(w.Files, c.Forward), w.checkCover())
	if err == nil && c.BaseImage != "" && p.Foreign != nil {
		err = failure.Hint(failure.Usage("--base-image takes a Go binary, and the manager is %s", p.Foreign.Title()), "change the FROM of its Dockerfile")
	}
	if err != nil || c.Run == manager.None || p.Foreign != nil {
		return err
	}
	return build.FindGo()
}

// choose settles --cluster and --run, given what the project has already.
func (w *Workspace) choose(ctx context.Context, had state.Record) (state.Record, error) {
	choice := state.Record{Cluster: cmp.Or(w.Config.Cluster, cluster.Auto), Run: cmp.Or(w.Config.Run, manager.Auto)}
	if had.Cluster != "" && choice.Cluster != had.Cluster {
		// A cluster whose creation failed holds nothing that could be lost.
		status, err := w.cluster(had.Cluster).Status(ctx)
		switch {
		case err == nil && status.State == cluster.Absent:
		case choice.Cluster == cluster.Auto:
			choice.Cluster = had.Cluster
		case had.Cluster == cluster.Existing:
			return choice, failure.Hint(fmt.Errorf("this project is on the existing cluster %s", status.Name), "run `ctrldev down` first, to leave it")
		case choice.Cluster == cluster.Existing:
			return choice, failure.Hint(fmt.Errorf("this project has a %s cluster", had.Cluster), "run `ctrldev down` first, which deletes that cluster and its objects")
		default:
			return choice, failure.Hint(fmt.Errorf("this project has a %s cluster, not a %s one", had.Cluster, choice.Cluster),
				"run `ctrldev down` first, which deletes that cluster and its objects")
		}
	}
	if err := w.checkExisting(choice); err != nil {
		return choice, err
	}
	if choice.Cluster == cluster.Auto {
		choice.Cluster = cluster.Kind
		if _, err := doctor.UsableEngine(ctx); err != nil {
			if ctx.Err() != nil || choice.Run == manager.Pod || failure.ExitCode(err) == failure.ExitMisuse {
				return choice, err
			}
			choice.Cluster = cluster.Local
			reason, _, _ := strings.Cut(err.Error(), "\n")
			w.UI.Infof("Using a local cluster, whose pods are simulated: %s.\nOnce an engine can run kind, `ctrldev down && ctrldev up` switches to it, without the objects.", strings.TrimRight(reason, ".:"))
		}
	}

	switch local := choice.Cluster == cluster.Local; {
	case choice.Run == manager.Pod && local:
		return choice, errPodOnLocal()
	case choice.Run == manager.Auto && local:
		choice.Run = manager.Host
	case choice.Run == manager.Auto:
		choice.Run = manager.Pod
	}
	if choice.Run == manager.Pod && w.Config.AsAdmin {
		return choice, failure.Hint(failure.Usage("--as-admin is for a manager on the host"), "add --run host")
	}
	return choice, nil
}
