package e2e_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// standInProject drives a project's cluster through `ctrldev kubectl`.
type standInProject struct{ *harness.Project }

func (p standInProject) apply(t *testing.T, documents ...string) {
	t.Helper()
	file := filepath.Join(p.UserHome, "objects.yaml")
	p.Write(t, file, "---\n"+strings.Join(documents, "\n---\n"))
	p.Run(t, "kubectl", "apply", "-f", file)
}

// get returns a field of an object, which is empty if there is no such object.
func (p standInProject) get(t *testing.T, object, path string) string {
	t.Helper()
	return p.Run(t, "kubectl", "get", object, "--ignore-not-found", "-o", "jsonpath="+path).Stdout
}

func (p standInProject) await(t *testing.T, object, path, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := p.get(t, object, path); got != want {
			return fmt.Errorf("%s of %s is %q, want %q", path, object, got, want)
		}
		return nil
	})
}

func (p standInProject) awaitEvent(t *testing.T, name, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		events := p.Run(t, "kubectl", "get", "events", "--field-selector=involvedObject.name="+name).Stdout
		if !strings.Contains(events, text) {
			return fmt.Errorf("no Event of %s says %q:\n%s", name, text, events)
		}
		return nil
	})
}

func claimYAML(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}}", name, spec)
}

func classYAML(name, annotations, fields string) string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s, annotations: {%s}}, provisioner: disks.example.com, %s}", name, annotations, fields)
}

const defaultClassPath = `{.metadata.annotations.storageclass\.kubernetes\.io/is-default-class}`

func TestStandIns(t *testing.T) {
	harness.Others.Enter(t)
	p := standInProject{harness.Sample(t)}
	p.Setenv("KUBEBUILDER_ASSETS", harness.Assets(t))
	upWithoutManager(t, p.Project)

	t.Run("a StatefulSet's claim binds, expands and is released", func(t *testing.T) {
		p.apply(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: example.com/none, volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [`+claimYAML("data", "")+`]}}`)
		p.await(t, "statefulset/db", "{.status.readyReplicas}", "1")
		p.Run(t, "kubectl", "expose", "pod/db-0", "--port=80")
		for object, path := range map[string]string{"pod/db-0": "{.status.podIP}", "node/simulated": "{.status.addresses[0].address}", "service/db-0": "{.spec.clusterIP}"} {
			if address, err := netip.ParseAddr(p.get(t, object, path)); err != nil || !address.IsMulticast() {
				t.Errorf("a connection to %s, at %s, may leave the machine (%v)", object, address, err)
			}
		}
		p.await(t, "endpoints/db-0", "{.subsets[0].addresses[0].ip}", p.get(t, "pod/db-0", "{.status.podIP}"))
		p.expandAndRelease(t, "data-db-0", "statefulset/db")
	})

	t.Run("other classes", func(t *testing.T) {
		p.apply(t,
			classYAML("late", "", "volumeBindingMode: WaitForFirstConsumer, reclaimPolicy: Retain"),
			classYAML("theirs", `ctrldev.dev/stand-in: "false"`, ""),
			claimYAML("theirs", "storageClassName: theirs"), claimYAML("usual", "storageClassName: standard"),
			claimYAML("late", "storageClassName: late, volumeMode: Block"), claimYAML("picky", "selector: {matchLabels: {a: b}}"))
		p.awaitEvent(t, "picky", "a claim with a selector")
		p.await(t, "pvc/usual", "{.status.phase}", "Bound")
		for _, name := range []string{"theirs", "late", "picky"} {
			p.await(t, "pvc/"+name, "{.status.phase}", "Pending")
		}
		p.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: late}}],
  containers: [{name: db, image: example.com/none, volumeDevices: [{name: data, devicePath: /dev/data}]}]}}`)
		p.await(t, "pod/late", "{.status.phase}", "Running")
		volume := "pv/" + p.get(t, "pvc/late", "{.spec.volumeName}")
		p.Run(t, "kubectl", "delete", "pod/late", "pvc/late", "--timeout=2m")
		p.await(t, volume, "{.status.phase} {.spec.volumeMode} {.spec.nodeAffinity..values[0]}", "Released Block simulated")
	})

	t.Run("the user's default class wins", func(t *testing.T) {
		p.apply(t, classYAML("mine", `storageclass.kubernetes.io/is-default-class: "true"`, ""))
		p.await(t, "storageclass/ctrldev", defaultClassPath, "")
		p.apply(t, claimYAML("mine", ""))
		p.await(t, "pvc/mine", "{.spec.storageClassName} {.status.phase}", "mine Bound")
		p.Run(t, "kubectl", "delete", "storageclass/mine")
		p.await(t, "storageclass/ctrldev", defaultClassPath, "true")
	})

	t.Run("certificates", p.testCertificates)

	t.Run("a trace takes them for the cluster's own", func(t *testing.T) {
		p.Run(t, "trace", "-o", "json").Contains(t, `"user":"system:ctrldev-certificates"`)
	})
}

// expandAndRelease grows a bound claim, deletes it with its user, and waits for its volume to go.
func (p standInProject) expandAndRelease(t *testing.T, claim, user string) {
	t.Helper()
	volume := "pv/" + p.get(t, "pvc/"+claim, "{.spec.volumeName}")
	p.Run(t, "kubectl", "patch", "pvc/"+claim, `--patch={"spec":{"resources":{"requests":{"storage":"3Gi"}}}}`)
	p.await(t, "pvc/"+claim, "{.status.capacity.storage}", "3Gi")
	p.await(t, volume, "{.spec.capacity.storage}", "3Gi")
	p.awaitEvent(t, claim, "VolumeResizeSuccessful")
	p.Run(t, "kubectl", "delete", user, "pvc/"+claim, "--timeout=2m")
	p.await(t, volume, "{.metadata.name}", "")
}
