package debug

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"time"

	"github.com/go-delve/delve/service/api"
	"github.com/go-delve/delve/service/rpc2"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	redialDelay = 100 * time.Millisecond
	// backlogLimit is how many requests a client may send while Delve is away.
	backlogLimit = 1000
)

// What a session asks of the driver.
var (
	errRestart      = errors.New("the client restarts the program")
	errNeedsProgram = errors.New("the request needs a program, and it has exited")
	errProgramEnded = errors.New("the program has exited")
)

// session is a client in its own protocol. Its link to Delve is replaced at each restart and after each
// failure, so there is one way back for all of them: link repeats what the client has set up.
type session interface {
	// leaves answers a request to end the session, and reports false for any other.
	leaves(message []byte) bool
	// request takes a message from the client. Without a link, the program has exited.
	request(message []byte) error
	// reject answers a message from the client with a failure.
	reject(message []byte, why string)
	// reply takes a message from Delve.
	reply(message []byte) error
	// link starts on a halted program that has no breakpoints.
	link(ctx context.Context, delve *wire, state *api.DebuggerState) error
	// unlink returns when Delve will do nothing more for the old link.
	unlink(ctx context.Context)
	// tell shows the user a line in the client, if its protocol has a way; final ends the session with it.
	tell(line string, final bool)
}

type arrival struct {
	client *wire
	first  []byte
}

type restart struct {
	between func() error
	// accepted is closed once between has returned.
	accepted chan struct{}
	done     chan error
}

// driver decides who runs the program. All of it belongs to one goroutine.
type driver struct {
	opts      Options
	arrivals  chan arrival
	restarts  chan restart
	connected chan *control
	refusals  chan error
	// unreachable has the failure of each attempt to connect.
	unreachable chan error
	reporter

	control  *control         // nil while Delve is away
	ownRun   <-chan *rpc.Call // the driver's own continue, while there is no client
	holding  bool             // for the first client
	exited   bool
	outdated bool         // the program is to be relaunched
	waiting  []chan error // for that

	session session
	client  *wire
	delve   *wire // the session's link
	backlog [][]byte
	// unanswered is when the backlog began to wait for a Delve that should be there.
	unanswered time.Time
}

func newDriver(opts Options) *driver {
	return &driver{
		opts: opts, holding: opts.Wait, reporter: reporter{onEvent: opts.OnEvent},
		arrivals: make(chan arrival), restarts: make(chan restart), connected: make(chan *control),
		refusals: make(chan error), unreachable: make(chan error),
	}
}

func (d *driver) run(ctx context.Context, stop <-chan struct{}) {
	go d.connect(ctx, 0)
	for {
		var fromClient, fromDelve <-chan []byte
		var lost <-chan struct{}
		if d.client != nil {
			fromClient = d.client.in
		}
		if d.delve != nil {
			fromDelve = d.delve.in
		}
		if d.control != nil {
			lost = d.control.alive.Done()
		}

		var err error
		select {
		case <-stop:
			d.dismiss(ctx, "ctrldev debug has ended.")
			d.holding, d.outdated = false, false
			_ = d.handOver(ctx) // nothing more can be done for the program
			return
		case d.control = <-d.connected:
			d.unanswered = time.Time{}
			err = d.handOver(ctx)
		case cause := <-d.unreachable:
			d.limitWait(ctx, cause)
		case cause := <-d.refusals:
			d.report(Event{Kind: Refused, Reason: cause.Error()})
		case <-lost:
			err = errLost
		case a := <-d.arrivals:
			err = d.attach(ctx, a)
		case r := <-d.restarts:
			err = d.restart(ctx, r)
		case message, ok := <-fromClient:
			if !ok || d.session.leaves(message) || len(d.backlog) == backlogLimit {
				d.dismiss(ctx, "")
				err = d.handOver(ctx)
			} else {
				d.backlog = append(d.backlog, message)
			}
		case message, ok := <-fromDelve:
			if err = errLost; ok {
				err = d.session.reply(message)
			}
			if errors.Is(err, errProgramEnded) {
				err = d.handOver(ctx)
			}
		case call := <-d.ownRun:
			err = d.runOn(call)
		case <-d.due:
			d.flush()
		}
		if err == nil {
			err = d.serveBacklog(ctx)
		}
		if err != nil {
			d.reconnect(ctx)
		}
	}
}

func (d *driver) connect(ctx context.Context, delay time.Duration) {
	for ; proc.Sleep(ctx, delay) == nil; delay = redialDelay {
		c, err := dialControl(ctx, d.opts.Dial)
		if err == nil {
			select {
			case d.connected <- c:
			case <-ctx.Done():
			}
			return
		}
		select {
		case d.unreachable <- err:
		case <-ctx.Done():
		}
	}
}

// limitWait ends the session of a client whose requests have waited too long for Delve.
func (d *driver) limitWait(ctx context.Context, cause error) {
	patience := cmp.Or(d.opts.Patience, delveWait)
	switch {
	case len(d.backlog) == 0 || errors.Is(cause, ErrNotStarted):
		d.unanswered = time.Time{}
	case d.unanswered.IsZero():
		d.unanswered = time.Now()
	case time.Since(d.unanswered) > patience:
		why := fmt.Sprintf("Delve has not answered for %s (%v); see `ctrldev status` and `ctrldev logs`, and attach again", patience, cause)
		for _, message := range d.backlog {
			d.session.reject(message, why)
		}
		d.report(Event{Kind: Refused, Reason: why})
		holding := d.holding
		d.dismiss(ctx, why)
		d.holding, d.unanswered = holding, time.Time{}
	}
}

func (d *driver) reconnect(ctx context.Context) {
	if d.delve != nil {
		d.delve.close()
	}
	d.unlink(ctx)
	d.control.close()
	d.control, d.ownRun = nil, nil
	if d.delayed.Kind == Exited {
		// If it was the program and not Delve that ended, the next connection finds it so.
		d.forget()
		d.exited = false
	}
	go d.connect(ctx, redialDelay)
}

func (d *driver) attach(ctx context.Context, a arrival) error {
	holding := d.holding
	d.dismiss(ctx, "Another debugger has attached.")
	d.holding, d.client, d.backlog = holding, a.client, [][]byte{a.first}
	if a.client.isDAP {
		d.session = newDAPSession(d, a.client)
	} else {
		d.session = newRPCSession(d, a.client)
	}
	d.report(Event{Kind: Attached})
	// Whoever attaches after a crash wants to watch it happen.
	if d.exited {
		return d.relaunchForClient(ctx)
	}
	return d.handOver(ctx)
}

// dismiss ends the session, if there is one, with a last word if the client did not ask for that.
func (d *driver) dismiss(ctx context.Context, reason string) {
	if d.session == nil {
		return
	}
	if reason != "" {
		d.session.tell(reason, true)
	}
	d.client.close()
	d.unlink(ctx)
	d.session, d.client, d.backlog, d.holding = nil, nil, nil, false
	d.report(Event{Kind: Detached})
}

func (d *driver) serveBacklog(ctx context.Context) error {
	for d.control != nil && len(d.backlog) > 0 {
		err := d.session.request(d.backlog[0])
		if !errors.Is(err, errNeedsProgram) {
			d.backlog = d.backlog[1:]
		}
		if errors.Is(err, errRestart) || errors.Is(err, errNeedsProgram) {
			err = d.relaunchForClient(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) relaunchForClient(ctx context.Context) error {
	r := restart{accepted: make(chan struct{}), done: make(chan error, 1), between: func() error {
		if d.opts.BeforeRelaunch != nil {
			if err := d.opts.BeforeRelaunch(ctx); err != nil {
				d.session.tell(err.Error(), false)
			}
		}
		return nil
	}}
	err := d.restart(ctx, r)
	select {
	case failed := <-r.done:
		if failed != nil {
			d.dismiss(ctx, failed.Error())
		}
	default:
	}
	return err
}

func (d *driver) restart(ctx context.Context, r restart) error {
	var err error
	if d.control != nil {
		_, err = d.seize(ctx)
	}
	if failed := r.between(); failed != nil {
		r.done <- failed
	} else {
		d.outdated, d.waiting = true, append(d.waiting, r.done)
	}
	close(r.accepted)
	if err != nil {
		return err
	}
	return d.handOver(ctx)
}

func (d *driver) unlink(ctx context.Context) {
	if d.delve != nil {
		d.session.unlink(ctx)
		d.delve.close()
		d.delve = nil
	}
}

// seize takes the program from whoever runs it, and halts it.
func (d *driver) seize(ctx context.Context) (*api.DebuggerState, error) {
	d.unlink(ctx)
	d.ownRun = nil
	state, err := d.control.halt()
	if err == nil {
		d.noteExit(state)
	}
	return state, err
}

func (d *driver) noteExit(state *api.DebuggerState) {
	if state.Exited && !d.exited {
		d.delay(Event{Kind: Exited, Status: state.ExitStatus}, exitDelay)
		if d.session != nil {
			d.session.tell("The manager has exited. The next save starts it again.", false)
		}
	}
	d.exited = state.Exited
}

// handOver brings Delve from any state to the one it should be in: the newest program, with the
// client's breakpoints and no others, run by the client if there is one.
func (d *driver) handOver(ctx context.Context) error {
	if d.control == nil {
		return nil
	}
	state, err := d.seize(ctx)
	if err != nil {
		return err
	} else if d.exited && !d.outdated {
		d.finishRestart(nil)
		return nil
	}
	var links <-chan net.Conn
	if d.session != nil {
		var cancel func()
		links, cancel = d.dialLink()
		defer cancel()
	}
	if d.outdated {
		if err := d.control.relaunch(); errors.Is(err, errLost) {
			return err
		} else if err != nil {
			d.exited = true
			d.finishRestart(failure.Hint(fmt.Errorf("the debugger could not restart the manager: %w", err), "the next save tries again"))
			return nil
		}
		d.outdated = false
		if state, err = d.seize(ctx); err != nil {
			return err
		}
	}
	if err := d.control.clearBreakpoints(); err != nil {
		return err
	}
	if err := d.release(ctx, links, state); err != nil {
		return err
	}
	d.finishRestart(nil)
	return nil
}

// dialLink opens the session's connection while Delve is busy with the program. A failure delivers nil.
func (d *driver) dialLink() (links <-chan net.Conn, cancel func()) {
	dialled, unwanted, control := make(chan net.Conn), make(chan struct{}), d.control
	go func() {
		conn, err := control.dial(d.opts.Dial)
		if err != nil {
			close(dialled)
			return
		}
		select {
		case dialled <- conn:
		case <-unwanted:
			_ = conn.Close()
		}
	}()
	return dialled, func() { close(unwanted) }
}

func (d *driver) release(ctx context.Context, links <-chan net.Conn, state *api.DebuggerState) (err error) {
	if state.NextInProgress {
		// The step's own breakpoints would stop the program for a client that no longer expects it.
		if err := d.control.call("CancelNext", rpc2.CancelNextIn{}, &rpc2.CancelNextOut{}, stallLimit); errors.Is(err, errLost) {
			return err
		}
	}
	if d.session == nil {
		if !d.holding {
			d.ownRun, err = d.control.resume()
			d.resume()
		}
		return err
	}
	conn := <-links
	if conn == nil {
		return errLost
	}
	if !d.holding {
		d.pause(Event{Kind: Paused})
	}
	d.delve = newWire(conn, bufio.NewReader(conn), d.client.isDAP)
	return d.session.link(ctx, d.delve, state)
}

func (d *driver) finishRestart(err error) {
	for _, done := range d.waiting {
		done <- err
	}
	d.outdated, d.waiting = false, nil
}

// runOn continues a program that stopped with nobody there to look, so that a panic gets printed.
func (d *driver) runOn(call *rpc.Call) error {
	d.ownRun = nil
	state := &call.Reply.(*rpc2.CommandOut).State
	switch {
	case call.Error != nil, halted(state):
		// Delve halts the program as it shuts down, and resuming would keep it from that.
		return errLost
	case state.Exited:
		d.noteExit(state)
		return nil
	}
	var err error
	d.ownRun, err = d.control.resume()
	return err
}

// running is how a session says that it has resumed the program.
func (d *driver) running() {
	d.holding = false
	d.resume()
}
