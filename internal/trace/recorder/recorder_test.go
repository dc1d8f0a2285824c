package recorder

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

// These tests cover the orders and failures that a real cluster cannot be made to show.

// compacted is an API server that no longer has an object's earlier states.
type compacted struct{}

func (compacted) kind(context.Context, schema.GroupVersionResource) string { return "App" }

func (compacted) stateAt(context.Context, schema.GroupVersionResource, trace.Ref, string) body {
	return body{}
}

// update is a write of an App that was received at the given second.
func update(second int, apiVersion string, resourceVersion int, spec string) *auditEvent {
	return parseAudit(fmt.Appendf(nil, `{"stage": "ResponseComplete", "verb": "update", "requestReceivedTimestamp": "2026-01-02T10:00:%02dZ",
		"objectRef": {"apiGroup": "example.com", "apiVersion": %q, "resource": "apps", "name": "a"}, "responseStatus": {"code": 200},
		"responseObject": {"apiVersion": "example.com/%[2]s", "kind": "App", "metadata": {"name": "a", "uid": "u", "resourceVersion": "%d"}, "spec": %s}}`,
		second, apiVersion, resourceVersion, spec))
}

func judged(t *testing.T, masker *mask.Masker, events ...*auditEvent) string {
	r := newRequests(nil, nil, compacted{})
	var lines []string
	for _, event := range events {
		for _, e := range r.entries(t.Context(), event, masker) {
			lines = append(lines, fmt.Sprint(e.Request.Outcome, e.Request.Changes))
		}
	}
	return strings.Join(lines, " ")
}

func TestWritesThatAreLoggedOutOfOrder(t *testing.T) {
	now := time.Now()
	r := &recorder{held: []arrival{
		{at: now, audit: update(1, "v1", 1, `{"n": 1}`)},
		{at: now, audit: update(2, "v1", 3, `{"n": 3}`)},
		{at: now.Add(time.Second), audit: update(3, "v1", 2, `{"n": 2}`)},
		{at: now.Add(time.Second), audit: update(4, "v1", 4, `{"n": 4}`)},
	}}
	var events []*auditEvent
	for _, a := range r.release(now) {
		events = append(events, a.audit)
	}
	inCommitOrder(events)
	if got, want := judged(t, mask.New(nil), events...), "written[] changed[~ spec.n: 1 → 2] changed[~ spec.n: 2 → 3]"; got != want || len(r.held) != 1 {
		t.Errorf("got %s, want %s; %d are still held", got, want, len(r.held))
	}
}

func TestNoChangeIsInvented(t *testing.T) {
	got := judged(t, mask.New(nil), update(1, "v1", 5, `{"n": 1}`), update(2, "v2", 6, `{"renamed": 1}`),
		update(3, "v2", 4, `{"renamed": 0}`), update(4, "v1", 6, `{"n": 1}`))
	if want := "written[] written[] written[] unchanged[]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestChangesAreMaskedBeforeTheyAreCut(t *testing.T) {
	secret := "hush" + strings.Repeat("0123456789", 100)
	got := judged(t, mask.New([]string{secret}), update(1, "v1", 1, `{}`), update(2, "v1", 2,
		`{"dsn": "a `+secret+`", "env": [{"name": "DB_PASSWORD", "value": "hush"}, {"name": "MODE", "value": "kept"}], "x.io/token": "hush"}`))
	if strings.Contains(got, "hush") || !strings.Contains(got, "kept") {
		t.Errorf("got %s", got)
	}
}

func TestReasonsThatCouldQuoteASecretAreLeftOut(t *testing.T) {
	const denial = `admission webhook "check.example.com" denied the request: hush-hush is taken`
	for _, test := range []struct {
		code    int
		message string
		kept    bool
	}{
		{409, `secrets "login" already exists`, true},
		{404, `secrets "login" not found`, true},
		{422, `Invalid value: "hush-hush"`, false},
		{409, denial, false},
		{404, denial, false},
	} {
		event := parseAudit(fmt.Appendf(nil, `{"stage": "ResponseComplete", "verb": "update", "requestReceivedTimestamp": "2026-01-02T10:00:00Z",
			"objectRef": {"resource": "secrets", "name": "login"}, "responseStatus": {"code": %d, "message": %q}}`, test.code, test.message))
		got := newRequests(nil, nil, compacted{}).entries(t.Context(), event, mask.New(nil))[0].Request.Message
		if (got == test.message) != test.kept {
			t.Errorf("%d %s is recorded as %q", test.code, test.message, got)
		}
	}
}

func TestSecretVersionsArePairedInOrder(t *testing.T) {
	v := newVault(nil)
	// The second was asked for ahead of the watch.
	for _, version := range []string{"2", "1", "2"} {
		v.add(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "s-x", GenerateName: "s-", ResourceVersion: version},
			Data:       map[string][]byte{"word": []byte("hush-hush-" + version)},
		}, false)
	}
	event := &auditEvent{Received: time.Unix(1, 0)}
	event.ObjectRef.Namespace = "ns"
	var got []uint64
	for range 3 {
		before, after := v.take(event)
		got, event.ObjectRef.Name = append(got, versionOf(before), versionOf(after)), "s-x"
	}
	if fmt.Sprint(got) != "[0 1 1 2 2 2]" || v.values.Masker().Known("hush-hush-1") != mask.Redacted {
		t.Errorf("the versions before and after each write are %v", got)
	}
}

func TestLogLines(t *testing.T) {
	secret := "hush" + strings.Repeat("0123456789", 30)
	second := time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC)
	l := newLogLines()
	ids := map[string]bool{}
	for _, test := range []struct{ line, want string }{
		{`{"level":"info","ts":"2026-01-02T10:00:00Z","msg":"Hi","controllerGroup":"example.com","controllerKind":"App","namespace":"ns","name":"a","reconcileID":"r1"}`, "log r1 App ns/a: INFO Hi"},
		{"2026-01-02T10:00:00Z\tERROR\tFailed\t" + `{"reconcileID": "r1", "error": "no", "dsn": "` + secret + `"}`, "log r1 App ns/a: ERROR Failed: no dsn=REDACTED"},
		{"example.com/app.(*Reconciler).Reconcile", ""},
		{"\t/src/app/controller.go:10", ""},
		{`I0102 10:00:00.000000       1 main.go:1] "Synced" object="ns/b"`, "log ns/b: INFO Synced"},
		{"printed " + secret, "log printed REDACTED"},
	} {
		e, ok := l.entry(test.line, second.Add(time.Second/2), mask.New([]string{secret}))
		if got := e.Summary(); got != test.want || ok && (ids[e.ID] || e.Time.Sub(second) != time.Second/2) {
			t.Errorf("%s: got %q, with the ID %s, at %s", test.line, got, e.ID, e.Time)
		}
		ids[e.ID] = true
	}
}

func TestGapInTheAuditLog(t *testing.T) {
	stored := time.Now()
	for first, want := range map[time.Time]bool{stored.Add(-time.Hour): false, stored.Add(time.Hour): true} {
		p := &past{newest: stored}
		_, missed := p.gapBefore(first)
		if _, again := p.gapBefore(first.Add(2 * time.Hour)); missed != want || again {
			t.Errorf("a log that starts %s after the recording ends: %v, and then %v", first.Sub(stored), missed, again)
		}
	}
}

func TestRecentIsBounded(t *testing.T) {
	r := newRecent[int](10, func(int) int { return 1 })
	for i := 1; i <= 100; i++ {
		r.put(i, i)
		r.put(0, i)
	}
	if r.get(0) != 100 || r.get(95) != 95 || len(r.young)+len(r.old) > 20 {
		t.Errorf("it holds %v and %v", r.young, r.old)
	}
}

func TestManagersThatShareAnAccountAreToldApart(t *testing.T) {
	shared, own := rbac.Account{Namespace: "ops", Name: "shared"}, rbac.Account{Namespace: "ops", Name: "own"}
	r := newRequests([]Subject{{Account: shared}, {Name: "op/side", Account: shared}, {Name: "hooks", Account: own}}, nil, compacted{})
	for _, test := range []struct {
		user, agent, want string
		found             bool
	}{
		{shared.User(), "manager/v0.0.0", "", true},
		{shared.User(), "op_side/v0.0.0 (linux/amd64)", "op/side", true},
		{shared.User(), "custom", "", true},
		{own.User(), "custom", "hooks", true},
		{"admin", "hooks/v0.0.0", "", false},
	} {
		event := &auditEvent{UserAgent: test.agent}
		event.User.Username = test.user
		if name, found := r.managerOf(event); name != test.want || found != test.found {
			t.Errorf("%+v: got %q, %v", test, name, found)
		}
	}
}
