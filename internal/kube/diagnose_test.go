package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestDiagnosePod(t *testing.T) {
	container := func(fields string) string { return "containerStatuses: [{name: manager, " + fields + "}]" }
	unschedulable := func(message string) string {
		return `conditions: [{type: PodScheduled, reason: Unschedulable, message: "` + message + `"}]`
	}
	const crash, backOff = "{terminated: {exitCode: 2, reason: Error}}", "state: {waiting: {reason: CrashLoopBackOff}}"
	for _, test := range []struct {
		name, status, reason string
		failed               bool
	}{
		{"no status yet", "", "starting", false},
		{"not ready yet", container("state: {running: {}}"), "running but not ready", false},
		{"one exit", container("state: " + crash), "starting", false},
		{"running again after one exit", container("restartCount: 1, state: {running: {}}, lastState: " + crash), "not ready", false},
		{"a second exit", container("restartCount: 1, state: " + crash + ", lastState: " + crash), "exiting with status 2", true},
		{"backing off", container("restartCount: 1, " + backOff + ", lastState: " + crash), "exiting with status 2", true},
		{"the node restarted", container("restartCount: 1, " + backOff + ", lastState: {terminated: {exitCode: 255, reason: Unknown}}"), "starting", false},
		{"out of memory", container("state: {terminated: {reason: OOMKilled}}"), "out of memory", true},
		{"out of memory before", container("state: {running: {}}, lastState: {terminated: {reason: OOMKilled}}"), "out of memory", true},
		{"a finished init container", "initContainerStatuses: [{name: init, restartCount: 1, state: {terminated: {reason: Completed}}, lastState: " + crash + ", ready: true}]", "starting", false},
		{"an init container's image", "initContainerStatuses: [{name: init, image: absent, state: {waiting: {reason: ErrImagePull}}}]", "absent of container init", true},
		{"a missing variable source", container(`state: {waiting: {reason: CreateContainerConfigError, message: 'secret "db" not found'}}`), `"db" not found`, true},
		{"a new kubelet", container(`state: {waiting: {reason: CreateContainerConfigError, message: services have not yet been read at least once}}`), "not yet", false},
		{"a new node", unschedulable("1 node(s) had untolerated taint"), "taint", false},
		{"too large", unschedulable("1 Insufficient cpu"), "Insufficient cpu", true},
		{"evicted", "{phase: Failed, reason: Evicted}", "Evicted", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			var pod corev1.Pod
			if err := yaml.UnmarshalStrict([]byte(test.status), &pod.Status); err != nil {
				t.Fatal(err)
			}
			got := DiagnosePod(&pod)
			if got.Ready || got.Failed != test.failed || !strings.Contains(got.Reason, test.reason) || got.Failed && got.Hint == "" {
				t.Errorf("got %+v, want Failed = %v and a reason with %q", got, test.failed, test.reason)
			}
		})
	}
}
