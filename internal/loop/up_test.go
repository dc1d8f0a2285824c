package loop

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestUpCompilesWhileTheClusterBoots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		compiled := make(chan struct{})
		w.atNext("compile a", func(context.Context) error { close(compiled); return nil })
		w.atNext("boot", func(context.Context) error { <-compiled; return nil })
		if err := w.loop.Up(t.Context()); err != nil {
			t.Fatal(err)
		}
		steps, _ := w.settle()
		want := []string{"clear", "install", "run a", "await webhooks", "first samples"}
		if steps[0] != "claim" || !slices.Equal(steps[len(steps)-len(want):], want) {
			t.Errorf("steps = %q, want the claim first, and last %q", steps, want)
		}
	})
}

func TestFailedBootCancelsTheCompile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		noEngine := errors.New("no engine")
		w.atNext("compile a", hang)
		w.failNext("boot", noEngine)
		if err := w.loop.Up(t.Context()); !errors.Is(err, noEngine) {
			t.Errorf("Up = %v, want the boot's error", err)
		}
	})
}

func TestFailedCompileLetsTheBootFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		booted := false
		w.atNext("boot", func(ctx context.Context) error {
			time.Sleep(time.Minute)
			booted = ctx.Err() == nil
			return nil
		})
		w.failNext("compile a", errors.New("undefined: x"))
		if err := w.loop.Up(t.Context()); err == nil || !booted {
			t.Errorf("Up = %v and booted = %v, want an error after a whole boot", err, booted)
		}
		_, output := w.settle()
		says(t, output, "undefined: x", "The cluster goes on starting")
	})
}
