//go:build release

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

func TestStandInsOnKind(t *testing.T) {
	harness.Kind.Enter(t)
	p := standInProject{harness.Sample(t)}
	images := p.UseKind(t)
	p.Run(t, "up", "--cluster=kind", "--run=none", "--no-generate", "--no-samples")
	p.Run(t, "load", images.MDBook)
	process := proc.Daemon(state.HomeAt(p.Home).Project(p.Dir).Path("stand-ins", "process"))

	t.Run("a killed process is back at the next command", func(t *testing.T) {
		old, _ := process.Running()
		killAndWait(t, old)
		p.Run(t, "status")
		if _, running := process.Running(); !running {
			t.Error("it does not run")
		}
	})

	t.Run("what one pod writes without root, the next reads", func(t *testing.T) {
		// A published node image brings a default class, which must stay the only one.
		if p.get(t, "storageclass/standard", defaultClassPath) == "true" {
			p.await(t, "storageclass/ctrldev", "{.metadata.name}", "")
			p.Run(t, "kubectl", "delete", "storageclass/standard")
		}
		p.await(t, "storageclass/ctrldev", defaultClassPath, "true")
		p.apply(t, claimYAML("book", ""), claimYAML("device", "volumeMode: Block"))
		for i, args := range []string{"init, --force, --title=kept, --ignore=none", "build"} {
			p.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: book-%d}, spec: {restartPolicy: Never, securityContext: {runAsUser: 1234},
  volumes: [{name: book, persistentVolumeClaim: {claimName: book}}],
  containers: [{name: book, image: %q, imagePullPolicy: Never, args: [%s], volumeMounts: [{name: book, mountPath: /book}]}]}}`, i, images.MDBook, args))
			p.await(t, fmt.Sprint("pod/book-", i), "{.status.phase}", "Succeeded")
		}
		p.awaitEvent(t, "device", "cannot be Block")
		volume := "pv/" + p.get(t, "pvc/book", "{.spec.volumeName}")
		node, dir := p.get(t, "pod/book-0", "{.spec.nodeName}"), p.get(t, volume, "{.spec.hostPath.path}")
		p.Exec(t, "docker", "exec", node, "test", "-f", dir+"/book/index.html")
		p.Run(t, "kubectl", "delete", "pod/book-0")
		p.expandAndRelease(t, "book", "pod/book-1")
		p.Exec(t, "docker", "exec", node, "test", "!", "-e", dir)
	})

	t.Run("certificates", func(t *testing.T) {
		p.apply(t, certManagerCRD("Certificate", "Namespaced"), certManagerCRD("Issuer", "Namespaced"))
		p.Run(t, "kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=2m")
		p.apply(t, certManagerYAML("Issuer", "self", "selfSigned: {}"), certificateYAML("db", "commonName: db, issuerRef: {name: self}"))
		p.await(t, "certificate/db", readyPath, "True Ready")
	})

	id, _ := process.Running()
	p.Run(t, "down")
	harness.Must(t, allEnded(id))
}
