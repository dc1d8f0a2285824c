//go:build release

package e2e_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/browser"
)

func TestPageShowsWhatGoesWrong(t *testing.T) {
	harness.Others.Enter(t)
	tab := browser.Start(t)
	p := harness.Fixture(t, "testdata/stores")
	p.Write(t, "samples/stores.yaml", "{apiVersion: example.com/v1, kind: Store, metadata: {name: shop}, spec: {}}")
	p.Run(t, "up", "--cluster=local")
	tab.Do(t, chromedp.EmulateViewport(1366, 650))
	tab.Open(t, p.Start(t, "ui").WaitForMatch(t, pageAddress)[0])
	cause := func(fault string) {
		p.Run(t, "kubectl", "patch", "store", "shop", "--type=merge", "--patch", `{"spec":{"fault":"`+fault+`"}}`)
	}
	tab.Await(t, ".resource", "shop Store Ready")
	tab.Type(t, "r"+kb.ArrowDown)

	t.Run("a child links to its owner, and Back returns", func(t *testing.T) {
		tab.Await(t, ".tree .node", "StatefulSet shop 1/1 ready")
		browser.Eval[bool](t, tab, `!document.querySelector('.tree .node').click()`)
		tab.Await(t, ".owners .node", "Store shop Ready")
		browser.Eval[bool](t, tab, `!history.back()`)
		tab.Await(t, "#detail h2", "Store default/shop")
	})

	t.Run("a refusal, until it is granted", func(t *testing.T) {
		cause("refused")
		tab.Await(t, "#alerts .alert", "may not create configmaps", `// +kubebuilder:rbac:groups="",resources=configmaps,verbs=create`)
		tab.Await(t, ".resource", "shop Store Stuck")
		tab.Await(t, "#stuck", "1 stuck")
		tab.Await(t, ".cause", "the manager may not create configmaps", "verbs=create")
		if room := browser.Eval[int](t, tab, `document.getElementById('side').clientHeight`); room < 350 {
			t.Errorf("the alert leaves the resources %d pixels", room)
		}
		p.Run(t, "kubectl", "patch", "clusterrole", "stores", "--type=json", "--patch",
			`[{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}}]`)
		tab.AwaitNone(t, "#alerts .alert", "may not")
	})

	t.Run("a hot loop, under which the timeline keeps its place", func(t *testing.T) {
		tab.Type(t, "p")
		paused := browser.Eval[string](t, tab, `document.querySelector('.entry time').title`)
		cause("loop")
		tab.Await(t, "#alerts .alert", "Hot loop on Store default/shop", "status.conditions[type=Ready].message")
		tab.Await(t, ".cause", "hot loop")
		browser.Eval[bool](t, tab, `!document.querySelector('#timeline .more').click()`)
		tab.Await(t, ".entry", "ctrldev patch Store default/shop")
		tab.AwaitNone(t, ".entry", "seen at version")

		browser.Eval[bool](t, tab, `Boolean(document.getElementById('timeline').scrollTop = 200)`)
		place := func() int {
			return browser.Eval[int](t, tab, `Math.round(document.querySelector('.entry time[title="%s"]')?.getBoundingClientRect().top ?? -1e6)`, paused)
		}
		before := place()
		tab.Type(t, "p")
		tab.Await(t, ".entry:nth-child(110)", "seen at version")
		if after := place(); after < before-2 || after > before+2 {
			t.Errorf("the row that was at %d is at %d", before, after)
		}
	})

	t.Run("an exit, also after the restart", func(t *testing.T) {
		cause("exit")
		tab.Await(t, "#alerts .alert", "The manager has exited", "panic: the store has no room", "exit status 2")
		cause("")
		tab.Await(t, "#alerts .alert", "exited, and was started again", "panic: the store has no room")
	})

	t.Run("the latency is the mean of its caption, not of the last interval", func(t *testing.T) {
		const charts = `{"controllers": [], "totals": {"reconciles": 9, "errors": 0, "latency": {"mean": 0.25, "p95": 0.5}},
			"intervals": [{"end": "2026-01-01T00:00:00Z", "reconciles": 1, "errors": 0, "depth": 0, "latency": {"mean": 0.007, "p95": 0.01}}]}`
		browser.Eval[bool](t, tab, `Boolean(fetch = ((real) => async (url, how) => url.startsWith('api/charts') ? new Response(%q) : real(url, how))(fetch))`, charts)
		tab.Await(t, "#chart-latency figcaption", "250 ms", "mean since the start")
	})

	t.Run("a cluster that has gone", func(t *testing.T) {
		p.Run(t, "down")
		tab.Await(t, "#detail", "the cluster is not running")
	})
}
