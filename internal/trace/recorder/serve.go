package recorder

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// A line is held back before it is stored, so that the two logs can be merged in order, and so that a value
	// which is on its way into a Secret is known by then. Someone who waits in Sync gets the shorter time.
	holdTime, hurriedHoldTime = 400 * time.Millisecond, 100 * time.Millisecond
	flushInterval             = 50 * time.Millisecond
	// maxHeld, in bytes, slows the reading of a backlog.
	maxHeld = 4 << 20
	// maxLine is above twice the largest request.
	maxLine = 8 << 20
	// memoryLimit makes the garbage collector work harder rather than let the heap double.
	memoryLimit = 80 << 20
)

// Sources are the logs to record. Each is copied from its oldest line until ctx ends.
type Sources struct {
	// Audit is the cluster's log, or else the lines of the proxies in front of the managers.
	Audit func(ctx context.Context, open func() io.Writer) error
	// ManagerLog is nil if no manager runs.
	ManagerLog func(ctx context.Context, of Subject, to io.Writer) error
}

// arrival is one line of either log.
type arrival struct {
	at    time.Time
	size  int
	audit *auditEvent
	log   string
	// lines reads the log that it is from.
	lines *logLines
}

type recorder struct {
	project  *state.Files
	store    *trace.Store
	past     *past
	vault    *vault
	requests *requests
	leases   *kube.TakenLeases
	// watches is nil if the cluster has an audit log.
	watches *watches

	held     []arrival
	heldSize int
	// hurried is true while a mark of Sync is held, and synced is the latest that has been passed.
	hurried bool
	synced  int64
}

// Serve is the process behind Ensure. It runs until ctx ends, the cluster stops or the project's files are removed.
func Serve(ctx context.Context, project *state.Files, sources Sources) error {
	debug.SetMemoryLimit(memoryLimit)
	ctx, cancel := proc.WhileExists(ctx, Service(project).SpecFile())
	defer cancel(nil)
	spec, err := LoadSpec(project)
	if err != nil {
		return err
	}
	// A recorder whose starter was killed before it could note the process must not be joined by a second.
	unlock, err := state.Lock(ctx, project.Path("trace", "store.lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	// While the note is being written, others take the recorder for dead, so one that is right is left alone.
	if noted, running := Service(project).Running(); !running || noted.PID != os.Getpid() {
		if _, err := Service(project).Record(os.Getpid()); err != nil {
			return err
		}
	}
	client, err := kube.Connect(project.Kubeconfig())
	if err != nil {
		return err
	}
	r := &recorder{project: project, vault: newVault(client.Core)}
	r.requests = newRequests(spec.Subjects(), r.vault, newAPIServer(client))
	if r.leases, err = client.NoteLeases(); err != nil {
		return err
	}
	if r.store, err = trace.OpenStore(Dir(project), trace.Limit); err != nil {
		return err
	}
	defer func() { _ = r.store.Close() }()
	if r.past, err = readPast(ctx, trace.Live(Dir(project))); err != nil {
		return err
	}

	arrivals := make(chan arrival, 16)
	if sources.Audit != nil {
		go func() {
			cancel(sources.Audit(ctx, func() io.Writer {
				return &lineWriter{ctx: ctx, to: arrivals, parse: func(line []byte) arrival { return arrival{audit: parseAudit(line)} }}
			}))
		}()
	}
	for _, subject := range spec.Subjects() {
		if sources.ManagerLog == nil {
			break
		}
		lines := newLogLines()
		lines.manager = subject.Name
		parse := func(line []byte) arrival { return arrival{log: string(line), lines: lines} }
		go func() { cancel(sources.ManagerLog(ctx, subject, &lineWriter{ctx: ctx, to: arrivals, parse: parse})) }()
	}
	if client.Guest != nil {
		r.watches, r.vault.since = startWatches(ctx, client, arrivals), time.Now()
	}
	// Nothing is recorded until the Secrets are known. A guest learns only those that a manager writes.
	if client.Guest != nil || r.vault.watch(ctx) {
		err = r.run(ctx, arrivals)
	}
	if cause := context.Cause(ctx); err == nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return err
}

func (r *recorder) run(ctx context.Context, arrivals <-chan arrival) error {
	// due is nil while nothing is held, so that an idle recorder sleeps.
	var due <-chan time.Time
	for {
		accepted := arrivals
		if r.heldSize > maxHeld {
			accepted = nil
		}
		select {
		case <-ctx.Done():
			// What is held is still in the logs, for the next recorder.
			return nil
		case a := <-accepted:
			r.hold(ctx, a)
		case now := <-due:
			due = nil
			ripe := now.Add(-holdTime)
			if r.hurried || accepted == nil {
				ripe = now.Add(-hurriedHoldTime)
			} else if r.watches != nil {
				ripe = now.Add(-guestHoldTime)
			}
			if err := r.flush(ctx, ripe); err != nil {
				return err
			}
		}
		if due == nil && len(r.held) > 0 {
			due = time.After(flushInterval)
		}
	}
}

func (r *recorder) hold(ctx context.Context, a arrival) {
	if a.audit != nil {
		r.hurried = r.hurried || a.audit.syncMark() != 0
		if r.watches != nil {
			r.watches.learn(ctx, a.audit)
		}
		r.noteLease(a.audit)
		if a.audit.writesSecret() {
			r.vault.expect(ctx, a.audit)
		}
	} else if a.log == "" {
		return
	}
	r.held, r.heldSize = append(r.held, a), r.heldSize+a.size
}

// release takes what arrived before ripe, and the earlier writes of those objects that were logged after them.
func (r *recorder) release(ripe time.Time) (released []arrival) {
	versions := map[types.UID]uint64{}
	r.held = slices.DeleteFunc(r.held, func(a arrival) bool {
		var uid types.UID
		var version uint64
		if a.audit != nil && a.audit.response.Metadata.UID != "" {
			uid, version = a.audit.response.Metadata.UID, a.audit.response.version()
		}
		if a.at.After(ripe) && version >= versions[uid] {
			return false
		}
		versions[uid] = max(versions[uid], version)
		released, r.heldSize = append(released, a), r.heldSize-a.size
		return true
	})
	return released
}

// flush stores what arrived before ripe.
func (r *recorder) flush(ctx context.Context, ripe time.Time) error {
	masker := r.vault.values.Masker()
	var entries []trace.Entry
	var events []*auditEvent
	synced := r.synced
	for _, a := range r.release(ripe) {
		if a.audit != nil && r.watches.repeats(a.audit) {
			continue
		} else if a.audit != nil {
			r.watches.backdate(a.audit)
			events, synced = append(events, a.audit), max(synced, a.audit.syncMark())
		} else if e, ok := a.lines.entry(a.log, a.at, masker); ok && !r.past.has(e.ID, e.Time) {
			entries = append(entries, e)
		}
	}

	inCommitOrder(events)
	for _, event := range events {
		if notice, missed := r.past.gapBefore(event.Received); missed && r.watches == nil {
			entries = append(entries, notice)
		}
		// What is stored already is read again all the same, to learn the state that the next write changes.
		event.replayed = event.seed || r.past.has(event.AuditID, event.Received)
		if translated := r.requests.entries(ctx, event, masker); !event.replayed {
			entries = append(entries, translated...)
		}
	}
	slices.SortStableFunc(entries, func(a, b trace.Entry) int { return a.Time.Compare(b.Time) })
	r.hurried = slices.ContainsFunc(r.held, func(a arrival) bool { return a.audit != nil && a.audit.syncMark() != 0 })
	if err := r.store.Append(entries...); err != nil || synced == r.synced {
		return err
	}
	r.synced = synced
	return state.WriteFile(syncFile(r.project), strconv.AppendInt(nil, synced, 10), 0o600)
}

// lineWriter sends on each whole line that it is given. It leaves out one that is too long, as a part of it
// could end in half of a secret.
type lineWriter struct {
	ctx     context.Context
	to      chan<- arrival
	parse   func(line []byte) arrival
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	now := time.Now()
	for piece := range bytes.Lines(data) {
		if len(w.partial) <= maxLine {
			w.partial = append(w.partial, piece...)
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			continue
		}
		line := bytes.TrimRight(w.partial, "\r\n")
		if w.partial = w.partial[:0]; len(line) > maxLine {
			continue
		}
		a := w.parse(line)
		a.at, a.size = now, len(line)
		select {
		case w.to <- a:
		case <-w.ctx.Done():
			return 0, w.ctx.Err()
		}
	}
	return len(data), nil
}
