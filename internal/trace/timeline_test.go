package trace_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

var start = time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC)

func app() trace.Object {
	return trace.Object{Ref: trace.Ref{Group: "example.com", Kind: "App", Namespace: "ns", Name: "a"}, Resource: "apps"}
}

func child() trace.Object {
	owner := trace.Ref{Group: "example.com", Kind: "App", Name: "a"}
	return trace.Object{Ref: trace.Ref{Kind: "Service", Namespace: "ns", Name: "web"}, Resource: "services", Owners: []trace.Ref{owner}}
}

// write is an update by "manager", "kubectl" or "kubelet". A field under status goes through that subresource.
func write(actor string, object trace.Object, outcome trace.Outcome, field string) trace.Entry {
	r := &trace.Request{Verb: "update", Actor: actor, Manager: actor == "manager", Outcome: outcome}
	if actor != "kubectl" {
		r.User = "system:" + actor
	}
	if field != "" {
		r.Changes = []trace.Change{{Path: field, New: 1}}
	}
	if strings.HasPrefix(field, "status.") {
		r.Subresource = "status"
	}
	return trace.Entry{Object: object, Request: r}
}

func logged(reconcileID string) trace.Entry {
	return trace.Entry{Object: trace.Object{Ref: app().Ref}, Log: &trace.Log{Level: "info", ReconcileID: reconcileID}}
}

// timelineOf records entries at even intervals, and reads them back.
func timelineOf(t *testing.T, interval time.Duration, entries []trace.Entry) (timeline []trace.Entry) {
	t.Helper()
	dir := t.TempDir()
	store, err := trace.OpenStore(dir, trace.Limit)
	must(t, err)
	for i := range entries {
		entries[i].Time = start.Add(time.Duration(i) * interval)
	}
	must(t, errors.Join(store.Append(entries...), store.Close()))
	must(t, trace.Live(dir).Read(t.Context(), trace.Query{}, func(e trace.Entry) error {
		timeline = append(timeline, e)
		return nil
	}))
	return timeline
}

func TestTriggersAndSettling(t *testing.T) {
	edit := write("kubectl", app(), trace.Changed, "spec.size")
	status, conflict := write("manager", app(), trace.Changed, "status.size"), write("manager", child(), trace.Conflict, "")
	for name, test := range map[string]struct {
		interval time.Duration
		entries  []trace.Entry
		want     string
	}{
		"one pass":        {time.Millisecond, []trace.Entry{edit, write("manager", child(), trace.Created, ""), status, logged("1")}, "change settled"},
		"its own write":   {time.Millisecond, []trace.Entry{edit, logged("1"), status, logged("2")}, "change own-write settled"},
		"merged changes":  {time.Millisecond, []trace.Entry{edit, edit, edit, status}, "change settled"},
		"retries":         {time.Millisecond, []trace.Entry{edit, conflict, conflict}, "change retry unsettled"},
		"a retry works":   {time.Millisecond, []trace.Entry{edit, conflict, write("manager", child(), trace.Changed, "spec.port")}, "change retry settled"},
		"a timer":         {time.Minute, []trace.Entry{edit, logged("1"), logged("2")}, "unanswered change unseen"},
		"a child changes": {time.Second, []trace.Entry{logged("1"), write("kubelet", child(), trace.Changed, "status.ip"), status}, "unseen change settled"},
	} {
		var got []string
		for _, e := range timelineOf(t, test.interval, test.entries) {
			if e.Trigger != nil {
				got = append(got, e.Trigger.Cause)
			} else if e.Notice != nil {
				got = append(got, string(e.Notice.Type))
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestChangesThatTheManagerNeverSaw(t *testing.T) {
	edit, answer := write("kubectl", app(), trace.Changed, "spec.size"), write("manager", child(), trace.Created, "")
	read := write("manager", app(), trace.Routine, "")
	event := trace.Entry{Object: app(), Event: &trace.Event{Type: "Normal"}}
	kindless := trace.Entry{Object: trace.Object{Ref: trace.Ref{Namespace: "ns", Name: "a"}}, Log: &trace.Log{Level: "info"}}
	rollout := write("kubelet", child(), trace.Changed, "status.ready")
	for name, test := range map[string]struct {
		entries []trace.Entry
		want    trace.NoticeType
	}{
		"a new object":                 {[]trace.Entry{write("kubectl", app(), trace.Created, "")}, trace.Unanswered},
		"an edit":                      {[]trace.Entry{answer, edit}, trace.Unanswered},
		"an edit, and the cluster":     {[]trace.Entry{edit, rollout, rollout, rollout}, trace.Unanswered},
		"a deletion with a finalizer":  {[]trace.Entry{write("kubectl", app(), trace.Deleting, "")}, trace.Unanswered},
		"a child that is deleted":      {[]trace.Entry{answer, write("kubectl", child(), trace.Deleted, "")}, trace.Unanswered},
		"answered by a write":          {[]trace.Entry{edit, answer}, trace.Settled},
		"answered by a line":           {[]trace.Entry{edit, logged("1")}, trace.Settled},
		"answered by a kindless line":  {[]trace.Entry{edit, kindless}, trace.Settled},
		"answered by a read":           {[]trace.Entry{edit, read}, trace.Settled},
		"answered by an Event":         {[]trace.Entry{edit, event}, trace.Settled},
		"another controller's object":  {[]trace.Entry{edit, write("issuer", app(), trace.Changed, "status.ready")}, trace.Settled},
		"a label":                      {[]trace.Entry{answer, write("kubectl", app(), trace.Changed, "metadata.labels.team")}, trace.Settled},
		"a deletion that nothing bars": {[]trace.Entry{edit, write("kubectl", app(), trace.Deleted, "")}, trace.Settled},
		"a child's status":             {[]trace.Entry{answer, rollout}, trace.Settled},
	} {
		timeline := timelineOf(t, time.Second, test.entries)
		last := timeline[len(timeline)-1]
		if last.Notice == nil || last.Notice.Type != test.want {
			t.Errorf("%s: the timeline ends with %q, want a notice %q", name, last.Summary(), test.want)
		}
	}

	timeline := timelineOf(t, time.Minute, []trace.Entry{edit, rollout})
	const want = "no sign that the manager saw kubectl's update App ns/a: it has written and logged nothing about App ns/a since"
	if len(timeline) != 4 || timeline[1].Summary() != want || timeline[3].Summary() != want {
		t.Errorf("after each pause, want %q in %+v", want, timeline)
	}
}

func TestHotLoops(t *testing.T) {
	const quick = 10 * time.Millisecond
	status, spec := write("manager", app(), trace.Changed, "status.checked"), write("manager", child(), trace.Changed, "spec.port")
	for name, test := range map[string]struct {
		interval time.Duration
		round    []trace.Entry
		// want is empty if there is no loop.
		want string
	}{
		"a time in the status":    {quick, []trace.Entry{status}, "App ns/a 12 times in 110ms, changing status.checked"},
		"once a second":           {time.Second, []trace.Entry{status}, "changing status.checked"},
		"a fight with a kubelet":  {quick, []trace.Entry{spec, write("kubelet", child(), trace.Changed, "spec.port")}, "Service ns/web 12 times in 220ms, changing spec.port"},
		"writes of nothing":       {quick, []trace.Entry{write("manager", app(), trace.Unchanged, "")}, "changing nothing"},
		"delete and create":       {quick, []trace.Entry{write("manager", child(), trace.Deleted, ""), write("manager", child(), trace.Created, "")}, "creating it each time"},
		"a poll every 10 s":       {10 * time.Second, []trace.Entry{status}, ""},
		"a long rollout":          {quick, []trace.Entry{write("kubelet", child(), trace.Changed, "status.ready"), status}, ""},
		"a person who edits fast": {quick, []trace.Entry{write("kubectl", app(), trace.Changed, "spec.port"), spec, status}, ""},
		"someone else's loop":     {quick, []trace.Entry{write("kubelet", child(), trace.Changed, "status.ready")}, ""},
	} {
		var got []string
		for _, e := range timelineOf(t, test.interval, slices.Repeat(test.round, 50)) {
			if e.Notice != nil && e.Notice.Type == trace.HotLoop {
				got = append(got, e.Notice.Message)
			}
		}
		if test.want == "" && len(got) > 0 || test.want != "" && (len(got) != 1 || !strings.Contains(got[0], test.want)) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOwnersInACircle(t *testing.T) {
	owner := app()
	owner.Owners = []trace.Ref{{Kind: "Service", Name: "web"}}
	timeline := timelineOf(t, time.Second, []trace.Entry{write("manager", owner, trace.Created, ""), write("manager", child(), trace.Created, "")})
	if len(timeline) < 2 {
		t.Errorf("the timeline is %+v", timeline)
	}
}
