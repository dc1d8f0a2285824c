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
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
)

// recorderCheck is how often a follower looks whether the recorder is still there.
const recorderCheck = 3 * time.Second

// record has the cluster and the installed plan's managers recorded. The work goes on if that fails.
func (s *site) record(ctx context.Context, plan *manifest.Plan) {
	var subjects []recorder.Subject
	for _, seat := range s.seats {
		if w := plan.Workload(seat.Name); w != nil {
			subjects = append(subjects, recorder.Subject{Name: seat.Name, Run: seat.run, Account: rbac.Account{Namespace: w.Deployment.Namespace, Name: w.ServiceAccount()}})
		}
	}
	// No list is stored for none, and the recorder starts anew if its spec differs from the stored one.
	spec := recorder.Spec{Subject: subjects[0], Others: append([]recorder.Subject(nil), subjects[1:]...)}
	if err := recorder.Ensure(ctx, s.Files, spec); err != nil && ctx.Err() == nil {
		s.UI.Warnf("Nothing is being recorded for `ctrldev trace`: %v", err)
	}
}

// Record is the recorder's process.
func (w *Workspace) Record(ctx context.Context) error {
	c, managers, err := w.current()
	if err != nil || c == nil {
		return err
	}
	var sources recorder.Sources
	if audited, ok := c.(auditor); ok {
		sources.Audit = audited.FollowAudit
	} else {
		sources.Audit = w.proxiedRequests(c)
	}
	if len(managers) > 0 {
		sources.ManagerLog = func(ctx context.Context, of recorder.Subject, to io.Writer) error {
			if m := w.resume(c, of.Run, of.Name); m.Runner != nil {
				return m.Logs(ctx, to, true)
			}
			<-ctx.Done()
			return nil
		}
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
	managers []recorder.Subject
	client   *kube.Client
}

func (w *Workspace) observe(ctx context.Context) (o observation, err error) {
	if o.Recording, err = w.Recording(ctx); err != nil {
		return o, err
	}
	spec, err := recorder.LoadSpec(w.Files)
	if err != nil {
		return o, err
	}
	w.tellOfUnseen()
	o.managers = spec.Subjects()
	o.client, err = kube.Connect(w.Files.Kubeconfig())
	return o, err
}

// Trace returns the live recording once it has all that has happened so far, and q with a short name of a kind spelled out.
func (w *Workspace) Trace(ctx context.Context, q trace.Query) (*trace.Recording, trace.Query, error) {
	o, err := w.observe(ctx)
	if err != nil {
		return nil, q, err
	}
	if w.Config.Manager != "" {
		managers, _, err := w.chosen(ctx)
		if err != nil {
			return nil, q, err
		}
		q.Manager = &managers[0].name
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

// RBACStyle says how the project grants permissions.
func RBACStyle(files *state.Files) rbac.Style { return rbac.Style{Rules: !project.IsGo(files.Root)} }

// RBAC compares what the managers have asked for with what their roles grant, once for each account.
func (w *Workspace) RBAC(ctx context.Context) (*rbac.Report, error) {
	o, err := w.observe(ctx)
	if err != nil {
		return nil, err
	}
	managers, _, err := w.chosen(ctx)
	if err != nil {
		return nil, err
	}
	if err := recorder.Sync(ctx, w.Files, o.client); err != nil {
		return nil, failure.Hint(err, "see `ctrldev status`; `ctrldev up` starts a cluster that has stopped")
	}
	var reports []*rbac.Report
	for _, subject := range o.managers {
		account := subject.Account
		if !slices.ContainsFunc(managers, func(m running) bool { return m.name == subject.Name }) ||
			slices.ContainsFunc(reports, func(r *rbac.Report) bool { return r.User == account.User() }) {
			continue
		}
		if account.Name == host.AdminAccount {
			return nil, failure.Hint(errors.New("the manager runs with --as-admin, so its roles are never asked"), "run `ctrldev up` without that setting")
		}
		report, err := rbac.Analyse(ctx, o.Recording, account.User(), rbac.Access{Account: account, Client: o.client.Core}, RBACStyle(w.Files))
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	if len(reports) == 0 {
		return nil, failure.Hint(errors.New("nothing has been recorded of that manager"), "run `ctrldev up`")
	}
	reports[0].Others = reports[1:]
	return reports[0], nil
}
