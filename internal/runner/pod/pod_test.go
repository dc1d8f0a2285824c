package pod

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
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

func podOf(t *testing.T, text string, opts Options) *manifest.Workload {
	t.Helper()
	objects, err := manifest.Parse("overlay", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := manifest.ForDev(objects, []manifest.Manager{{Ref: manifest.Ref{Namespace: "ops", Workload: "op", Container: "manager"}}}, manifest.DevOptions{})
	if err != nil {
		t.Fatal(err)
	}
	pod := plan.Workloads[0]
	opts.Image = cmp.Or(opts.Image, &Image{})
	if err := errors.Join(fitPod(pod, "192.0.2.1"), fitCommand(pod, opts)); err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestCommands(t *testing.T) {
	for dockerfile, want := range map[string]string{"": "/manager serve --leader-elect", "Dockerfile": "/usr/bin/op serve --leader-elect"} {
		pod := podOf(t, overlay, Options{Image: &Image{Recipe: Recipe{Image: project.Image{Dockerfile: dockerfile}}}})
		if command := strings.Join(slices.Concat(pod.Manager().Command, pod.Manager().Args), " "); command != want {
			t.Errorf("with the Dockerfile %q, the manager runs %q", dockerfile, command)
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
	supervise(pod, "supervisor", "key", Options{Options: opts})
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
	if !strings.Contains(command, "--listen=unix:/ctrldev/manager.delve") || !strings.HasSuffix(command, "-- serve --leader-elect") {
		t.Errorf("the supervisor runs %q", command)
	}
}
