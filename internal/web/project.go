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
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// linger outlasts a reload of the page, and the pauses between the requests of one in the background.
	linger = 15 * time.Second
	// lookPeriod is how often the status and the metrics are read, and a collector that has failed is tried again.
	lookPeriod = 2 * time.Second
)

// Project is what the page of a running project is made from.
type Project struct {
	Files     *state.Project
	Status    func(context.Context) (Status, error)
	Recording func(context.Context) (*trace.Recording, error)
	// Loop returns nil unless `dev` or `debug` runs.
	Loop func() *Loop
}

// ServeProject serves a project's page on port, or on any free one if that is 0.
// Nothing is read from the cluster or the manager unless a browser has the page open.
func ServeProject(ctx context.Context, port int, project Project) (*Server, error) {
	current := &onDemand[*observer]{linger: linger, start: func() (*observer, func(context.Context)) {
		o := &observer{Project: project}
		o.feeds.Store(&feeds{})
		return o, o.run
	}}
	feeds := func() *feeds { return current.get().feeds.Load() }
	api := http.NewServeMux()
	api.Handle("GET /api/state", answer(func(url.Values) stateView { return current.get().view() }))
	api.Handle("GET /api/resources", answer(func(url.Values) resourcesView { return feeds().objects.list() }))
	api.Handle("GET /api/tree", answer(func(query url.Values) treeView { return feeds().objects.tree(query) }))
	api.Handle("GET /api/logs", answer(func(query url.Values) feedView[logRow] { return feeds().timeline.logView(query) }))
	api.Handle("GET /api/charts", answer(func(query url.Values) chartsView { return feeds().history.view(query) }))
	api.Handle("GET /api/timeline", answer(func(query url.Values) feedView[entryRow] { return feeds().timeline.entriesView(query) }))
	return serve(ctx, port, api, current.close)
}

// observer follows a project while its page is open.
type observer struct {
	Project
	latest atomic.Pointer[stateView]
	feeds  atomic.Pointer[feeds]
}

// feeds hold what has been collected from one cluster.
type feeds struct {
	objects  objects
	history  history
	timeline timelines
}

func (o *observer) view() stateView {
	var view stateView
	if latest := o.latest.Load(); latest != nil {
		view = *latest
	}
	view.Title, view.Loop = filepath.Base(o.Files.Root), o.Loop()
	// Both may quote the manager's last words.
	objects := &o.feeds.Load().objects
	if view.Loop != nil && view.Loop.Failure != nil {
		view.Loop.Failure.Message = objects.conceal(view.Loop.Failure.Message)
	}
	if view.Status != nil && view.Status.Manager != nil && view.Status.Manager.Reason != "" {
		status, manager := *view.Status, *view.Status.Manager
		manager.Reason = objects.conceal(manager.Reason)
		status.Manager, view.Status = &manager, &status
	}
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
		o.latest.Store(&stateView{Status: &status, Problem: ProblemOf(err)})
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
	f := &feeds{}
	o.feeds.Store(f)
	client, err := deploy.Connect(o.Files.Kubeconfig())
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
				f.timeline.serve(ctx, recording)
			}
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
