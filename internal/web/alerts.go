package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

const (
	// refusalLife is above the longest pause of controller-runtime's work queue.
	refusalLife = 20 * time.Minute
	// exitLife is how long a manager that runs again is shown to have exited.
	exitLife = 10 * time.Minute
)

// alert is a box under the header.
type alert struct {
	Tone  tone   `json:"tone"`
	Title string `json:"title"`
	Problem
	At time.Time `json:"at,omitzero"`
	// Object is one to look at.
	Object reference `json:"object,omitzero"`
}

func (v stateView) alerts(in *incidents, now time.Time) (alerts []alert) {
	var session Loop
	if v.Loop != nil {
		session = *v.Loop
	}
	if session.Failure != nil {
		alerts = append(alerts, alert{Tone: bad, Title: "Waiting for a fix", Problem: *session.Failure})
	}
	if v.leftOut != "" {
		alerts = append(alerts, alert{Tone: bad, Title: "A sample is left out", Problem: Problem{Message: v.leftOut}})
	}
	if v.Status != nil && v.Status.Manager != nil && session.Phase != Reloading {
		alerts = append(alerts, managerAlert(*v.Status.Manager, in, v.Loop != nil, now)...)
		for _, other := range v.Status.Others {
			for _, a := range managerAlert(other, &incidents{}, v.Loop != nil, now) {
				a.Title = strings.Replace(a.Title, "The manager", other.Name, 1)
				alerts = append(alerts, a)
			}
		}
	}
	alerts = slices.Concat(alerts, in.refusalAlert(), in.loopAlert(now))
	if v.Problem != nil {
		alerts = append(alerts, alert{Tone: bad, Title: "The status is incomplete", Problem: *v.Problem})
	}
	return alerts
}

func samplesLeftOut(files *state.Files) string {
	samples, _ := deploy.CurrentSamples(files) // `ctrldev status` tells of a record that cannot be read
	var lines []string
	for _, sample := range samples {
		if sample.Problem != "" {
			ref := reference{Kind: sample.Kind, Namespace: sample.Namespace, Name: sample.Name}
			lines = append(lines, ref.String()+": "+mask.New(nil).Text(sample.Problem))
		}
	}
	return strings.Join(lines, "\n")
}

func managerAlert(m manager.Status, in *incidents, watched bool, now time.Time) []alert {
	a, exit := alert{Tone: bad, Title: "The manager is " + string(m.State), Problem: Problem{Message: m.Reason}}, m.LastExit
	switch {
	case m.State == manager.Paused:
		a.Tone = pending
	case exit.How != "" && (m.State == manager.Failing || now.Sub(exit.At) < exitLife):
		a.Title, a.At, a.Message = "The manager has exited, and was started again", exit.At, exit.How
		a.Next = []string{"the Log has its last lines"}
		if m.State == manager.Failing {
			if a.Title, a.Message = "The manager has exited", cmp.Or(m.Reason, exit.How); watched {
				a.Next = []string{"save a fix, and it starts again"}
			}
		}
		a.Message = strings.Join(slices.Concat(in.explain(exit), []string{a.Message}), "\n")
	case m.State == manager.Stopped && !watched:
		a.Next = []string{"run `ctrldev up`"}
	case m.State != manager.Failing:
		return nil
	}
	return []alert{a}
}

// refusalAlert is one for all refusals, so that the markers can be copied together.
func (in *incidents) refusalAlert() []alert {
	in.mu.Lock()
	defer in.mu.Unlock()
	var missing []trace.Permission
	for _, markers := range slices.Sorted(maps.Keys(in.refusals)) {
		missing = append(missing, in.refusals[markers].Request.Missing...)
	}
	if len(missing) == 0 {
		return nil
	}
	a := alert{Tone: bad, Title: "The manager may not " + rbac.Describe(missing[0]) + andMore(len(missing)-1)}
	a.Message, a.Next = strings.Join(in.grants.Lines(missing), "\n"), []string{"paste that " + in.grants.Place()}
	return []alert{a}
}

// loopAlert is one for all loops, as one fault in the code makes every object of its kind loop.
func (in *incidents) loopAlert(now time.Time) []alert {
	in.mu.Lock()
	defer in.mu.Unlock()
	maps.DeleteFunc(in.loops, func(_ reference, l *loop) bool { return now.Sub(l.last) > trace.LoopWindow })
	if len(in.loops) == 0 {
		return nil
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(in.loops)), reference.Compare)
	message := strings.TrimPrefix(in.loops[first].Notice.Message, "hot loop: ")
	return []alert{{Tone: bad, Title: "Hot loop on " + first.String() + andMore(len(in.loops)-1), Problem: Problem{Message: message}, Object: first}}
}

func andMore(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", and %d more", count)
}
