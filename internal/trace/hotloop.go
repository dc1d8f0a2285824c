package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A hot loop is loopWrites writes of the same field within LoopWindow, for which nobody else gave a reason.
const (
	loopWrites = 12
	// LoopWindow is also the pause after which a loop is over.
	LoopWindow = 15 * time.Second
	// namedFields is how many of a loop's fields its message names.
	namedFields = 3
)

// What a write does that has no field to show for it.
const (
	doesNothing  = "changing nothing"
	doesRecreate = "creating it each time"
	doesUnknown  = "to an effect that is not recorded"
)

type loopDetector struct {
	objects map[Ref]*loopState
	swept   time.Time
}

type loopState struct {
	// streaks has the times of the recent writes of each field.
	streaks map[string][]time.Time
	last    time.Time
	// byOthers and byPeople are the family's counts at the last write.
	byOthers, byPeople int
	// reported has the fields that are not named again until the object has been left alone.
	reported []string
}

func newLoopDetector() loopDetector { return loopDetector{objects: map[Ref]*loopState{}} }

// observe takes a write by the manager, and returns a notice if that one shows a loop.
func (d *loopDetector) observe(e Entry, f *family) *Notice {
	d.sweep(e.Time)
	effects := effectsOf(e.Request)
	if len(effects) == 0 {
		return nil
	}
	s := d.objects[e.Object.Ref]
	if s == nil || e.Time.Sub(s.last) > LoopWindow {
		s = &loopState{streaks: map[string][]time.Time{}}
		d.objects[e.Object.Ref] = s
	}
	// A status may follow the cluster's own changes, as during a rollout. A spec that does so is in a fight.
	follows := e.Request.Subresource == "status" || e.Request.Outcome == Unchanged
	excused := f.byPeople != s.byPeople || follows && f.byOthers != s.byOthers
	s.last, s.byOthers, s.byPeople = e.Time, f.byOthers, f.byPeople
	if excused {
		return nil
	}

	var looping []string
	var since time.Time
	for _, effect := range effects {
		if slices.Contains(s.reported, effect) {
			continue
		}
		streak := slices.DeleteFunc(s.streaks[effect], func(at time.Time) bool { return e.Time.Sub(at) > LoopWindow })
		streak = append(streak, e.Time)
		if s.streaks[effect] = streak; len(streak) >= loopWrites {
			looping, since = append(looping, effect), streak[0]
		}
	}
	// A few writes that change nothing are usual in each pass, so those must be many more.
	if len(looping) == 0 || looping[0] == doesNothing && len(s.streaks[doesNothing]) < 3*loopWrites {
		return nil
	}
	s.reported = append(s.reported, looping...)
	notice, what := &Notice{Type: HotLoop}, looping[0]
	if e.Request.Outcome == Changed {
		notice.Fields, what = looping, "changing "+strings.Join(looping[:min(len(looping), namedFields)], ", ")
	}
	notice.Message = fmt.Sprintf("hot loop: the manager wrote %s %d times in %s, %s",
		e.Object, len(s.streaks[looping[0]]), e.Time.Sub(since).Round(time.Millisecond), what)
	return notice
}

func effectsOf(r *Request) []string {
	switch r.Outcome {
	case Unchanged:
		return []string{doesNothing}
	case Created:
		return []string{doesRecreate}
	case Written:
		return []string{doesUnknown}
	case Changed:
		if len(r.Changes) == 0 {
			return []string{"metadata.managedFields"}
		}
		paths := make([]string, len(r.Changes))
		for i, change := range r.Changes {
			paths[i] = change.Path
		}
		return paths
	default:
		return nil
	}
}

func (d *loopDetector) sweep(now time.Time) {
	if now.Sub(d.swept) < LoopWindow {
		return
	}
	d.swept = now
	maps.DeleteFunc(d.objects, func(_ Ref, s *loopState) bool { return now.Sub(s.last) > LoopWindow })
}
