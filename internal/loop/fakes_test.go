package loop

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// world plays all of a loop's parts, and keeps a journal of the steps that the loop takes.
// It needs a synctest bubble, so that a test can tell when the loop has nothing left to do.
type world struct {
	t       *testing.T
	loop    *Loop
	changes chan []string
	enter   io.Writer
	ended   chan error
	// interrupt is Ctrl-C.
	interrupt context.CancelFunc

	rehearsing, apiEdited atomic.Bool

	mu      sync.Mutex
	output  bytes.Buffer
	journal []string
	// twists say what the next step of a name does in place of succeeding.
	twists map[string]func(context.Context) error
	// source and running are each manager's code, on disk and in its process.
	source, running map[string]string
	options         map[string]manager.Options
}

func newWorld(t *testing.T, managers ...string) *world {
	w := &world{t: t, changes: make(chan []string, 8), ended: make(chan error, 1), twists: map[string]func(context.Context) error{},
		source: map[string]string{}, running: map[string]string{}, options: map[string]manager.Options{}}
	w.loop = &Loop{
		UI: term.New(w, w), Files: state.HomeAt(t.TempDir()).Project(t.TempDir()),
		Cluster: w, Generator: w, Compiler: w, Installer: w,
		Gaps: func(string) []string { return nil }, Note: func(...string) {},
	}
	for _, name := range managers {
		w.source[name] = "v1"
		program := fakeManager{w, name}
		w.loop.Managers = append(w.loop.Managers, Manager{
			Name:    name,
			Builder: func(manager.Mode) Builder { return program },
			Runner: func(options manager.Options) Runner {
				w.locked(func() { w.options[name] = options })
				return program
			},
		})
	}
	return w
}

// dev starts a session, which ends with the test at the latest.
func (w *world) dev() *world {
	ctx, cancel := context.WithCancel(w.t.Context())
	input, enter := io.Pipe()
	w.interrupt, w.enter = cancel, enter
	session, err := w.loop.Attend(ctx, Attendance{
		Command: "dev", Input: input, Log: func(to io.Writer) LogPrinter { return plainLog{to} },
		Watch:     func(watch.Set) (Watcher, error) { return fakeWatcher{w.changes}, nil },
		Installed: func(context.Context) error { return nil },
		Started:   func(context.Context) {},
	})
	if err != nil {
		w.t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		err := session.Run(ctx)
		session.Close()
		w.ended <- err
	})
	w.t.Cleanup(func() {
		cancel()
		running.Wait()
		_ = enter.Close()
	})
	return w
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) step(ctx context.Context, name string) error {
	var twist func(context.Context) error
	w.locked(func() {
		w.journal = append(w.journal, name)
		twist = w.twists[name]
		delete(w.twists, name)
	})
	if twist != nil {
		return twist(ctx)
	}
	return ctx.Err()
}

func (w *world) atNext(step string, twist func(context.Context) error) {
	w.locked(func() { w.twists[step] = twist })
}

func (w *world) failNext(step string, err error) {
	w.atNext(step, func(context.Context) error { return err })
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (w *world) save(dir, code string) {
	for name := range strings.SplitSeq(dir, "+") {
		w.locked(func() { w.source[name] = code })
	}
	w.changes <- []string{filepath.Join(w.loop.Files.Root, dir, "main.go")}
}

func (w *world) crash(name, reason string) {
	var onExit func(string)
	w.locked(func() { w.running[name], onExit = "", w.options[name].OnExit })
	onExit(reason)
}

// settle waits until the loop is idle, and returns its steps and its output since the last call.
func (w *world) settle() (steps []string, output string) {
	time.Sleep(10 * time.Second)
	synctest.Wait()
	w.locked(func() {
		steps, output = w.journal, w.output.String()
		w.journal = nil
		w.output.Reset()
	})
	return steps, output
}

// expect settles, checks the steps, and returns the output.
func (w *world) expect(want ...string) string {
	w.t.Helper()
	steps, output := w.settle()
	if !slices.Equal(steps, want) {
		w.t.Fatalf("steps = %q, want %q; output:\n%s", steps, want, output)
	}
	return output
}

func (w *world) expectRunning(name, want string) {
	w.t.Helper()
	var got string
	if w.locked(func() { got = w.running[name] }); got != want {
		w.t.Errorf("%s runs %q, want %q", name, got, want)
	}
}

func (w *world) Write(text []byte) (n int, err error) {
	w.locked(func() { n, err = w.output.Write(text) })
	return n, err
}

func (w *world) Claim(ctx context.Context) error { return w.step(ctx, "claim") }
func (w *world) Boot(ctx context.Context) error  { return w.step(ctx, "boot") }
func (w *world) Clear(ctx context.Context) error { return w.step(ctx, "clear") }

func (w *world) Code(ctx context.Context) ([]string, error) { return nil, w.step(ctx, "generate code") }
func (w *world) Manifests(ctx context.Context) ([]string, error) {
	if w.apiEdited.Load() {
		return []string{"crd.yaml"}, w.step(ctx, "generate manifests")
	}
	return nil, w.step(ctx, "generate manifests")
}
func (w *world) Affected(context.Context, []string) bool { return w.apiEdited.Load() }
func (w *world) ProtoInputs() (roots, files []string)    { return nil, nil }

func (w *world) Render(ctx context.Context) (install.Sources, error) {
	return install.Sources{}, w.step(ctx, "render")
}
func (w *world) Resurvey(_ context.Context, sources install.Sources) (install.Sources, bool) {
	return sources, false
}
func (w *world) Anticipate(install.Sources) {}
func (w *world) Install(ctx context.Context, _ install.Sources, _ manager.Mode, _ []install.Adapter) (*manifest.Plan, deploy.Changes, error) {
	return &manifest.Plan{}, deploy.Changes{}, w.step(ctx, "install")
}
func (w *world) AnnounceKinds(context.Context) error                             { return nil }
func (w *world) SupplyKinds(context.Context, install.Sources, string, bool) bool { return false }
func (w *world) AwaitWebhooks(ctx context.Context, _ *manifest.Plan) error {
	return w.step(ctx, "await webhooks")
}
func (w *world) RemoveWebhooks(ctx context.Context) error { return w.step(ctx, "remove webhooks") }
func (w *world) FirstSamples(ctx context.Context, _ *manifest.Plan) error {
	return w.step(ctx, "first samples")
}
func (w *world) Samples(ctx context.Context, _ *manifest.Plan) (deploy.Changes, error) {
	return deploy.Changes{}, w.step(ctx, "samples")
}

// fakeManager is a manager's builder, inputs and runner. Its binary is a copy of its source.
type fakeManager struct {
	*world
	name string
}

func (m fakeManager) Inputs(context.Context) (Inputs, error) { return m, nil }
func (m fakeManager) Set() watch.Set                         { return watch.Set{} }
func (m fakeManager) Stale([]string) bool                    { return false }

// Contains is true of the files in the manager's own directory, and in one such as "a+b" that it shares.
func (m fakeManager) Contains(path string) bool {
	return slices.Contains(strings.Split(filepath.Base(filepath.Dir(path)), "+"), m.name)
}

func (m fakeManager) Target(context.Context) (build.Target, error) {
	return build.Target{Package: m.name}, nil
}

// Rehearse goes on until it is stopped, so that any test would see it overlap a compile.
func (w *world) Rehearse(ctx context.Context, _ []build.Target) error {
	w.rehearsing.Store(true)
	defer w.rehearsing.Store(false)
	return hang(ctx)
}

func (w *world) Managers(ctx context.Context, targets []build.Target) (binaries []build.Binary, err error) {
	if w.rehearsing.Load() {
		w.t.Error("a compile overlaps a rehearsal")
	}
	var names, code []string
	for _, target := range targets {
		w.locked(func() { names, code = append(names, target.Package), append(code, w.source[target.Package]) })
	}
	if err := w.step(ctx, "compile "+strings.Join(names, " ")); err != nil {
		return nil, err
	}
	for i, name := range names {
		path := filepath.Join(w.loop.Files.Root, name+".bin")
		if err := os.WriteFile(path, []byte(code[i]), 0o600); err != nil {
			return nil, err
		}
		binary, err := build.Identify(path)
		if err != nil {
			return nil, err
		}
		binaries = append(binaries, binary)
	}
	return binaries, nil
}

func (m fakeManager) Adapt(context.Context, *manifest.Plan) error { return nil }

func (m fakeManager) Run(ctx context.Context, _ *manifest.Plan, binary build.Binary) (bool, error) {
	return true, m.launch(ctx, "run", binary)
}

func (m fakeManager) Reload(ctx context.Context, binary build.Binary) error {
	return m.launch(ctx, "reload", binary)
}

func (m fakeManager) launch(ctx context.Context, how string, binary build.Binary) error {
	code, err := os.ReadFile(binary.Path)
	if err != nil {
		return err
	}
	m.locked(func() { m.running[m.name] = string(code) })
	if err = m.step(ctx, how+" "+m.name); err != nil {
		m.locked(func() { m.running[m.name] = "" })
	}
	return err
}

func (m fakeManager) Logs(ctx context.Context, to io.Writer, follow bool) error {
	if follow {
		_, _ = io.WriteString(to, "hello from ")
		time.Sleep(time.Second)
		_, _ = io.WriteString(to, m.name+"\n")
		return hang(ctx)
	}
	return nil
}

func (m fakeManager) Status(context.Context) (status manager.Status, _ error) {
	m.locked(func() {
		if status.State = manager.Ready; m.running[m.name] == "" {
			status.State = manager.Failing
		}
	})
	return status, nil
}

func (m fakeManager) Stop(ctx context.Context) error { return m.step(ctx, "stop "+m.name) }
func (m fakeManager) Close()                         {}

type fakeWatcher struct{ changes chan []string }

func (w fakeWatcher) Changes() <-chan []string { return w.changes }
func (fakeWatcher) Errors() <-chan error       { return nil }
func (fakeWatcher) Replace(watch.Set) error    { return nil }
func (fakeWatcher) Close() error               { return nil }

type plainLog struct{ io.Writer }

func (plainLog) Flush() error { return nil }
func (plainLog) Close() error { return nil }

// says fails unless output has each of the wanted texts, and none of those that start with "!".
func says(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(output, text) == unwanted {
			t.Errorf("having %q is %v in this output:\n%s", text, unwanted, output)
		}
	}
}
