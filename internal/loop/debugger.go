package loop

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// debugger is what `debug` adds to a session. Under `dev` it is nil, and its methods do nothing.
type debugger struct {
	stack  *stack
	proxy  *debug.Proxy
	onExit func(reason string)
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
func listenForDebuggers(ctx context.Context, s *stack, onExit func(string)) (*debugger, error) {
	goVersion, err := proc.Output(build.Go(ctx, s.project.Root, build.Host(), "env", "GOVERSION"))
	if err != nil {
		return nil, err
	}
	if err := debug.CheckGo(strings.TrimSpace(string(goVersion))); err != nil {
		return nil, err
	}
	d := &debugger{stack: s, onExit: onExit, resumes: make(chan struct{}, 1), held: s.opts.Wait}
	runner := s.runner
	dial := func(ctx context.Context) (net.Conn, error) {
		if d.binary.Load() == nil {
			return nil, debug.ErrNotStarted
		}
		return runner.DialDelve(ctx)
	}
	d.proxy, err = debug.Listen(ctx, debug.Options{
		Port: s.Config.Port, Wait: s.opts.Wait, Dial: dial, OnEvent: d.observe,
		// A swap is what frees the Leases.
		BeforeRelaunch: func(ctx context.Context) error { return runner.Swap(ctx, *d.binary.Load()) },
	})
	if err != nil {
		return nil, err
	}
	written, err := debug.WriteIDEConfigs(ctx, s.project.Root, debug.IDEOptions{Port: d.proxy.Port(), UpdateTracked: s.Config.UpdateIDE})
	if err != nil {
		d.close()
		return nil, err
	}
	if len(written.Written) > 0 {
		s.UI.Successf("Wrote %s", strings.Join(written.Written, " and "))
	}
	s.note(written.Notes...)
	return d, nil
}

func (d *debugger) use(binary build.Binary) {
	if d != nil {
		d.binary.Store(&binary)
	}
}

func (d *debugger) announce() {
	if d == nil {
		return
	}
	d.stack.UI.Printf("Delve is listening on 127.0.0.1:%d\n", d.proxy.Port())
	if d.holds() {
		d.stack.UI.Infof("The manager waits until a debugger attaches.")
	}
}

func (d *debugger) observe(event debug.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ui := d.stack.UI
	event.File = strings.TrimPrefix(event.File, d.stack.Files.Root+"/")
	switch event.Kind {
	case debug.Exited:
		d.release()
		d.onExit(event.String())
	case debug.Paused:
		d.held = true
		if d.onPause != nil {
			d.onPause()
		}
		current := pause{Description: event.String(), BlocksWrites: d.stack.failsClosed.Load()}
		if err := current.save(d.stack.Files); err != nil {
			ui.Debugf("Noting the pause: %v", err)
		}
		// Every step is a pause, and the IDE shows those.
		if !d.explained {
			ui.Infof("%s", current.explain())
		}
		d.explained = true
	case debug.Resumed:
		d.release()
	case debug.Attached:
		d.explained = false
		d.release()
		ui.Infof("%s", sentence(event.String()))
	default:
		ui.Infof("%s", sentence(event.String()))
	}
}

func (d *debugger) release() {
	d.held = false
	_ = os.Remove(pauseFile(d.stack.Files))
	select {
	case d.resumes <- struct{}{}:
	default:
	}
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
			_ = os.Remove(pauseFile(d.stack.Files))
		})
	}
}
