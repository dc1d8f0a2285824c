package pod

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const overlay = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: ops}
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true}
      volumes: [{name: config, configMap: {name: read}}]
      initContainers:
      - {name: migrate, image: op, command: [/usr/bin/op, migrate]}
      containers:
      - name: manager
        image: op
        command: [/usr/bin/op, serve]
        args: [--leader-elect]
        livenessProbe: {tcpSocket: {port: 1}}
        startupProbe: {exec: {command: [check]}}
        readinessProbe: {grpc: {port: 1}}
        resources: {limits: {memory: 128Mi, cpu: 500m, example.com/device: 1}}
        securityContext: {readOnlyRootFilesystem: true}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: read, namespace: ops}, data: {key: one}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unread, namespace: ops}, data: {key: two}}
`

func podOf(t *testing.T, text string, opts Options) *manifest.Plan {
	t.Helper()
	objects, err := manifest.Parse("overlay", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := manifest.ForDev(objects, manifest.Ref{Namespace: "ops", Deployment: "op", Container: "manager"}, manifest.DevOptions{})
	if err != nil {
		t.Fatal(err)
	}
	pod, err := newPod(plan, opts, "192.0.2.1")
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestCommands(t *testing.T) {
	for name, test := range map[string]struct {
		opts          Options
		manager, init string
	}{
		"assembled image": {Options{}, "/manager serve --leader-elect", "/manager migrate"},
		"own image":       {Options{Dockerfile: "Dockerfile"}, "/usr/bin/op serve --leader-elect", "/usr/bin/op migrate"},
	} {
		pod := podOf(t, overlay, test.opts)
		command := strings.Join(slices.Concat(pod.Manager().Command, pod.Manager().Args), " ")
		init := strings.Join(pod.Deployment.Spec.Template.Spec.InitContainers[0].Command, " ")
		if command != test.manager || init != test.init {
			t.Errorf("%s: the manager runs %q and the init container %q", name, command, init)
		}
	}
}

func TestOnlyConfigurationThatThePodReadsRollsIt(t *testing.T) {
	digest := func(text string) string {
		return podOf(t, text, Options{}).Deployment.Spec.Template.Annotations[configAnnotation]
	}
	if digest(overlay) == digest(strings.Replace(overlay, "key: one", "key: changed", 1)) {
		t.Error("a change to the mounted ConfigMap went unnoticed")
	}
	if digest(overlay) != digest(strings.Replace(overlay, "key: two", "key: changed", 1)) {
		t.Error("a change to another ConfigMap rolls the pod")
	}
}

func TestSupervise(t *testing.T) {
	opts := manager.Options{Mode: manager.Debug}
	before, pod := podOf(t, overlay, Options{Options: opts}), podOf(t, overlay, Options{Options: opts})
	supervise(pod, "supervisor", opts)
	container := pod.Manager()

	if container.LivenessProbe != nil || container.StartupProbe != nil || container.ReadinessProbe.FailureThreshold < 1e6 {
		t.Errorf("a probe could act on a pause: %+v", container)
	}
	if limits := container.Resources.Limits; len(limits) != 1 || !limits.Memory().IsZero() {
		t.Errorf("the limits are %v, want only the device", limits)
	}
	if !reflect.DeepEqual(container.SecurityContext, before.Manager().SecurityContext) ||
		!reflect.DeepEqual(pod.Deployment.Spec.Template.Spec.SecurityContext, before.Deployment.Spec.Template.Spec.SecurityContext) {
		t.Error("a security context has changed")
	}
	command := strings.Join(container.Args, " ")
	if !strings.Contains(command, "127.0.0.1:56268") || !strings.HasSuffix(command, "-- serve --leader-elect") {
		t.Errorf("the supervisor runs %q", command)
	}
}
