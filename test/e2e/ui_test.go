package e2e_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/browser"
)

const pageAddress = `http://127\.0\.0\.1:\d+/\w+/`

func TestPage(t *testing.T) {
	harness.HostPorts.Enter(t)
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	const secretValue, encodedValue = "open-sesame-1", "b3Blbi1zZXNhbWUt"
	tab := browser.Start(t)
	p := harness.Sample(t)
	p.MustFail(t, 1, "ui").Contains(t, "has no cluster")
	dev := p.Start(t, "dev", "--cluster=local")
	devPage := dev.WaitForMatch(t, `The page is at (`+pageAddress+`)`)[1]
	cluster := p.Cluster(t)
	cluster.AwaitAvailable(t, "sample")
	// A scrape would have needed this account.
	p.MustFail(t, 1, "kubectl", "get", "serviceaccount", "ctrldev-metrics", "--namespace=kube-system").Contains(t, "not found")
	tab.Open(t, devPage)

	t.Run("the state", func(t *testing.T) {
		tab.Await(t, ".pill", "dev watching")
		tab.Await(t, ".pill", "manager ready on the host")
		tab.Await(t, ".pill", "cluster ready local", "simulated pods")
	})

	t.Run("a resource, chosen by keyboard", func(t *testing.T) {
		tab.Await(t, ".resource", "sample MarkdownView Available")
		tab.Type(t, "r"+kb.ArrowDown)
		tab.Await(t, ".condition", "Available True Serving", "Every replica serves")
		tab.Await(t, ".tree > ul > li > .node", "ConfigMap markdowns-sample")
		tab.Await(t, ".tree > ul > li > .node", "Deployment viewer-sample 1/1 ready")
		tab.Await(t, ".tree li li li .node", "Pod viewer-sample-", "Running")
	})

	t.Run("the timeline, whose text stays text", func(t *testing.T) {
		p.Run(t, "kubectl", "patch", "markdownview", "sample", "--type=merge", "--patch", `{"spec":{"replicas":2,"markdowns":{"x.md":"`+markup+`"}}}`)
		p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=600")
		tab.Await(t, ".node", "Deployment viewer-sample 2/2 ready")
		tab.Await(t, ".entry", "likely trigger")
		tab.Type(t, "/spec.replicas")
		tab.Await(t, ".entry", "manager patch Deployment default/viewer-sample", "spec.replicas 1 → 2")
		tab.Await(t, ".entry", "kubectl patch MarkdownView default/sample", "spec.replicas 1 → 2", markup)
		if found := browser.Eval[int](t, tab, `document.querySelectorAll('main img, main b').length`); found > 0 {
			t.Errorf("a value has become %d elements", found)
		}
		// The next control chooses what to show, and p stands for Problems.
		tab.Type(t, kb.Tab+"p")
		tab.AwaitNone(t, ".entry", "1 → 2")
		tab.Await(t, ".entry", "kubectl patch MarkdownView default/sample scale rejected", "must be from 1 to 5")
	})

	t.Run("a Secret, without its value", func(t *testing.T) {
		tab.Open(t, "about:blank")
		tab.Open(t, devPage+"#group=view.example.com&kind=MarkdownView&namespace=default&name=sample")
		view, err := cluster.Views().Get(t.Context(), "sample", metav1.GetOptions{})
		harness.Must(t, err)
		_, err = cluster.Core.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Name: "owned", Annotations: map[string]string{"copy": secretValue},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: view.GetAPIVersion(), Kind: view.GetKind(), Name: view.GetName(), UID: view.GetUID()}},
			},
			StringData: map[string]string{"word": secretValue},
		}, metav1.CreateOptions{})
		harness.Must(t, err)
		tab.Await(t, ".node", "Secret owned")
		tab.Type(t, "/owned")
		tab.Await(t, ".entry", "create Secret default/owned")

		// The next reconcile leaves a condition of another type alone.
		_, err = cluster.Views().Patch(t.Context(), "sample", types.JSONPatchType, []byte(`[{"op": "add", "path": "/status/conditions/-", "value":
			{"type": "Talkative", "status": "True", "reason": "Test", "message": "I know `+secretValue+`", "lastTransitionTime": "2026-01-01T00:00:00Z"}}]`),
			metav1.PatchOptions{}, "status")
		harness.Must(t, err)
		tab.Await(t, ".condition", "Talkative", "I know REDACTED")
		tab.Type(t, kb.Escape+"talkative")
		tab.Await(t, ".entry", "I know REDACTED")
		for _, path := range []string{"api/tree?kind=Secret&namespace=default&name=owned", "api/timeline?limit=5000"} {
			// A first answer may only say that it is loading.
			harness.Eventually(t, func() error {
				answer := browser.Eval[string](t, tab, `fetch(%q).then((response) => response.text())`, path)
				if strings.Contains(answer, secretValue) || strings.Contains(answer, encodedValue) {
					t.Fatalf("%s has the Secret's value: %s", path, answer)
				}
				if !strings.Contains(answer, `"owned"`) {
					return fmt.Errorf("%s lacks the Secret's name: %s", path, answer)
				}
				return nil
			})
		}
	})

	t.Run("a build error, and the restart that follows its fix", func(t *testing.T) {
		ui := p.Start(t, "ui", "-o", "json")
		tab.Open(t, ui.WaitForMatch(t, `"url": "(`+pageAddress+`)"`)[1])
		tab.Type(t, "l")
		tab.Await(t, ".log", "markdownview default/sample Reconciled")
		awaitReconciles(t, tab)

		undo := p.Edit(t, harness.SampleController, `log.Info("Reconciled",`, `log.Info(noSuchName,`)
		dev.WaitFor(t, "undefined: noSuchName")
		tab.Await(t, ".alert", "markdownview_controller.go", "undefined: noSuchName", "the old manager keeps running")
		undo()
		p.Edit(t, harness.SampleController, `log.Info("Reconciled",`, `log.Info("`+markup+" "+secretValue+`",`)
		dev.WaitFor(t, "compiled, restarted")
		tab.Await(t, ".pill", "dev watching compiled, restarted")
		tab.AwaitNone(t, ".alert", "noSuchName")
		tab.Await(t, ".log", "default/sample "+markup+" REDACTED")
		harness.Eventually(t, func() error {
			if browser.Eval[int](t, tab, `document.querySelectorAll('.chart .restart').length`) < 4 {
				return fmt.Errorf("not each chart marks the restart: %q", tab.Texts(t, "#charts"))
			}
			return nil
		})
		awaitReconciles(t, tab)

		mend := p.Edit(t, "config/samples/view_v1_markdownview.yaml", "kind: MarkdownView", "kind: [")
		tab.Await(t, ".alert", "A sample is left out", "view_v1_markdownview.yaml")
		mend()
		tab.AwaitNone(t, ".alert", "A sample is left out")

		ui.Interrupt(t).Exited(t, 130)
		tab.Await(t, ".alert", "ctrldev does not answer")
	})

	t.Run("light, dark and narrow", func(t *testing.T) {
		tab.Open(t, devPage)
		tab.Await(t, ".diff")
		var backgrounds []string
		for _, scheme := range []string{"light", "dark"} {
			tab.Do(t, emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}))
			backgrounds = append(backgrounds, browser.Eval[string](t, tab, `getComputedStyle(document.body).backgroundColor`))
		}
		if backgrounds[0] == backgrounds[1] {
			t.Errorf("light and dark are both %s", backgrounds[0])
		}
		tab.Do(t, chromedp.EmulateViewport(400, 800))
		harness.Eventually(t, func() error {
			if width := browser.Eval[int](t, tab, `document.documentElement.scrollWidth`); width > 400 {
				return fmt.Errorf("the page is %d pixels wide in a window of 400", width)
			}
			return nil
		})
		tab.Do(t, chromedp.EmulateReset())
	})

	t.Run("a saved trace, with no cluster and no project", func(t *testing.T) {
		elsewhere := p.In(t.TempDir())
		file := filepath.Join(elsewhere.Dir, "run.trace")
		p.Run(t, "trace", "--save", file)
		dev.Kill(t)
		p.Run(t, "down")
		elsewhere.MustFail(t, 1, "ui", "--from", p.Path("go.mod")).Contains(t, "is not a saved trace")

		tab.Open(t, elsewhere.Start(t, "ui", "--from", "run.trace").WaitForMatch(t, pageAddress)[0])
		tab.Await(t, "h1", "run.trace")
		tab.Await(t, ".pill", "saved file", fmt.Sprint(time.Now().Year()))
		tab.Await(t, ".resource:first-child", "sample MarkdownView")
		tab.Type(t, "fsample markdownview"+kb.Enter)
		tab.Await(t, "#scope", "MarkdownView default/sample")
		tab.Type(t, "/kubectl")
		tab.Await(t, ".entry", "kubectl patch", "spec.replicas 1 → 2", markup)
	})
}

// awaitReconciles waits until the charts count a reconcile of the current process, and have its latency.
func awaitReconciles(t *testing.T, tab *browser.Tab) {
	t.Helper()
	tab.Await(t, "#chart-latency", "p95")
	harness.Eventually(t, func() error {
		if shown := tab.Texts(t, "#chart-rate figcaption .muted"); slices.Contains(shown, "0 since the start") {
			return fmt.Errorf("the chart says %q", shown)
		}
		return nil
	})
}
