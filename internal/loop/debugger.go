package loop

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// debugger is what `debug` adds to a session. Under `dev` it is nil, and its methods do nothing.
type debugger struct {
	fleet  *Fleet
	runner Debuggable
	proxy  *debug.Proxy
	// failsClosed is the plan's answer, for the proxy's goroutine.
	failsClosed atomic.Bool
	// binary is nil while whatever Delve there may be is left from an earlier command.
	binary  atomic.Pointer[build.Binary]
	resumes chan struct{}
	closing sync.Once

	mu sync.Mutex
	// held is true while the manager waits for a client or is paused.
	held      bool
	onPause   context.CancelFunc
	explained bool
}

// listenForDebuggers takes the port and writes the IDEs' files before anything slow is done.
func listenForDebuggers(ctx context.Context, f *Fleet, settings config.Debug) (*debugger, error) {
	runner, ok := f.members[f.Debugged].runner.(Debuggable)
	if !ok {
		return nil, failure.Usage("%s cannot be debugged where it runs", f.members[f.Debugged].name)
	}
	goVersion, err := proc.Output(build.Go(ctx, f.Files.Root, build.Host(), "env", "GOVERSION"))
	if err != nil {
		return nil, err
	}
	if err := debug.CheckGo(strings.TrimSpace(string(goVersion))); err != nil {
		return nil, err
	}
	d := &debugger{fleet: f, runner: runner, resumes: make(chan struct{}, 1), held: settings.Wait}
	dial := func(ctx context.Context) (net.Conn, error) {
		if d.binary.Load() == nil {
			return nil, debug.ErrNotStarted
		}
		return runner.DialDelve(ctx)
	}
	d.proxy, err = debug.Listen(ctx, debug.Options{
		Port: settings.Port, Announce: f.Files.AnnounceDebugPort, Wait: settings.Wait, Dial: dial, OnEvent: d.observe,
		// Staging is what frees the Leases.
		BeforeRelaunch: func(ctx context.Context) error { return runner.Stage(ctx, *d.binary.Load()) },
	})
	if err != nil {
		return nil, err
	}
	written, err := debug.WriteIDEConfigs(ctx, f.Files.Root, debug.IDEOptions{Port: d.proxy.Port(), Manager: d.name(), UpdateTracked: settings.UpdateIDE})
	if err != nil {
		d.close()
		return nil, err
	}
	if len(written.Written) > 0 {
		f.UI.Successf("Wrote %s", strings.Join(written.Written, " and "))
	}
	f.Note(written.Notes...)
	return d, nil
}

func (d *debugger) has(member int) bool { return d != nil && member == d.fleet.Debugged }

func (d *debugger) use(member int, binary build.Binary) {
	if d.has(member) {
		d.binary.Store(&binary)
	}
}

func (d *debugger) follow(plan *manifest.Plan) {
	if d != nil {
		d.failsClosed.Store(plan.FailsClosed())
	}
}

// restart has Delve run a new binary. A client stays attached, with its breakpoints.
func (d *debugger) restart(ctx context.Context, binary build.Binary) error {
	return d.proxy.Restart(ctx, func(ctx context.Context) error { return d.runner.Stage(ctx, binary) })
}

func (d *debugger) announce() {
	if d == nil {
		return
	}
	d.fleet.UI.Printf("Delve is listening on 127.0.0.1:%d\n", d.proxy.Port())
	d.fleet.UI.Infof("Attach your IDE, or run `ctrldev dlv` in another terminal.")
	if d.fleet.several() {
		d.fleet.UI.Infof("It debugs %s; --manager chooses another.", d.title())
	}
	if d.holds() {
		d.fleet.UI.Infof("%s", sentence(d.title()+" waits until a debugger attaches"))
	}
}

// name is empty for the main manager.
func (d *debugger) name() string {
	if d.fleet.Debugged == 0 {
		return ""
	}
	return d.fleet.members[d.fleet.Debugged].name
}

func (d *debugger) title() string { return d.fleet.members[d.fleet.Debugged].title }

func (d *debugger) describe(event debug.Event) string {
	return strings.Replace(event.String(), "the manager", d.title(), 1)
}

func (d *debugger) observe(event debug.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ui := d.fleet.UI
	event.File = strings.TrimPrefix(event.File, d.fleet.Files.Root+"/")
	switch event.Kind {
	case debug.Exited:
		d.release()
		d.fleet.exits.report(d.fleet.Debugged, d.describe(event))
	case debug.Paused:
		d.held = true
		if d.onPause != nil {
			d.onPause()
		}
		current := Pause{Manager: d.name(), Description: d.describe(event), BlocksWrites: d.failsClosed.Load()}
		if err := current.save(d.fleet.Files); err != nil {
			ui.Debugf("Noting the pause: %v", err)
		}
		// Every step is a pause, and the IDE shows those.
		if !d.explained {
			ui.Infof("%s", current.Explain())
		}
		d.explained = true
	case debug.Resumed:
		d.release()
	case debug.Attached:
		d.explained = false
		d.release()
		ui.Infof("%s", sentence(d.describe(event)))
	default:
		ui.Infof("%s", sentence(d.describe(event)))
	}
}

func (d *debugger) release() {
	d.held = false
	_ = os.Remove(pauseFile(d.fleet.Files))
	offer(d.resumes, struct{}{})
}

// holds reports whether the manager can answer no webhook call because of the debugger.
func (d *debugger) holds() bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held
}

func (d *debugger) resumed() <-chan struct{} {
	if d == nil {
		return nil
	}
	return d.resumes
}

// untilPaused returns a context that ends when the manager is paused, or at once if it is.
func (d *debugger) untilPaused(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.onPause = cancel; d.held {
			cancel()
		}
	}
	return ctx, cancel
}

func (d *debugger) close() {
	if d != nil {
		d.closing.Do(func() {
			_ = d.proxy.Close()
			_ = os.Remove(pauseFile(d.fleet.Files))
		})
	}
}
