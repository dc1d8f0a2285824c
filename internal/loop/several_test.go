package loop

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// together makes each of the next steps of these names wait until all have begun.
func (w *world) together(steps ...string) {
	var begun sync.WaitGroup
	begun.Add(len(steps))
	for _, step := range steps {
		w.atNext(step, func(context.Context) error {
			begun.Done()
			begun.Wait()
			return nil
		})
	}
}

func TestSeveralManagersRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a", "b", "c")
		w.together("run a", "run b", "run c")
		_, output := w.dev().settle()
		says(t, output, "Compiled the managers", "a | hello from a\n", "b | hello from b\n")

		w.together("reload a", "reload c")
		w.save("a+c", "v2")
		steps, output := w.settle()
		if len(steps) != 3 || steps[0] != "compile a c" {
			t.Errorf("steps = %q, want one compile and two reloads", steps)
		}
		says(t, output, "compiled, restarted a and c")
		w.expectRunning("a", "v2")
		w.expectRunning("b", "v1")
		w.expectRunning("c", "v2")
	})
}

func TestSaveKeepsAnotherManagersUnfinishedCompile(t *testing.T) {
	for name, twist := range map[string]func(context.Context) error{"cancelled": hang, "failed": func(context.Context) error { return build.ErrCompile }} {
		t.Run(name, func(t *testing.T) {
			inSession(t, []string{"a", "b"}, func(_ *testing.T, w *world) {
				w.atNext("compile a", twist)
				w.save("a", "v2")
				w.expect("compile a")
				w.save("b", "v3")
				w.settle()
				w.expectRunning("a", "v2")
				w.expectRunning("b", "v3")
			})
		})
	}
}

func TestOneOfSeveralManagersFails(t *testing.T) {
	inSession(t, []string{"a", "b"}, func(t *testing.T, w *world) {
		w.crash("a", "exit status 2")
		says(t, w.expect(), "the manager a has exited: exit status 2")
		w.save("b", "v2")
		w.expect("compile b", "reload b")

		w.failNext("reload b", errors.New("no space left"))
		w.save("a+b", "v3")
		_, output := w.settle()
		says(t, output, "b: no space left")
		w.expectRunning("a", "v3")
	})
}

func TestUpNamesEachManagerThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a", "b", "c")
		w.failNext("run a", errors.New("no such flag"))
		w.failNext("run c", errors.New("no such file"))
		if err := w.loop.Up(t.Context()); err == nil || err.Error() != "a: no such flag\nc: no such file" {
			t.Errorf("Up = %v", err)
		}
		w.expectRunning("b", "v1")
	})
}

func TestOnlyOneManagerIsUnderDelve(t *testing.T) {
	for named, debugged := range []string{"a", "b"} {
		w := newWorld(t, "a", "b")
		w.loop.Debugged = named
		w.loop.Fleet(manager.Debug, true).Close()
		for name, got := range w.options {
			if delve := name == debugged; got.Wait != delve || delve && got.Mode != manager.Debug || !delve && got.Mode != manager.Dev {
				t.Errorf("with %d named, %s has %+v", named, name, got)
			}
		}
	}
}

func TestANewProgramInALaunchedImageIsInstalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "a")
		job := fakeManager{w, "job"}
		w.loop.Images = []Image{{Adapter: job, Programs: []Cargo{{
			Builder: func(manager.Mode) Builder { return job },
			Put:     func(build.Binary) { _ = w.step(t.Context(), "put job") },
		}}}}
		_, output := w.dev().settle()
		says(t, output, "Compiled the manager ", "!job")

		w.failNext("install", errors.New("the node is full"))
		w.save("job", "v2")
		w.expect("compile job", "put job", "render", "install")
		w.save("a", "v2")
		w.expect("compile a job", "put job", "render", "install", "reload a")
		w.save("a", "v3")
		w.expect("compile a", "reload a")
	})
}
