//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/browser"
)

// TestPageAtScale times what a user does on the page of 1,000 custom resources and 100,000 requests, live and saved.
func TestPageAtScale(t *testing.T) {
	tab := browser.Start(t)
	p := upForTracing(t)
	// The replay goes first: it takes every request that mentions the sample, as these copies of it do.
	replayForEachView(t, p)
	createPausedViews(t, p.Cluster(t))
	t.Run("live", func(t *testing.T) { timePage(t, tab, p.Start(t, "ui"), true) })
	file := filepath.Join(t.TempDir(), "busy.trace")
	p.Run(t, "trace", "--save", file)
	p.Run(t, "down")
	t.Run("saved", func(t *testing.T) { timePage(t, tab, p.Start(t, "ui", "--from", file), false) })
}

// createPausedViews makes the views that the replayed requests are about. Paused, they cost the cluster no pods.
func createPausedViews(t *testing.T, cluster *harness.Cluster) {
	sample, err := cluster.Views().Get(t.Context(), "sample", metav1.GetOptions{})
	harness.Must(t, err)
	harness.Must(t, unstructured.SetNestedField(sample.Object, true, "spec", "paused"))
	sample.SetResourceVersion("")
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range tracedViews {
		view := sample.DeepCopy()
		view.SetName(fmt.Sprint("book-", i))
		creating.Go(func() error {
			_, err := cluster.Views().Create(t.Context(), view, metav1.CreateOptions{})
			return err
		})
	}
	harness.Must(t, creating.Wait())
}

func timePage(t *testing.T, tab *browser.Tab, ui *harness.Process, live bool) {
	const (
		answerTarget = time.Second
		listTarget   = 5 * time.Second
		freezeTarget = 200 * time.Millisecond
	)
	url := ui.WaitForMatch(t, `http://\S+/\w+/`)[0]
	measure := func(what string, target time.Duration, work func()) {
		took := timed(work)
		t.Logf("%s: %.2f s", what, took.Seconds())
		if took > target {
			missed(t, live && took <= target*3/2, "%s took %s; the target is %s", what, took, target)
		}
	}

	measure("opening, until the timeline shows", 2*answerTarget, func() {
		tab.Open(t, url)
		tab.Await(t, ".entry:first-child")
	})
	measure("then until all resources are listed", listTarget, func() { tab.Await(t, "#resource-count", "1,001") })
	measure("going to a resource at the end, until its timeline shows", answerTarget, func() {
		tab.Type(t, "r"+kb.End+kb.ArrowUp)
		tab.Await(t, ".entry:first-child", "book-999")
	})
	measure("filtering for another, until its timeline shows", answerTarget, func() {
		tab.Type(t, "fbook-500"+kb.Enter)
		tab.Await(t, ".entry:first-child", "book-500")
	})
	measure("searching all objects' entries", answerTarget, func() {
		tab.Type(t, kb.Escape+"/no such words")
		tab.Await(t, "#timeline .notice", "Nothing matches")
	})

	// The browser reports only tasks of 50 ms and more.
	longest := time.Duration(browser.Eval[float64](t, tab, `(() => {
		const observer = new PerformanceObserver(() => {});
		observer.observe({type: 'longtask', buffered: true});
		return Math.max(50, ...observer.takeRecords().map((task) => task.duration));
	})()`)) * time.Millisecond
	t.Logf("the page was never busy for longer than %s", longest)
	if longest > freezeTarget {
		t.Errorf("the target is %s", freezeTarget)
	}
}
