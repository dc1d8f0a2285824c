package web

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// refusal is of a child of the Thing "refused".
func refusal(resource string, at time.Time) trace.Entry {
	return trace.Entry{
		Time: at, Object: trace.Object{Resource: resource, Owners: []reference{{Group: "example.com", Kind: "Thing", Name: "refused"}}},
		Request: &trace.Request{Manager: true, Outcome: trace.Refused, Missing: []trace.Permission{{Verb: "create", Resource: resource}}},
	}
}

func expectAlerts(t *testing.T, in *incidents, status manager.Status, now time.Time, want ...string) {
	t.Helper()
	var got []string
	for _, a := range (stateView{Status: &Status{Manager: &status}}).alerts(in, now) {
		got = append(got, a.Title+"|"+a.Message)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARefusalStandsUntilItIsGrantedOrTheManagerIsReplaced(t *testing.T) {
	const marker = `// +kubebuilder:rbac:groups="",resources=%s,verbs=create`
	var in incidents
	now, running := time.Now(), manager.Status{State: manager.Ready, Where: "process 1"}
	for _, resource := range []string{"services", "pods", "services"} {
		in.add(refusal(resource, now.Add(-time.Minute)))
	}
	in.noteManager(&running, now)
	expectAlerts(t, &in, running, now, "The manager may not create pods in the whole cluster, and 1 more|"+fmt.Sprintf(marker+"\n"+marker, "pods", "services"))
	in.forgive(func(p trace.Permission) bool { return p.Resource == "pods" })
	expectAlerts(t, &in, running, now, "The manager may not create services in the whole cluster|"+fmt.Sprintf(marker, "services"))
	running.Where = "process 2"
	in.noteManager(&running, now)
	expectAlerts(t, &in, running, now)
}

func TestALoopStandsWhileItsFieldIsWritten(t *testing.T) {
	var in incidents
	began, running := time.Now(), manager.Status{State: manager.Ready}
	for name, field := range map[string]string{"a": "status.other", "b": "status.checked"} {
		object := trace.Object{Ref: reference{Kind: "Thing", Name: name}}
		in.add(trace.Entry{Object: object, Time: began, Notice: &trace.Notice{Type: trace.HotLoop, Message: "hot loop: of " + name, Fields: []string{"status.checked"}}})
		in.add(trace.Entry{Object: object, Time: began.Add(10 * time.Second), Request: &trace.Request{Manager: true, Changes: []trace.Change{{Path: field}}}})
	}
	expectAlerts(t, &in, running, began.Add(10*time.Second), "Hot loop on Thing a, and 1 more|of a")
	expectAlerts(t, &in, running, began.Add(20*time.Second), "Hot loop on Thing b|of b")
	expectAlerts(t, &in, running, began.Add(time.Minute))
}

func TestAnExitHasItsCause(t *testing.T) {
	var in incidents
	ended := time.Now()
	say := func(after time.Duration, level, message string) {
		in.add(trace.Entry{Time: ended.Add(after), Log: &trace.Log{Level: level, Message: message}})
	}
	status := manager.Status{State: manager.Failing, Reason: "exit status 2", LastExit: manager.Exit{How: "exit status 2", At: ended}}
	say(-time.Hour, "", "panic: long ago")
	say(-time.Second, "info", "Stopping")
	say(-time.Second, "error", "problem running manager")
	expectAlerts(t, &in, status, ended, "The manager has exited|problem running manager\nexit status 2")
	say(time.Millisecond, "", "panic: no room")
	say(time.Millisecond, "", "goroutine 1 [running]:")
	expectAlerts(t, &in, status, ended, "The manager has exited|panic: no room\nexit status 2")

	for range keptWords {
		say(time.Minute, "error", "the next process complains")
	}
	status.State, status.Reason = manager.Ready, ""
	expectAlerts(t, &in, status, ended.Add(time.Minute), "The manager has exited, and was started again|panic: no room\nexit status 2")
	expectAlerts(t, &in, status, ended.Add(time.Hour))
}
