package watch

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// saveQuiet is the silence that ends an editor's save.
	saveQuiet = 20 * time.Millisecond
	// burstQuiet is the silence that ends something larger: a checkout, or a save that has only removed or emptied its file so far.
	burstQuiet = 150 * time.Millisecond
	burstFiles = 16
	// longestDelay keeps a file that is written without pause from holding back the others.
	longestDelay = time.Second
	// kqueuePatrol is how often macOS is searched for edits that it has not reported.
	kqueuePatrol = 2 * time.Second
)

// Watcher reports files that were created, deleted or given other content.
type Watcher struct {
	changes  chan []string
	errs     chan error
	replace  chan replacement
	closing  chan struct{}
	closed   chan struct{}
	stopOnce sync.Once

	// The rest belongs to run.
	scope   scope
	scan    *scan
	known   map[string]content
	touched map[string]bool // since the last comparison
	since   time.Time       // of the first touch
	rescan  bool            // directories changed, or events were lost
	changed map[string]bool // not yet delivered
}

type replacement struct {
	scope scope
	done  chan error
}

// New watches set. What its files hold when New returns is the baseline.
func New(set Set) (*Watcher, error) {
	if runtime.GOOS == "darwin" {
		return start(set, time.Tick(kqueuePatrol))
	}
	return start(set, nil)
}

func start(set Set, patrols <-chan time.Time) (*Watcher, error) {
	w := &Watcher{
		changes: make(chan []string), errs: make(chan error, 1), replace: make(chan replacement),
		closing: make(chan struct{}), closed: make(chan struct{}),
		touched: map[string]bool{}, changed: map[string]bool{},
	}
	if err := w.rewatch(newScope(set)); err != nil {
		if w.scan != nil {
			_ = w.scan.notify.Close()
		}
		return nil, err
	}
	go w.run(patrols)
	return w, nil
}

// Changes delivers sorted batches of absolute paths. While nobody receives, changes collect in the next batch.
func (w *Watcher) Changes() <-chan []string { return w.changes }

// Errors delivers the reason why some directory cannot be watched. The others still are.
func (w *Watcher) Errors() <-chan error { return w.errs }

// Replace watches set from now on. Files that only now come into view are not reported, so call it before reading them.
func (w *Watcher) Replace(set Set) error {
	r := replacement{newScope(set), make(chan error, 1)}
	select {
	case w.replace <- r:
		return <-r.done
	case <-w.closed:
		return fsnotify.ErrClosed
	}
}

// Close stops watching.
func (w *Watcher) Close() error {
	w.stopOnce.Do(func() { close(w.closing) })
	<-w.closed
	return w.scan.notify.Close()
}

func (w *Watcher) run(patrols <-chan time.Time) {
	defer close(w.closed)
	quiet := time.NewTimer(0)
	defer quiet.Stop()
	for {
		// A batch waits for the touches that follow it, which would only make it stale.
		var deliver chan []string
		var batch []string
		if len(w.changed) > 0 && w.since.IsZero() {
			deliver, batch = w.changes, slices.Sorted(maps.Keys(w.changed))
		}
		select {
		case deliver <- batch:
			clear(w.changed)
		case event := <-w.scan.notify.Events:
			if w.note(event) {
				quiet.Reset(w.delay())
			}
		case err := <-w.scan.notify.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				w.report(explainLimit(err))
			}
			w.rescan = true
			quiet.Reset(w.delay())
		case <-patrols:
			if w.patrol() {
				quiet.Reset(w.delay())
			}
		case <-quiet.C:
			if time.Since(w.since) < burstQuiet && w.midSave() {
				quiet.Reset(burstQuiet)
				continue
			}
			w.compare()
			w.offer()
		case r := <-w.replace:
			if maps.Equal(r.scope.trees, w.scope.trees) && maps.Equal(r.scope.paths, w.scope.paths) {
				r.done <- nil
			} else {
				r.done <- w.rewatch(r.scope)
			}
		case <-w.closing:
			return
		}
	}
}

// offer hands a fresh batch to a waiting receiver before another event can postpone it.
func (w *Watcher) offer() {
	if len(w.changed) == 0 {
		return
	}
	select {
	case w.changes <- slices.Sorted(maps.Keys(w.changed)):
		clear(w.changed)
	default:
	}
}

// note records an event, and says whether it matters.
func (w *Watcher) note(event fsnotify.Event) bool {
	path := event.Name
	_, watched := w.scan.dirs[path]
	for _, link := range w.scan.links[path] {
		w.touched[link] = true
	}
	switch {
	case watched && event.Has(fsnotify.Remove|fsnotify.Rename),
		event.Has(fsnotify.Create) && (w.scope.leading[path] || w.scope.inTree(path)) && isDir(path):
		w.rescan = true
	case !watched && w.scope.hasFile(path):
		w.touched[path] = true
	default:
		return len(w.scan.links[path]) > 0
	}
	return true
}

func (w *Watcher) delay() time.Duration {
	if w.since.IsZero() {
		w.since = time.Now()
	}
	quiet := saveQuiet
	if w.rescan || len(w.touched) > burstFiles {
		quiet = burstQuiet
	}
	return min(quiet, longestDelay-time.Since(w.since))
}

// midSave says that a file has just lost its content, as it does halfway through many editors' saves.
func (w *Watcher) midSave() bool {
	for path := range w.touched {
		if w.known[path].size > 0 && isEmpty(path) {
			return true
		}
	}
	return false
}

func (w *Watcher) compare() {
	for path := range w.touched {
		before, existed := w.known[path]
		now, exists := readContent(path)
		if exists != existed || !now.equal(before) {
			w.changed[path] = true
		}
		if exists {
			w.known[path] = now
		} else {
			delete(w.known, path)
		}
	}
	if w.rescan {
		if err := w.rewatch(w.scope); err != nil {
			w.report(err)
		}
	}
	clear(w.touched)
	w.since, w.rescan = time.Time{}, false
}

// rewatch starts afresh on next, and finds what changed by comparing. Mending the watches instead
// would have to follow every way in which directories move.
func (w *Watcher) rewatch(next scope) error {
	pass, err := newScan(next)
	if pass == nil {
		return err
	}
	known := make(map[string]content, len(pass.files))
	for path := range pass.files {
		before, existed := w.known[path]
		if existed && before.current(path) {
			known[path] = before
		} else if now, exists := readContent(path); exists {
			known[path] = now
			if existed && !now.equal(before) || !existed && w.scope.hasFile(path) {
				w.changed[path] = true
			}
		}
	}
	for path := range w.known {
		if _, exists := known[path]; !exists && next.hasFile(path) {
			w.changed[path] = true
		}
	}
	maps.DeleteFunc(w.touched, func(path string, _ bool) bool { return !next.hasFile(path) })
	if w.scan != nil {
		_ = w.scan.notify.Close()
	}
	w.scope, w.scan, w.known = next, pass, known
	return err
}

func (w *Watcher) report(err error) {
	select {
	case w.errs <- err:
	default:
	}
}
