package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

const (
	// linger outlasts a reload of the page, and the pauses between the requests of one in the background.
	linger = 15 * time.Second
	// lookPeriod is how often the status and the metrics are read, and a collector that has failed is tried again.
	lookPeriod = 2 * time.Second
)

// Live is what the page of a running project is made from.
type Live struct {
	Files     *state.Files
	Status    func(context.Context) (Status, error)
	Recording func(context.Context) (*trace.Recording, error)
	// Allows says whether the manager has a permission by now.
	Allows func(context.Context, *kube.Client, trace.Permission) (bool, error)
	// Grants is how the project mends a refusal.
	Grants rbac.Style
	// Loop returns nil unless `dev` or `debug` runs.
	Loop func() *Loop
}

// ServeProject serves a project's page on port, or on any free one if that is 0.
// Nothing is read from the cluster or the manager unless a browser has the page open.
func ServeProject(ctx context.Context, port int, project Live) (*Server, error) {
	current := &onDemand[*observer]{linger: linger, start: func() (*observer, func(context.Context)) {
		o := &observer{Live: project}
		o.feeds.Store(&feeds{})
		return o, o.run
	}}
	feeds := func() *feeds { return current.get().feeds.Load() }
	api := http.NewServeMux()
	api.Handle("GET /api/state", answer(func(url.Values) stateView { return current.get().view() }))
	api.Handle("GET /api/resources", answer(func(url.Values) resourcesView { return current.get().scene().list() }))
	api.Handle("GET /api/tree", answer(func(query url.Values) treeView { return current.get().scene().tree(query) }))
	api.Handle("GET /api/logs", answer(func(query url.Values) feedView[logRow] { return feeds().timeline.logView(query) }))
	api.Handle("GET /api/charts", answer(func(query url.Values) chartsView { return feeds().history.view(query) }))
	api.Handle("GET /api/timeline", answer(func(query url.Values) feedView[entryRow] { return feeds().timeline.entriesView(query) }))
	return serve(ctx, port, api, current.close)
}

// observer follows a project while its page is open.
type observer struct {
	Live
	latest atomic.Pointer[stateView]
	feeds  atomic.Pointer[feeds]
}

// feeds hold what has been collected from one cluster.
type feeds struct {
	objects   objects
	history   history
	timeline  timelines
	incidents incidents
}

func (o *observer) scene() scene {
	f := o.feeds.Load()
	s := scene{objects: &f.objects, past: &f.incidents.past, Circumstances: readiness.Circumstances{Now: time.Now(), Grants: o.Grants}}
	if latest := o.latest.Load(); latest != nil {
		s.SimulatedPods, s.ManagerDown = latest.Status.Cluster.SimulatedPods, latest.Status.ManagerDown
	}
	return s
}

func (o *observer) view() stateView {
	var view stateView
	if latest := o.latest.Load(); latest != nil {
		view = *latest
	}
	view.Title, view.Loop = filepath.Base(o.Files.Root), o.Loop()
	// These may quote the manager's last words, or its webhook's.
	f := o.feeds.Load()
	objects := &f.objects
	if view.Loop != nil && view.Loop.Failure != nil {
		view.Loop.Failure.Message = objects.conceal(view.Loop.Failure.Message)
	}
	if view.leftOut != "" {
		view.leftOut = objects.conceal(view.leftOut)
	}
	if view.Status != nil && view.Status.Manager != nil {
		status := *view.Status
		masked := append([]manager.Status{*status.Manager}, status.Others...)
		for i, m := range masked {
			if m.Reason != "" {
				masked[i].Reason = objects.conceal(m.Reason)
			}
		}
		status.Manager, status.Others, view.Status = &masked[0], masked[1:], &status
	}
	view.Alerts = view.alerts(&f.incidents, time.Now())
	return view
}

// run keeps the status current. It starts the feeds afresh when the cluster comes, goes or is replaced.
func (o *observer) run(ctx context.Context) {
	// client-go would write its retries into the terminal.
	ctx = logr.NewContext(ctx, logr.Discard())
	// had is the kubeconfig of the cluster that is being followed, and empty while there is none.
	var had *string
	stop := func() {}
	every(ctx, lookPeriod, func() {
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		status, err := o.Status(limited)
		o.latest.Store(&stateView{Status: &status, Problem: ProblemOf(err), leftOut: samplesLeftOut(o.Files)})
		// A cluster that is only slow to answer keeps what has been collected.
		if had != nil && (err != nil || status.Cluster.State == cluster.Unhealthy) {
			return
		}
		var now string
		if status.Cluster.State == cluster.Ready {
			kubeconfig, _ := os.ReadFile(o.Files.Kubeconfig())
			now = string(kubeconfig)
		}
		if had == nil || now != *had {
			stop()
			had, stop = &now, o.collect(ctx, now != "")
		}
	})
	stop()
}

func (o *observer) collect(ctx context.Context, ready bool) (stop func()) {
	f := &feeds{incidents: incidents{grants: o.Grants}}
	o.feeds.Store(f)
	client, err := kube.Connect(o.Files.Kubeconfig())
	if !ready {
		err = failure.Hint(errors.New("the cluster is not running"), "run `ctrldev up`")
	}
	if err != nil {
		for _, feed := range []*trouble{&f.objects.trouble, &f.history.trouble, &f.timeline.trouble} {
			feed.report(err)
		}
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var collecting sync.WaitGroup
	collecting.Go(func() { f.objects.watch(ctx, client, o.Files) })
	collecting.Go(func() {
		every(ctx, lookPeriod, func() {
			recording, err := o.Recording(ctx)
			if f.timeline.report(err); err == nil {
				var following sync.WaitGroup
				following.Go(func() { f.incidents.follow(ctx, recording) })
				f.timeline.serve(ctx, recording)
				following.Wait()
			}
		})
	})
	collecting.Go(func() {
		every(ctx, lookPeriod, func() {
			f.incidents.noteManager(o.latest.Load().Status.Manager, time.Now())
			f.incidents.forgive(func(p trace.Permission) bool {
				allowed, _ := o.Allows(ctx, client, p) // if that is not known, the refusal stands
				return allowed
			})
		})
	})
	collecting.Go(func() {
		every(ctx, lookPeriod, func() { f.history.scrape(ctx, client, o.latest.Load().Status.Manager) })
	})
	return func() {
		cancel()
		collecting.Wait()
	}
}

// trouble is why a feed is not current, if it is not.
type trouble struct{ current atomic.Pointer[Problem] }

func (t *trouble) report(err error)  { t.current.Store(ProblemOf(err)) }
func (t *trouble) problem() *Problem { return t.current.Load() }
