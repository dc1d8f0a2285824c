package trace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// followInterval is how long a follower may take to notice an entry.
const followInterval = 100 * time.Millisecond

// ErrNotRecorded says that no object of a query's name is in the recording.
var ErrNotRecorded = errors.New("nothing is recorded")

// Recording is a live recording or a saved one. It is safe for concurrent use.
type Recording struct {
	// One of the two is set.
	dir, file string
	saved     time.Time
	index     index
}

// Live returns the recording that a Store keeps in dir, which need not exist yet.
func Live(dir string) *Recording { return &Recording{dir: dir} }

// Open returns the recording in a file that Save has written, in this or any earlier version.
func Open(path string) (*Recording, error) {
	r := &Recording{file: path}
	c, err := r.open()
	if err != nil {
		return nil, err
	}
	defer c.close()
	h, _, err := readHeader(c.files[0].File)
	r.saved = h.Saved
	return r, err
}

// Saved is when the file was saved, and zero for a live recording.
func (r *Recording) Saved() time.Time { return r.saved }

// Read calls emit with the timeline that q selects, in order, with likely triggers and notices added.
// Under Query.Follow it carries on until ctx ends, unless the recording is a saved one.
func (r *Recording) Read(ctx context.Context, q Query, emit func(Entry) error) error {
	c, err := r.open()
	if err != nil {
		return err
	}
	defer c.close()
	s := newSelection(q)
	follow := q.Follow && r.dir != ""
	entries, cut, err := s.stored(ctx, c)
	if err != nil {
		return err
	}
	if q.Name != "" && !s.found && !follow {
		return s.notRecorded(c)
	}
	t := newTimeline(s.tree, q.Name != "")
	t.showRoutine = q.Routine
	for {
		slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
		for _, e := range entries {
			t.add(e)
		}
		switch {
		case !follow:
			t.finish(r.end())
		case len(entries) == 0:
			t.idle(time.Now())
		}
		for _, e := range t.take() {
			if err := emit(e); err != nil {
				return err
			}
		}
		if q.CaughtUp != nil {
			q.CaughtUp(cut)
			q.CaughtUp = nil
		}
		if !follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
		entries = entries[:0]
		if err := s.scan(ctx, c, 0, func(e Entry) error { entries = append(entries, e); return nil }); err != nil {
			return err
		}
	}
}

// end is the time up to which the recording is complete.
func (r *Recording) end() time.Time {
	if r.dir != "" {
		return time.Now()
	}
	return r.saved
}

// Scan calls emit with the entries that q selects as they were stored: routine requests too, and nothing concluded.
func (r *Recording) Scan(ctx context.Context, q Query, emit func(Entry) error) error {
	c, err := r.open()
	if err != nil {
		return err
	}
	defer c.close()
	s := newSelection(q)
	skip, err := s.survey(ctx, c)
	if err != nil {
		return err
	}
	if q.Name != "" && !s.found {
		return s.notRecorded(c)
	}
	return s.scan(ctx, c, skip, emit)
}

// Save writes the entries that q selects to a file for Open. It replaces no file but another saved trace.
func (r *Recording) Save(ctx context.Context, q Query, path string) error {
	if err := CheckDestination(path); err != nil {
		return err
	}
	saved := r.end()
	staged, err := os.CreateTemp(filepath.Dir(path), ".ctrldev-trace-*")
	if err != nil {
		return fmt.Errorf("saving the trace: %w", err)
	}
	defer func() { _ = os.Remove(staged.Name()) }()
	out := bufio.NewWriter(staged)
	encoder := NewEncoder(out)
	if err = writeHeader(out, saved); err == nil {
		err = r.Scan(ctx, q, func(e Entry) error { return encoder.Encode(e) })
	}
	if err := errors.Join(err, out.Flush(), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), path)
}

// CheckDestination reports a path that Save would not write to.
func CheckDestination(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		if info, err = os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return failure.Usage("the trace cannot be saved in %s, which is no directory", filepath.Dir(path))
		}
		return nil
	}
	if info.Mode().IsRegular() {
		if _, err := Open(path); err == nil || info.Size() == 0 {
			return nil
		}
	}
	return failure.Hint(failure.Usage("%s exists, and is not a trace that can be replaced", path), "choose another name")
}

func (s *selection) notRecorded(c *cursor) error {
	err := fmt.Errorf("%w about %s/%s", ErrNotRecorded, s.Kind, s.Name)
	if s.Namespace != "" {
		err = fmt.Errorf("%w in namespace %s", err, s.Namespace)
	}
	if c.dropped {
		err = fmt.Errorf("%w, but the oldest part of the recording has been dropped", err)
	}
	return failure.Hint(err, "`ctrldev trace` with no object shows what there is")
}

func (s *selection) stored(ctx context.Context, c *cursor) (entries []Entry, cut bool, err error) {
	skip, err := s.survey(ctx, c)
	if err != nil {
		return nil, false, err
	}
	err = s.scan(ctx, c, skip, func(e Entry) error { entries = append(entries, e); return nil })
	return entries, skip > 0, err
}

// survey learns all ownership ahead, as an object may be adopted after its first entries.
// It returns how many lines come before the query's last ones.
func (s *selection) survey(ctx context.Context, c *cursor) (skip int, err error) {
	var heads []*head
	err = c.read(ctx, func(_ *file, l line) error {
		heads = append(heads, s.learn(l.object))
		return nil
	})
	c.rewind()
	wanted := s.Last
	for i, h := range slices.Backward(heads) {
		if h != nil && s.mayPass(h) && (s.Name == "" || h.object.Name != "") {
			if wanted--; wanted == 0 {
				return i, err
			}
		}
	}
	return 0, err
}

// scan reads on from the cursor, passing over the first skip lines.
func (s *selection) scan(ctx context.Context, c *cursor, skip int, emit func(Entry) error) error {
	damaged := 0
	var last time.Time
	err := c.read(ctx, func(f *file, l line) error {
		if skip--; skip >= 0 {
			return nil
		}
		if h := s.learn(l.object); h != nil && !s.mayPass(h) {
			return nil
		}
		e, err := f.entryAt(l)
		if err != nil {
			damaged++
			return nil
		}
		last = e.Time
		if c.lost {
			c.lost = false
			if err := s.emitDropped(e.Time, "earlier entries were dropped, to keep the recording within its size", emit); err != nil {
				return err
			}
		}
		if !s.passes(e) {
			return nil
		}
		return emit(e)
	})
	if damaged += c.takeCut(); err != nil || damaged == 0 {
		return err
	}
	return s.emitDropped(last, fmt.Sprintf("damaged lines were left out: %d", damaged), emit)
}

func (s *selection) emitDropped(at time.Time, message string, emit func(Entry) error) error {
	if at.IsZero() {
		at = time.Now()
	}
	if at.Before(s.Since) {
		return nil
	}
	return emit(Entry{Time: at, Notice: &Notice{Type: Dropped, Message: message}})
}
