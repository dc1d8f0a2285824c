// Package browser drives a page in headless Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ctrldev/ctrldev/test/harness"
)

// Tab is the one tab of a browser of its own. Its methods take the calling test, so that subtests can share it.
type Tab struct {
	ctx context.Context

	mu     sync.Mutex
	faults []string
}

// Start runs the Chromium on PATH until the test ends, and skips the test if there is none.
// The test fails if a page throws an exception or breaks its content security policy.
func Start(t testing.TB) *Tab {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(find(t)), chromedp.Headless, chromedp.WindowSize(1440, 900),
		chromedp.WSURLReadTimeout(harness.Patience), chromedp.Flag("no-sandbox", os.Getuid() == 0),
	}
	for flag := range strings.FieldsSeq(`disable-gpu disable-quic no-first-run disable-background-networking
		disable-component-update disable-sync disable-dev-shm-usage use-mock-keychain`) {
		options = append(options, chromedp.Flag(flag, true))
	}
	// The allocator makes a new profile, and removes it.
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	// A newer browser sends events that the library does not know.
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	tab := &Tab{ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		tab.mu.Lock()
		defer tab.mu.Unlock()
		for _, fault := range tab.faults {
			t.Errorf("in the browser: %s", fault)
		}
	})
	chromedp.ListenTarget(ctx, tab.observe)
	harness.Must(t, chromedp.Run(ctx))
	return tab
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	harness.Skip(t, "Chromium is not installed")
	return ""
}

func (tab *Tab) observe(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		tab.faults = append(tab.faults, event.ExceptionDetails.Error())
	case *log.EventEntryAdded:
		if event.Entry.Source == log.SourceSecurity && event.Entry.Level == log.LevelError {
			tab.faults = append(tab.faults, event.Entry.Text)
		}
	}
}

// Do performs actions, which must succeed.
func (tab *Tab) Do(t testing.TB, actions ...chromedp.Action) {
	t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, harness.Patience)
	defer cancel()
	harness.Must(t, chromedp.Run(ctx, actions...))
}

// Open loads a page.
func (tab *Tab) Open(t testing.TB, url string) {
	t.Helper()
	tab.Do(t, chromedp.Navigate(url))
}

// Type presses keys. Package kb names those that are not characters.
func (tab *Tab) Type(t testing.TB, keys string) {
	t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		// With the character in an event of its own, a page could not prevent it from being typed.
		down.Text = events[1].Text
		tab.Do(t, down, up)
	}
}

// Eval returns the value of a JavaScript expression, or of the promise that it makes.
func Eval[T any](t testing.TB, tab *Tab, format string, args ...any) (value T) {
	t.Helper()
	await := func(p *runtime.EvaluateParams) *runtime.EvaluateParams { return p.WithAwaitPromise(true) }
	tab.Do(t, chromedp.Evaluate(fmt.Sprintf(format, args...), &value, await))
	return value
}

// Texts returns what each element that matches shows, with single spaces between its words.
func (tab *Tab) Texts(t testing.TB, selector string) []string {
	t.Helper()
	return Eval[[]string](t, tab, `[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
		.map((e) => e.innerText.replace(/\s+/g, ' ').trim())`, selector)
}

// Await waits until an element that matches shows all the texts.
func (tab *Tab) Await(t testing.TB, selector string, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		shown := tab.Texts(t, selector)
		for _, element := range shown {
			if containsAll(element, texts) {
				return nil
			}
		}
		return fmt.Errorf("no %s shows %q, among %q; the page shows %q", selector, texts, shown, tab.Texts(t, "body"))
	})
}

// AwaitNone waits until no element that matches shows text.
func (tab *Tab) AwaitNone(t testing.TB, selector, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, element := range tab.Texts(t, selector) {
			if strings.Contains(element, text) {
				return fmt.Errorf("%s still shows %q", selector, element)
			}
		}
		return nil
	})
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
