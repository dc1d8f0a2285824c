package readiness_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

func at(seconds float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

func subject() trace.Ref {
	return trace.Ref{Group: "example.com", Kind: "Database", Namespace: "default", Name: "db"}
}

// objects reads YAML objects, all created at second 0. The UID of each is its kind, and the field owner names one.
func objects(t *testing.T, texts []string) (read []*readiness.Object) {
	t.Helper()
	set, err := manifest.Parse("test", []byte("---\n"+strings.Join(texts, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range set {
		object.SetNamespace("default")
		object.SetUID(types.UID(object.GetKind()))
		object.SetCreationTimestamp(metav1.NewTime(at(0)))
		if owner, owned := object.Object["owner"].(string); owned {
			object.SetOwnerReferences([]metav1.OwnerReference{{UID: types.UID(owner)}})
		}
		read = append(read, readiness.Read(object))
	}
	return read
}

func database(status string) string {
	return "{apiVersion: example.com/v1, kind: Database, metadata: {name: db, generation: 2}, status: " + status + "}"
}

func conditions(pairs ...string) string {
	for i, pair := range pairs {
		name, status, _ := strings.Cut(pair, "=")
		pairs[i] = fmt.Sprintf("{type: %s, status: %q}", name, status)
	}
	return "{conditions: [" + strings.Join(pairs, ", ") + "]}"
}

func statefulSet(ready int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, owner: Database, metadata: {name: db}, spec: {replicas: 1},
		status: {replicas: 1, currentReplicas: 1, readyReplicas: %d}}`, ready)
}

func pod(volume, status string) string {
	return "{apiVersion: v1, kind: Pod, owner: StatefulSet, metadata: {name: db-0}, spec: {volumes: [" + volume + "]}, status: " + status + "}"
}

const (
	running     = `{phase: Running, conditions: [{type: Ready, status: "True"}]}`
	unpulled    = `{phase: Pending, containerStatuses: [{name: db, image: db, state: {waiting: {reason: ErrImagePull}}}]}`
	claimVolume = `{name: data, persistentVolumeClaim: {claimName: data-db-0}}`
	claim       = `{apiVersion: v1, kind: PersistentVolumeClaim, owner: Database, metadata: {name: data-db-0}, status: {phase: Pending}}`
)

func logged(level, message string, seconds ...float64) (entries []trace.Entry) {
	for _, second := range seconds {
		log := &trace.Log{Level: level, Message: message, ReconcileID: fmt.Sprint(second)}
		entries = append(entries, trace.Entry{Object: trace.Object{Ref: subject()}, Time: at(second), Log: log})
	}
	return entries
}

func failed(message string, seconds ...float64) []trace.Entry {
	return logged("error", "Reconciler error: "+message, seconds...)
}

func request(object trace.Ref, r trace.Request, seconds ...float64) (entries []trace.Entry) {
	for _, second := range seconds {
		entries = append(entries, trace.Entry{Object: trace.Object{Ref: object}, Time: at(second), Request: &r})
	}
	return entries
}

func event(kind, name, level, reason, message string) []trace.Entry {
	about := trace.Object{Ref: trace.Ref{Kind: kind, Namespace: "default", Name: name}}
	return []trace.Entry{{Object: about, Time: at(1), Event: &trace.Event{Type: level, Reason: reason, Message: message}}}
}

func TestJudge(t *testing.T) {
	ready, notReady := database(conditions("Ready=True")), database(conditions("Ready=False"))
	watch := trace.Request{Verb: "watch", Manager: true, Outcome: trace.Routine}
	refusal := trace.Request{Verb: "list", Manager: true, Outcome: trace.Refused, Missing: []trace.Permission{{Verb: "list", Resource: "secrets"}}}
	write := trace.Request{Verb: "update", Manager: true, Outcome: trace.Changed}
	edit := trace.Request{Verb: "patch", Outcome: trace.Changed, Changes: []trace.Change{{Path: "spec.size"}}}
	loop := []trace.Entry{{Object: trace.Object{Ref: subject()}, Time: at(1), Notice: &trace.Notice{Type: trace.HotLoop, Message: "hot loop"}}}
	warned := append(logged("info", "checking", 1), trace.Entry{Object: trace.Object{Ref: subject()}, Time: at(1), Event: &trace.Event{Type: "Warning", Message: "no image"}})
	unanswered := event("Pod", "db-0", "Warning", readiness.Unanswered, "port 80")
	const mayNotCreate = `User "m" cannot create resource "services" in API group ""`
	var othersRefusals []trace.Entry
	for _, second := range []float64{1, 2, 4} {
		other := failed(mayNotCreate, second)
		other[0].Object.Name = "other"
		create := trace.Request{Verb: "create", Manager: true, Outcome: trace.Refused, Missing: trace.MissingPermissions(mayNotCreate)}
		othersRefusals = slices.Concat(othersRefusals, request(trace.Ref{Kind: "Service"}, create, second), other)
	}

	for name, c := range map[string]struct {
		objects []string
		history []trace.Entry
		now     float64
		real    bool
		down    string
		// want is how the verdict begins.
		want string
	}{
		"absent":                     {want: "stuck: it does not exist"},
		"ready":                      {objects: []string{ready, statefulSet(1), pod("", running)}, want: "ready"},
		"Ready speaks for the rest":  {objects: []string{database(conditions("BackupReady=False", "Ready=True"))}, want: "ready"},
		"all of several":             {objects: []string{database(conditions("ClusterAvailable=True", "AllReplicasReady=False"))}, want: "progressing: Database db has AllReplicasReady=False"},
		"names that mislead":         {objects: []string{database(conditions("NoError=True", "UpgradeAvailable=False", "Synced=True"))}, want: "ready"},
		"degraded":                   {objects: []string{database(conditions("Ready=True", "Degraded=True"))}, want: "stuck: Database db has Degraded=True"},
		"an earlier generation":      {objects: []string{database("{observedGeneration: 1, phase: Ready}")}, want: "progressing: Database db has a status from before its generation 2"},
		"a phase":                    {objects: []string{database("{phase: Cluster in healthy state}")}, want: "ready"},
		"a negated phase":            {objects: []string{database("{state: NotReady}")}, want: "progressing"},
		"a failed phase":             {objects: []string{database("{phase: Failed, message: no quorum}")}, want: `stuck: Database db has the phase "Failed" (no quorum)`},
		"a status that is a word":    {objects: []string{database("Healthy")}, want: "ready"},
		"a flag":                     {objects: []string{database("{ready: false}")}, want: "progressing: Database db has status.ready false"},
		"fields of other types":      {objects: []string{database("{conditions: {a: b}, phase: 1, observedGeneration: x}")}, now: 5, want: "ready, as far as can be seen"},
		"no readiness, just written": {objects: []string{database("{size: 1}")}, now: 1, want: "progressing"},
		"no change for long":         {objects: []string{notReady}, now: 30, want: "stuck: Database db has Ready=False"},
		"real pods get longer":       {objects: []string{notReady}, now: 30, real: true, want: "progressing"},

		"the deepest cause": {
			objects: []string{notReady, statefulSet(0), pod(claimVolume, "{phase: Pending}"), claim}, now: 30,
			history: event("PersistentVolumeClaim", "data-db-0", "Warning", "ProvisioningFailed", "no such class"),
			want:    "stuck: Pod db-0 is Pending: claim data-db-0 has no volume; its last Event: no such class",
		},
		"a claim that no pod uses": {
			objects: []string{ready, claim}, history: event("PersistentVolumeClaim", "data-db-0", "Normal", "WaitForFirstConsumer", ""), want: "ready",
		},
		"a hasty Ready":     {objects: []string{ready, statefulSet(0), pod("", unpulled)}, want: "stuck: Pod db-0 is Pending: the image db"},
		"an old failed pod": {objects: []string{ready, statefulSet(1), pod("", "{phase: Failed}")}, want: "ready"},
		"a simulated pod lacks a Secret": {
			objects: []string{ready, statefulSet(1), pod("{name: tls, secret: {secretName: tls}}", running)},
			want:    "progressing: Pod db-0 could not start on a real node: Secret tls does not exist",
		},
		"an unissued Certificate": {
			objects: []string{database("{}"), "{apiVersion: cert-manager.io/v1, kind: Certificate, owner: Database, metadata: {name: tls}}"}, now: 30,
			want: "stuck: Certificate tls has no status",
		},
		"owners in a circle": {objects: []string{strings.Replace(ready, "metadata", "owner: Database, metadata", 1)}, want: "ready"},

		"reconciles fail":                       {objects: []string{notReady}, history: failed("no licence", 1, 2, 4), now: 5, want: "stuck: its last reconcile failed: no licence"},
		"one failure":                           {objects: []string{notReady}, history: failed("no licence", 1), now: 2, want: "progressing: its last reconcile failed"},
		"failures beside Ready":                 {objects: []string{ready}, history: failed("no licence", 1, 2, 4), now: 5, want: "stuck: its last reconcile failed"},
		"a silent retry":                        {objects: []string{ready}, history: failed("no licence", 1, 2, 4), now: 15, want: "ready"},
		"a later clean reconcile":               {objects: []string{ready}, history: append(failed("no licence", 1, 9), logged("info", "done", 11)...), now: 11, want: "ready"},
		"an error in passing":                   {objects: []string{ready}, history: logged("error", "no metrics", 1, 2, 4), now: 5, want: "ready"},
		"conflicts":                             {objects: []string{ready}, history: failed("the object has been modified; try again", 1, 2, 4), now: 5, want: "ready"},
		"an earlier object failed":              {objects: []string{notReady}, history: failed("no licence", -5, -4, -2), want: "progressing: Database db has Ready=False"},
		"a refusal":                             {objects: []string{ready}, history: append(request(subject(), write, 0), request(subject(), refusal, 1)...), now: 2, want: "stuck: the manager may not list secrets"},
		"a refused create":                      {objects: []string{ready}, history: failed(`User "m" cannot create resource "services" in API group ""`, 1, 2), now: 3, want: "stuck: the manager may not create services"},
		"another's refused create":              {objects: []string{notReady}, history: othersRefusals, now: 5, want: "progressing"},
		"only a warning":                        {objects: []string{database("{}")}, history: warned, now: 30, want: "stuck: the manager warns of it, and has done nothing since: no image"},
		"a warning, and then a quiet reconcile": {objects: []string{database("{}")}, history: slices.Concat(warned, logged("info", "done", 9)), now: 30, want: "ready, as far"},
		"a warning about what says it is ready": {objects: []string{ready}, history: warned, now: 30, want: "ready"},
		"a refused informer":                    {objects: []string{database("{}")}, history: request(trace.Ref{Kind: "Secret"}, refusal, 1, 2, 4), now: 5, want: "stuck: the manager may not list secrets"},
		"a hot loop":                            {objects: []string{ready}, history: append(loop, request(subject(), write, 9)...), now: 10, want: "stuck: hot loop"},
		"a hot loop has ended":                  {objects: []string{ready}, history: append(loop, request(subject(), write, 2)...), now: 10, want: "ready"},

		"an operand": {
			objects: []string{notReady, statefulSet(1), pod("", running)}, history: failed("dial tcp: i/o timeout", 1, 2, 4), now: 5,
			want: "stuck: it needs a real operand",
		},
		"a call that the manager keeps to itself": {
			objects: []string{notReady, statefulSet(1), pod("", running)}, history: slices.Concat(unanswered, logged("info", "waiting", 2)), now: 30,
			want: "stuck: it needs a real operand: port 80",
		},
		"a call that has not failed again": {
			objects: []string{notReady, statefulSet(1), pod("", running)}, history: slices.Concat(unanswered, failed("no key", 20, 21, 23)), now: 24,
			want: "stuck: its last reconcile failed: no key",
		},
		"a call that it can do without": {objects: []string{ready, statefulSet(1), pod("", running)}, history: unanswered, now: 30, want: "ready"},
		"a real operand that does not answer": {
			objects: []string{notReady, statefulSet(1), pod("", running)}, history: failed("dial tcp: i/o timeout", 1, 2, 4), now: 5, real: true,
			want: "stuck: its last reconcile failed: dial tcp",
		},
		"a cloud account": {objects: []string{notReady}, history: failed("failed to refresh cached credentials", 1), now: 2, want: "stuck: it needs a cloud account"},

		"not reconciled yet": {objects: []string{database("{}")}, now: 1, want: "progressing: the manager has not reconciled it yet"},
		"never reconciled":   {objects: []string{database("{}")}, now: 15, want: "stuck: the manager has neither written nor logged"},
		"not watched": {
			objects: []string{database("{}")}, history: request(trace.Ref{Kind: "Pod"}, watch, 0), now: 15,
			want: "stuck: the manager has never reconciled it: it does not watch any Database",
		},
		"watched elsewhere": {
			objects: []string{database("{}")}, history: request(trace.Ref{Group: "example.com", Kind: "Database", Namespace: "own"}, watch, 0), now: 15,
			want: "stuck: the manager has never reconciled it: it watches that kind only in namespace own",
		},
		"no manager for an edit": {objects: []string{ready}, history: request(subject(), edit, 1), down: "the manager is stopped", want: "stuck: the manager is stopped"},
		"no manager, no need":    {objects: []string{ready}, down: "the manager is stopped", want: "ready"},
	} {
		t.Run(name, func(t *testing.T) {
			var history readiness.History
			for _, e := range c.history {
				history.Add(e)
			}
			world := readiness.NewWorld(objects(t, c.objects), []string{"Secret"}, &history, readiness.Circumstances{Now: at(c.now), SimulatedPods: !c.real, ManagerDown: c.down})
			if got := world.Judge(subject()).String(); !strings.HasPrefix(got, c.want) || c.want == "ready" && got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
