package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/doctor"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/forward"
	"github.com/ctrldev/ctrldev/internal/hostrun"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/localcluster"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/podrun"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Workspace is one project's cluster and manager. This file is the only one that knows their types.
type Workspace struct {
	Files  *state.Project
	Config config.Config
	Store  *envtest.Store
	UI     *term.UI
}

// Choices returns the values of each flag of `up` that takes one of a few.
func Choices() map[string][]string {
	return map[string][]string{
		"cluster":  {cluster.Auto, cluster.Kind, cluster.Local},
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

// repair returns the project's record, once the holder of its lock has made good what a crash has cost.
func (w *Workspace) repair(ctx context.Context) (state.Record, error) {
	record, err := w.Files.Record()
	if err == nil && record.Rebuilt {
		w.UI.Warnf("the project's record was missing or damaged; it is rebuilt from the files of its %s cluster", record.Cluster)
		err = w.Files.SaveRecord(record)
	}
	if err != nil {
		return record, err
	}
	// Each of these would run beside its successor.
	return record, proc.StopStrays(ctx, w.Files.Owns)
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
		default:
			return choice, failure.Hint(fmt.Errorf("this project has a %s cluster, not a %s one", had.Cluster, choice.Cluster),
				"run `ctrldev down` first, which deletes that cluster and its objects")
		}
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
		return choice, failure.Hint(failure.Usage("--run pod needs a kind cluster: the pods of a local one are simulated"), "use --run host, or --cluster kind")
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

func (w *Workspace) cluster(choice string) Cluster {
	pinned, _ := project.KubernetesVersion(w.Files.Root)
	if choice == cluster.Local {
		return localcluster.New(w.Files, w.UI, w.Store, localcluster.Options{K8s: cmp.Or(w.Config.K8s, pinned)})
	}
	return kindcluster.New(w.Files, w.UI, kindcluster.Options{
		NodeImage: w.Config.NodeImage, K8s: w.Config.K8s, DefaultK8s: pinned, KindConfig: w.Config.KindConfig, Preflight: doctor.Preflight,
	})
}

// runner returns nil for --run none. p is nil for a runner that will start nothing.
func (w *Workspace) runner(choice string, c Cluster, p *project.Project, opts manager.Options) Runner {
	if choice == manager.Host {
		return hostrun.New(w.Files, w.UI, c.Host, hostrun.Options{Options: opts, Root: w.Files.Root, AsAdmin: w.Config.AsAdmin})
	}
	if nodes, ok := c.(*kindcluster.Cluster); ok && choice == manager.Pod {
		options := podrun.Options{Options: opts, HelpersRegistry: w.Config.DebugHelpersRegistry, BaseImage: w.Config.BaseImage, Dockerfile: w.Config.Dockerfile}
		if p != nil && w.Config.SkaffoldBuild {
			options.SkaffoldConfig, options.SkaffoldImage = p.Skaffold, p.SkaffoldImage
		}
		return podrun.New(w.Files, w.UI, nodes, options)
	}
	return nil
}

// forwards converges the background port-forwards. Simulated pods have no ports.
func (w *Workspace) forwards(ctx context.Context, choice state.Record) ([]forward.Forward, error) {
	if choice.Cluster == cluster.Local {
		if len(w.Config.Forward) > 0 {
			w.UI.Debugf("Forwarding no ports, because the local cluster's pods are simulated")
		}
		return nil, nil
	}
	return forward.Ensure(ctx, w.Files, w.Config.Forward)
}

// current returns the cluster and the runner that the project has now.
func (w *Workspace) current() (Cluster, Runner, error) {
	record, err := w.Files.Record()
	if err != nil || record.Cluster == "" {
		return nil, nil, err
	}
	c := w.cluster(record.Cluster)
	return c, w.runner(record.Run, c, nil, manager.Options{}), nil
}
