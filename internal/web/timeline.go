package web

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// keptEntries bounds a strand, and so how far back a search reaches.
	keptEntries = 5000
	// keptStrands lets several tabs each show another object.
	keptStrands = 6
	// firstAnswer is how long a request waits for a new strand's stored entries.
	firstAnswer = 2 * time.Second
)

// timelines follows a recording once for each object that a page shows.
type timelines struct {
	trouble
	mu sync.Mutex
	// begin is nil unless serve is running.
	begin   func(reference) *strand
	strands *lru.Cache
}

// strand is the end of the timeline of an object and what it owns, or of all objects.
type strand struct {
	trouble
	stop     context.CancelFunc
	caughtUp chan struct{}
	// cut is set before caughtUp is closed, if the recording goes back further than what was read.
	cut bool
	// expiry drops it once no page asks.
	expiry *time.Timer

	mu      sync.Mutex
	entries []entryRow
	log     []logRow
	added   int
	newest  time.Time
}

// serve reads from recording whatever is asked for, until ctx ends.
func (t *timelines) serve(ctx context.Context, recording *trace.Recording) {
	var reading sync.WaitGroup
	t.mu.Lock()
	strands := lru.NewWithEvictionFunc(keptStrands, func(_ lru.Key, s any) { s.(*strand).stop() })
	t.strands = strands
	t.begin = func(of reference) *strand {
		ctx, cancel := context.WithCancel(ctx)
		s := &strand{caughtUp: make(chan struct{}), expiry: time.AfterFunc(linger, func() { strands.Remove(of) })}
		s.stop = func() {
			s.expiry.Stop()
			cancel()
		}
		strands.Add(of, s)
		reading.Go(func() { s.read(ctx, recording, of) })
		return s
	}
	t.mu.Unlock()
	<-ctx.Done()
	t.mu.Lock()
	t.begin = nil
	t.mu.Unlock()
	reading.Wait()
}

// strandOf returns nil unless serve is running.
func (t *timelines) strandOf(object reference) *strand {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begin == nil {
		return nil
	}
	if s, found := t.strands.Get(object); found {
		s.(*strand).expiry.Reset(linger)
		return s.(*strand)
	}
	return t.begin(object)
}

func (s *strand) read(ctx context.Context, recording *trace.Recording, of reference) {
	caughtUp := sync.OnceFunc(func() { close(s.caughtUp) })
	defer caughtUp()
	query := trace.Query{Last: keptEntries, Follow: true, CaughtUp: func(cut bool) {
		s.cut = cut
		caughtUp()
	}}
	if of.Name != "" {
		query.Kind, query.Namespace, query.Name = of.Kind+"."+of.Group, of.Namespace, of.Name
	}
	err := recording.Read(ctx, query, s.add)
	if ctx.Err() == nil && !errors.Is(err, trace.ErrNotRecorded) {
		s.report(err)
	}
}

func (s *strand) add(e trace.Entry) error {
	row := rowOf(e)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added++
	row.ID = s.added
	if e.Time.After(s.newest) {
		s.newest = e.Time
	}
	s.entries = appendKept(s.entries, row)
	if e.Log != nil {
		s.log = appendLog(s.log, s.added, e)
	}
	return nil
}

func appendKept[Row any](rows []Row, row Row) []Row {
	return append(rows[max(0, len(rows)+1-keptEntries):], row)
}

func (t *timelines) entriesView(query url.Values) feedView[entryRow] {
	show, search := query.Get("show"), searchIn(query)
	return viewOf(t, query, func(s *strand) []entryRow { return s.entries }, func(row *entryRow) bool {
		return row.shows(show) && mentions(row.text, search)
	})
}

// viewOf picks from one of the two lists in the strand of the selected object.
func viewOf[Row timed](t *timelines, query url.Values, rowsIn func(*strand) []Row, passes func(*Row) bool) feedView[Row] {
	view := feedView[Row]{Rows: []Row{}, Loading: true, Problem: t.problem()}
	s := t.strandOf(referenceIn(query))
	if s == nil {
		return view
	}
	select {
	case <-s.caughtUp:
	case <-time.After(firstAnswer):
		return view
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := rowsIn(s)
	view.Loading, view.Cut, view.Problem = false, s.cut || len(rows) == keptEntries, cmp.Or(view.Problem, s.problem())
	view.Rows, view.More = newest(rows, query, passes)
	view.Newest = cmp.Or(timeIn(query, "until"), s.newest)
	return view
}
