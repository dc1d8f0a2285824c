package recorder

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// past is what earlier recorders have stored. It is read from the recording itself, so a kill cannot leave the two at odds.
type past struct {
	seed maphash.Seed
	ids  map[uint64]struct{}
	// All before horizon was stored and has been dropped since.
	horizon time.Time
	// newest is the time of the last request, until gapBefore has been asked.
	newest time.Time
}

func readPast(ctx context.Context, recording *trace.Recording) (*past, error) {
	p := &past{seed: maphash.MakeSeed(), ids: map[uint64]struct{}{}}
	return p, recording.Scan(ctx, trace.Query{}, func(e trace.Entry) error {
		if e.Notice != nil && len(p.ids) == 0 {
			p.horizon = e.Time
		}
		if e.Request != nil && e.Time.After(p.newest) {
			p.newest = e.Time
		}
		p.ids[maphash.String(p.seed, e.ID)] = struct{}{}
		return nil
	})
}

func (p *past) has(id string, at time.Time) bool {
	_, stored := p.ids[maphash.String(p.seed, id)]
	return stored || at.Before(p.horizon)
}

// gapBefore returns a notice if the first line of the audit log is later than all that is stored.
func (p *past) gapBefore(first time.Time) (notice trace.Entry, missed bool) {
	missed = !p.newest.IsZero() && first.After(p.newest)
	p.newest = time.Time{}
	const message = "earlier requests are missing: the API server dropped them from its audit log while the recorder did not run"
	return trace.Entry{Time: first, Notice: &trace.Notice{Type: trace.Dropped, Message: message}}, missed
}
