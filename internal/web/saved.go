package web

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// ServeSaved serves the page of a file that `ctrldev trace --save` has written. It needs no cluster.
func ServeSaved(ctx context.Context, port int, file string) (*Server, error) {
	recording, err := trace.Open(file)
	if err != nil {
		return nil, err
	}
	var timelines timelines
	var roots atomic.Pointer[resourcesView]
	roots.Store(&resourcesView{Rows: []headline{}, Loading: true})

	api := http.NewServeMux()
	api.Handle("GET /api/state", answer(func(url.Values) stateView {
		return stateView{Title: filepath.Base(file), Saved: true, SavedAt: recording.Saved()}
	}))
	api.Handle("GET /api/resources", answer(func(url.Values) *resourcesView { return roots.Load() }))
	api.Handle("GET /api/timeline", answer(timelines.entriesView))
	api.Handle("GET /api/logs", answer(timelines.logView))

	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	reading.Go(func() { timelines.serve(ctx, recording) })
	reading.Go(func() { roots.Store(rootsOf(ctx, recording)) })
	stop := func() {
		cancel()
		reading.Wait()
	}
	server, err := serve(ctx, port, api, stop)
	if err != nil {
		stop()
	}
	return server, err
}

// rootsOf lists the objects that the timeline passes a verdict on, each with its last one.
// Those of built-in kinds are the manager's housekeeping, unless it has no others.
func rootsOf(ctx context.Context, recording *trace.Recording) *resourcesView {
	roots := map[reference]headline{}
	err := recording.Read(ctx, trace.Query{}, func(e trace.Entry) error {
		if n := e.Notice; n != nil && (n.Type == trace.Settled || n.Type == trace.Unsettled || n.Type == trace.Unanswered) {
			roots[e.Object.Ref] = headline{reference: e.Object.Ref, State: string(n.Type), Tone: noticeTone(n.Type)}
		}
		return nil
	})
	rows := slices.AppendSeq([]headline{}, maps.Values(roots))
	anyCustom := slices.ContainsFunc(rows, headline.IsCustom)
	rows = slices.DeleteFunc(rows, func(row headline) bool {
		return !row.IsCustom() && (anyCustom || row.Kind == "Event" || row.Kind == "Lease")
	})
	slices.SortFunc(rows, headline.compare)
	return &resourcesView{Rows: rows, Problem: ProblemOf(err)}
}
