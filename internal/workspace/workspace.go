// Package workspace opens a project, and picks its cluster, builders and runners. No other package knows their types.
package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/cluster/local"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/doctor"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Workspace is one project's cluster and managers.
type Workspace struct {
	Files  *state.Files
	Config config.Config
	Store  *envtest.Store
	UI     *term.UI
	// ContextTyped says that --context is on the command line.
	ContextTyped bool
	// coverDir has the counters of all the throwaway clusters of one command.
	coverDir string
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

func (w *Workspace) cluster(choice string) Cluster {
	if c := w.Config; choice == cluster.Existing {
		return existing.New(w.Files, w.UI, existing.Options{Context: c.Context, Kubeconfig: c.Kubeconfig, Registry: c.Registry, Typed: w.ContextTyped, TakeOver: c.TakeOver})
	}
	pinned, _ := project.KubernetesVersion(w.Files.Root)
	if choice == cluster.Local {
		return local.New(w.Files, w.UI, w.Store, local.Options{K8s: cmp.Or(w.Config.K8s, pinned)})
	}
	return kindcluster.New(w.Files, w.UI, kindcluster.Options{
		NodeImage: w.Config.NodeImage, K8s: w.Config.K8s, DefaultK8s: pinned, KindConfig: w.Config.KindConfig, Preflight: doctor.Preflight,
	})
}

// runner returns nil where no manager can run. image is for a pod, and nil if the runner will start nothing.
func (w *Workspace) runner(c Cluster, s seat, image *pod.Image, opts manager.Options) loop.Runner {
	if reacher, ok := c.(hostReacher); ok && s.run == manager.Host {
		_, simulated := c.(*local.Cluster)
		return host.New(w.Files, w.UI, reacher.Host, host.Options{
			Options: opts, Root: w.Files.Root, AsAdmin: w.Config.AsAdmin, Simulated: simulated, Operands: w.Config.Operands,
		})
	}
	nodes, ok := c.(pod.Nodes)
	if ok && s.run == manager.Host {
		tunnel := func(ctx context.Context) (*corev1.Container, error) {
			return pod.TunnelContainer(ctx, w.Files, w.UI, nodes, opts.Name)
		}
		return host.New(w.Files, w.UI, nil, host.Options{Options: opts, Root: w.Files.Root, Tunnel: tunnel})
	} else if ok && s.run == manager.Pod {
		return pod.New(w.Files, w.UI, nodes, pod.Options{
			Options: opts, Image: image, Package: s.Package, Interpreter: s.interpreter(), HelpersRegistry: w.Config.DebugHelpersRegistry,
		})
	}
	return nil
}

// forwards converges the background port-forwards. Simulated pods have no ports.
func (w *Workspace) forwards(ctx context.Context, choice state.Record, more []string) ([]forward.Forward, error) {
	if choice.Cluster == cluster.Local {
		if len(w.Config.Forward) > 0 {
			w.UI.Debugf("Forwarding no ports, because the local cluster's pods are simulated")
		}
		return nil, nil
	}
	specs := slices.Clone(w.Config.Forward)
	for i, spec := range specs {
		// One that names no namespace follows the samples.
		if namespace := guest.Of(w.Files.Dir).Terms().Namespace; namespace != "" && strings.Count(spec, "/") == 1 {
			specs[i] = namespace + "/" + spec
		}
	}
	return forward.Ensure(ctx, w.Files, append(specs, more...))
}
