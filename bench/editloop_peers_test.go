//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/test/harness"
)

// peerDir is in the project, where testdata/peers expects to be.
const peerDir = "bin/peers"

// timeSkaffold runs `skaffold dev` on the sample's pod as it is. Two things favour it: it compiles on the host,
// with Go's cache, and it deploys nothing but the Deployment.
func (e *editor) timeSkaffold(t *testing.T) []time.Duration {
	p := e.forPeer(t, func(*corev1.PodSpec) {})
	p.Write(t, filepath.Join(p.UserHome, ".skaffold", "config"), "global:\n  collect-metrics: false\n")
	skaffold := p.Start(t, proc.ToolCommand, "skaffold", "dev", "--filename", peerDir+"/skaffold.yaml", "--update-check=false", "--interactive=false")
	// Skaffold drops what a pod prints while it deploys, so the line is read from the pod.
	await := func(t *testing.T, skaffold *harness.Process, mark string) (reconciled time.Time) {
		skaffold.WaitFor(t, "Watching for changes")
		harness.Eventually(t, func() error {
			log := e.Try(t, "kubectl", "logs", "--namespace", harness.SampleNamespace, "deployment/"+harness.SampleDeployment)
			match := regexp.MustCompile(reconcileLine + mark).FindStringSubmatch(log.Stdout)
			if match == nil {
				return fmt.Errorf("no %s in %s", mark, log)
			}
			reconciled = reconcileTime(t, match)
			return nil
		})
		return reconciled
	}
	await(t, skaffold, e.body)
	return e.timeReloads(t, skaffold, e.editBody, await)
}

// timeTilt runs Tilt's live update with ctrldev's linker flags, on a pod that has lost everything
// that could slow a restart: leader election, probes, limits and its security context.
func (e *editor) timeTilt(t *testing.T) []time.Duration {
	if runtime.GOOS != "linux" {
		t.Skip("Tilt's image is made of this machine's sh and tar")
	}
	program := harness.NeedProgram(t, "tilt")
	p := e.forPeer(t, func(pod *corev1.PodSpec) {
		manager := &pod.Containers[0]
		manager.Command = []string{"/bin/sh", "/restart.sh"}
		manager.Args = slices.DeleteFunc(manager.Args, func(arg string) bool { return arg == "--leader-elect" })
		manager.LivenessProbe, manager.ReadinessProbe, manager.Resources = nil, nil, corev1.ResourceRequirements{}
		pod.SecurityContext, manager.SecurityContext, pod.TerminationGracePeriodSeconds = nil, nil, new(int64(0))
	})
	for _, name := range []string{"sh", "tar"} {
		path := filepath.Join(p.Bin, name)
		libraries, _ := proc.Output(proc.Command(t.Context(), "ldd", path)) // it fails for a static program
		copies := map[string]string{"/bin/" + name: path}
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
			copies[library] = library
		}
		for to, from := range copies {
			to = p.Path(peerDir + "/root" + to)
			p.Write(t, to, p.Read(t, from))
			harness.Must(t, os.Chmod(to, 0o755))
		}
	}
	tilt := p.With("TILT_DISABLE_ANALYTICS=1").StartProgram(t, program, "up", "--stream", "--port=0", "--file", peerDir+"/Tiltfile")
	awaitReconcile(t, tilt, e.body)
	times := e.timeReloads(t, tilt, e.editBody, awaitReconcile)
	if updates := strings.Count(tilt.Output(), "Will copy 1 file(s) to container"); updates < len(times) {
		t.Fatalf("only %d of the edits were live updates:\n%s", updates, tilt.Output())
	}
	return times
}

// forPeer has ctrldev install what a peer would need cert-manager for, and leaves the Deployment to the peer.
func (e *editor) forPeer(t *testing.T, tune func(*corev1.PodSpec)) *harness.Project {
	p := e.onKind(t)
	p.Run(t, "up", "--run", "pod")
	cluster := p.Cluster(t)
	cluster.AwaitAvailable(t, "sample")
	removeManager := func() {
		p.Run(t, "kubectl", "delete", "deployment", harness.SampleDeployment, "--namespace", harness.SampleNamespace, "--cascade=foreground", "--ignore-not-found")
	}
	removeManager()
	t.Cleanup(removeManager)

	harness.Must(t, os.RemoveAll(p.Path(peerDir)))
	harness.Must(t, os.CopyFS(p.Path(peerDir), os.DirFS("testdata/peers")))
	objects, err := render.Read(p.Path("config/default"))
	harness.Must(t, err)
	deployment, err := manifest.Decode[appsv1.Deployment](objects.Find("Deployment", harness.SampleNamespace, harness.SampleDeployment))
	harness.Must(t, err)
	deployment.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	deployment.Spec.Template.Spec.Containers[0].Image = "ctrldev-bench-peer"
	tune(&deployment.Spec.Template.Spec)
	text, err := yaml.Marshal(deployment)
	harness.Must(t, err)
	p.Write(t, peerDir+"/deployment.yaml", string(text))
	t.Cleanup(func() {
		for image := range strings.FieldsSeq(p.Exec(t, "docker", "images", "--format={{.Repository}}:{{.Tag}}", "ctrldev-bench-peer").Stdout) {
			p.Exec(t, "docker", "rmi", image)
		}
	})

	tools := t.TempDir()
	for _, name := range []string{"kubectl", "kind"} {
		harness.Must(t, os.Symlink(harness.NeedProgram(t, name), filepath.Join(tools, name)))
	}
	// Their images have no C library.
	return p.With("CGO_ENABLED=0", "KUBECONFIG="+cluster.Kubeconfig, "PATH="+tools+string(os.PathListSeparator)+p.Bin)
}
