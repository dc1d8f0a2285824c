package loop

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// inSession runs a test once `dev` has started the managers.
func inSession(t *testing.T, managers []string, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, managers...).dev()
		_, output := w.settle()
		says(t, output, "Watching for edits")
		test(t, w)
	})
}

func TestSaveRestartsOnlyWhatChanged(t *testing.T) {
	inSession(t, []string{"a", "b"}, func(t *testing.T, w *world) {
		if !w.rehearsing.Load() {
			t.Error("the compiler is not getting ready for a save")
		}
		w.save("b", "v2")
		says(t, w.expect("compile b", "reload b"), "b/main.go: compiled, restarted b")
		w.expectRunning("a", "v1")
		w.expectRunning("b", "v2")

		w.save("b", "v2")
		says(t, w.expect("compile b"), "!restarted")
		w.save("unrelated", "v2")
		w.expect()
	})
}

func TestManifestsAreRenderedBesideTheCompileAndAppliedAfterIt(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.apiEdited.Store(true)
		w.failNext("compile a", build.ErrCompile)
		w.save("a", "broken")
		if steps, _ := w.settle(); slices.Contains(steps, "install") {
			t.Errorf("steps = %q, though the code does not compile", steps)
		}
		w.together("compile a", "render")
		w.save("a", "v2")
		if steps, _ := w.settle(); len(steps) != 6 || !slices.Equal(steps[4:], []string{"install", "reload a"}) {
			t.Errorf("steps = %q, want one of each, and the install and the reload last", steps)
		}
	})
}

func TestSaveDuringCompileCancelsIt(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.atNext("compile a", hang)
		w.save("a", "v2")
		w.expect("compile a")
		w.save("a", "v3")
		says(t, w.expect("compile a", "reload a"), "compiled, restarted", "!canceled")
		w.expectRunning("a", "v3")
	})
}

func TestCompileErrorKeepsTheOldManager(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.failNext("compile a", build.ErrCompile)
		w.save("a", "broken")
		says(t, w.expect("compile a"), "the old manager keeps running", "!Enter")
		w.expectRunning("a", "v1")
		if ReloadFailure(w.loop.Files) == nil {
			t.Error("other commands cannot see the failure")
		}

		w.save("a", "v2")
		w.expect("compile a", "reload a")
		if failure := ReloadFailure(w.loop.Files); failure != nil {
			t.Errorf("the failure outlasts its fix: %+v", failure)
		}
	})
}

func TestExitDuringReloadIsToldOnce(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.atNext("reload a", func(context.Context) error {
			w.crash("a", "exit status 2")
			return nil
		})
		w.save("a", "v2")
		says(t, w.expect("compile a", "reload a"), "compiled, but the manager exited", "exit status 2", "!restarted")

		// The same code is started again, since the cause may have been elsewhere.
		w.save("a", "v2")
		says(t, w.expect("compile a", "reload a"), "restarted", "!exit status 2")
		w.expectRunning("a", "v2")
	})
}

func TestOldManagersExitIsNotBlamedOnTheNew(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.atNext("compile a", func(context.Context) error {
			w.crash("a", "exit status 2")
			return nil
		})
		w.save("a", "v2")
		says(t, w.expect("compile a", "reload a"), "compiled, restarted", "!exit status 2")
	})
}

func TestEnterRetriesAFailedSwap(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		press := func() { _, _ = io.WriteString(w.enter, "\n") }
		press()
		w.expect()

		w.failNext("reload a", errors.New("no space left"))
		w.save("a", "v2")
		says(t, w.expect("compile a", "reload a"), "compiled, but no space left", "Enter in `ctrldev dev` tries again", "!restarted")
		press()
		says(t, w.expect("compile a", "render", "install", "reload a"), "retry: compiled, restarted")
		w.expectRunning("a", "v2")
	})
}

func TestPostponedSwapIsOnlyAWarning(t *testing.T) {
	inSession(t, []string{"a"}, func(t *testing.T, w *world) {
		w.failNext("reload a", manager.ErrPostponed)
		w.save("a", "v2")
		says(t, w.expect("compile a", "reload a"), "gets the new binary as soon as", "!restarted", "!Enter")
	})
}

func TestSaveMendsAFailedFirstStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		w.failNext("run a", errors.New("no such flag"))
		steps, output := w.dev().settle()
		says(t, output, "no such flag", "Watching for edits")
		if !slices.Contains(steps, "remove webhooks") || slices.Contains(steps, "first samples") {
			t.Errorf("steps = %q, want the webhooks removed and no samples", steps)
		}
		w.save("a", "v2")
		w.expect("compile a", "render", "install", "run a", "await webhooks", "first samples")
	})
}

func TestInterruptAtEachStepOfTheStart(t *testing.T) {
	for step, leavesManager := range map[string]bool{
		"claim": false, "boot": false, "generate code": false, "generate manifests": false, "render": false,
		"compile a": false, "clear": false, "install": false,
		"run a": true, "await webhooks": true, "first samples": true,
	} {
		t.Run(step, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, "a")
				w.atNext(step, hang)
				if steps, _ := w.dev().settle(); !slices.Contains(steps, step) {
					t.Fatalf("steps = %q, which lack the one to interrupt", steps)
				}
				if leavesManager {
					interruptAndExpect(t, w, "v1")
				} else {
					interruptAndExpect(t, w, "")
				}
			})
		})
	}
}

func TestInterruptLeavesTheLastCodeThatCompiled(t *testing.T) {
	for step, want := range map[string]string{"compile a": "v1", "reload a": "v2"} {
		t.Run(step, func(t *testing.T) {
			inSession(t, []string{"a"}, func(t *testing.T, w *world) {
				w.atNext(step, hang)
				w.save("a", "v2")
				w.settle()
				interruptAndExpect(t, w, want)
			})
		})
	}
}

func interruptAndExpect(t *testing.T, w *world, code string) {
	t.Helper()
	w.interrupt()
	if err := <-w.ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the session ended with %v", err)
	}
	_, output := w.settle()
	says(t, output, "!canceled")
	w.expectRunning("a", code)
	if mode := w.options["a"].Mode; code != "" && mode != manager.Up {
		t.Errorf("the manager is left in mode %v", mode)
	}
	if session := Activity(w.loop.Files); session != nil {
		t.Errorf("other commands still see the session: %+v", session)
	}
}
