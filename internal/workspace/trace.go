package workspace

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
)

// recorderCheck is how often a follower looks whether the recorder is still there.
const recorderCheck = 3 * time.Second

// record has the cluster and the installed plan's manager recorded. The work goes on if that fails.
func (w *Workspace) record(ctx context.Context, run string, plan *manifest.Plan) {
	account := rbac.Account{Namespace: plan.Deployment.Namespace, Name: plan.ServiceAccount()}
	if err := recorder.Ensure(ctx, w.Files, recorder.Spec{Run: run, Manager: account}); err != nil && ctx.Err() == nil {
		w.UI.Warnf("Nothing is being recorded for `ctrldev trace`: %v", err)
	}
}

// Record is the recorder's process.
func (w *Workspace) Record(ctx context.Context) error {
	c, runner, err := w.current()
	if err != nil || c == nil {
		return err
	}
	var sources recorder.Sources
	if audited, ok := c.(auditor); ok {
		sources.Audit = audited.FollowAudit
	}
	if runner != nil {
		sources.ManagerLog = func(ctx context.Context, to io.Writer) error { return runner.Logs(ctx, to, true) }
	}
	return recorder.Serve(ctx, w.Files, sources)
}

// Recording returns the live recording. Until ctx ends, a recorder that has been killed is started again.
func (w *Workspace) Recording(ctx context.Context) (*trace.Recording, error) {
	c, _, err := w.current()
	if err != nil {
		return nil, err
	} else if c == nil {
		return nil, errNoCluster()
	}
	w.resumeRecorder(ctx)
	go func() {
		for proc.Sleep(ctx, recorderCheck) == nil {
			w.resumeRecorder(ctx)
		}
	}()
	return trace.Live(recorder.Dir(w.Files)), nil
}

func (w *Workspace) resumeRecorder(ctx context.Context) {
	c, _, err := w.current()
	if err != nil || c == nil || recorder.Service(w.Files).Alive() {
		return
	}
	status, err := c.Status(ctx)
	if err == nil && status.State == cluster.Ready {
		err = recorder.Service(w.Files).Resume(ctx)
	}
	if err != nil {
		w.UI.Debugf("Starting the recorder: %v", err)
	}
}

// observation is the live recording, with what it takes to ask the cluster.
type observation struct {
	*trace.Recording
	manager rbac.Account
	client  *kube.Client
}

func (w *Workspace) observe(ctx context.Context) (o observation, err error) {
	if o.Recording, err = w.Recording(ctx); err != nil {
		return o, err
	}
	spec, err := recorder.LoadSpec(w.Files)
	if err != nil {
		return o, err
	}
	o.manager = spec.Manager
	o.client, err = kube.Connect(w.Files.Kubeconfig())
	return o, err
}

// Trace returns the live recording once it has all that has happened so far, and q with a short name of a kind spelled out.
func (w *Workspace) Trace(ctx context.Context, q trace.Query) (*trace.Recording, trace.Query, error) {
	o, err := w.observe(ctx)
	if err != nil {
		return nil, q, err
	}
	var expanding sync.WaitGroup
	if q.Kind != "" {
		expanding.Go(func() { q.Kind = expandShortName(o.client, q.Kind) })
	}
	if err := recorder.Sync(ctx, w.Files, o.client); err != nil && ctx.Err() == nil {
		w.UI.Warnf("The latest entries may be missing: %v", err)
	}
	expanding.Wait()
	return o.Recording, q, ctx.Err()
}

func expandShortName(client *kube.Client, name string) string {
	// Whatever part of the list there is will do.
	lists, _ := client.Core.Discovery().ServerPreferredResources()
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if slices.Contains(resource.ShortNames, strings.ToLower(name)) {
				return resource.Name
			}
		}
	}
	return name
}

// RBAC compares what the manager has asked for with what its roles grant.
func (w *Workspace) RBAC(ctx context.Context) (*rbac.Report, error) {
	o, err := w.observe(ctx)
	if err != nil {
		return nil, err
	}
	if record, err := w.Files.Record(); err == nil && record.Run == manager.None {
		return nil, failure.Hint(errors.New("no manager runs, because of --run none"), "run `ctrldev up`")
	}
	if o.manager.Name == host.AdminAccount {
		return nil, failure.Hint(errors.New("the manager runs with --as-admin, so its roles are never asked"), "run `ctrldev up` without that setting")
	}
	if err := recorder.Sync(ctx, w.Files, o.client); err != nil {
		return nil, failure.Hint(err, "see `ctrldev status`; `ctrldev up` starts a cluster that has stopped")
	}
	return rbac.Analyse(ctx, o.Recording, o.manager.User(), rbac.Access{Account: o.manager, Client: o.client.Core})
}
