package debug

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const (
	// delveWait is how long a restart waits for a Delve that cannot be reached.
	delveWait = time.Minute
	// closeWait is how long Close tries to leave the program running.
	closeWait = 3 * time.Second
)

var errClosed = errors.New("the debugging session has ended")

// ErrNotStarted is what Dial returns before there is a manager to debug. Clients wait for as long as that lasts.
var ErrNotStarted = errors.New("the manager has not been started")

// Options configure a Proxy.
type Options struct {
	// Port is on 127.0.0.1; 0 picks a free one.
	Port int
	// Announce, if set, makes the port known until the function that it returns is called.
	Announce func(ctx context.Context, port int) (withdraw func(), err error)
	// Wait holds the program at its entry until the first client lets it run.
	Wait bool
	// Dial connects to a Delve that was started with DelveArgs. It is called from other goroutines from the start,
	// and again while it fails. It may reach a new Delve at any time.
	Dial func(ctx context.Context) (net.Conn, error)
	// Patience is how long a client's request waits while Dial fails. The default is a minute.
	Patience time.Duration
	// BeforeRelaunch, if set, is called while the old program is halted, when it is a client that restarts it.
	BeforeRelaunch func(ctx context.Context) error
	// OnEvent, if set, is called for one event at a time. It must not call the Proxy.
	OnEvent func(Event)
}

// Proxy serves DAP and Delve's JSON-RPC on a port that outlives Delve. It has one client at a time: a new one takes over.
// It remembers the client's breakpoints, and runs the program itself while there is no client.
type Proxy struct {
	listener net.Listener
	driver   *driver
	stop     context.CancelFunc
	done     chan struct{}
}

// Listen opens the port at once, and looks for Delve in the background until ctx ends or Close is called.
func Listen(ctx context.Context, opts Options) (*Proxy, error) {
	if opts.Port < 0 || opts.Port > 65535 {
		return nil, failure.Usage("--port is %d; it takes a number from 1 to 65535", opts.Port)
	}
	listener, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(opts.Port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, failure.Hint(fmt.Errorf("the debugger's port %d is taken", opts.Port),
			"end the program that listens on it, perhaps another `ctrldev debug`, or choose a port with --port")
	} else if err != nil {
		return nil, failure.Hint(fmt.Errorf("opening the debugger's port: %w", err), "choose another port with --port")
	}
	withdraw := func() {}
	if opts.Announce != nil {
		if withdraw, err = opts.Announce(ctx, listener.Addr().(*net.TCPAddr).Port); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}

	// The driver's calls outlive ctx by a moment, so that it does not leave the program at a breakpoint.
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() {
		_ = listener.Close()
		time.AfterFunc(closeWait, abort)
	})
	p := &Proxy{listener: listener, driver: newDriver(opts), stop: stop, done: make(chan struct{})}
	go p.accept(ctx)
	go func() {
		defer close(p.done)
		defer abort()
		defer withdraw()
		p.driver.run(work, ctx.Done())
	}()
	return p, nil
}

// Port is where clients attach.
func (p *Proxy) Port() int { return p.listener.Addr().(*net.TCPAddr).Port }

// Restart halts the program, calls between, starts whatever binary is then at the program's path, and returns
// once that runs with the client's breakpoints. If between fails, the old program carries on.
// If Delve is away, between is called all the same, and the program is restarted when Delve is back.
func (p *Proxy) Restart(ctx context.Context, between func(context.Context) error) error {
	r := restart{between: func() error { return between(ctx) }, accepted: make(chan struct{}), done: make(chan error, 1)}
	select {
	case p.driver.restarts <- r:
	case <-p.done:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	<-r.accepted
	select {
	case err := <-r.done:
		return err
	case <-p.done:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delveWait):
		return failure.Hint(fmt.Errorf("the debugger behind port %d has not answered for %s", p.Port(), delveWait),
			"see `ctrldev status` and `ctrldev logs`; the manager restarts as soon as Delve is back")
	}
}

// Close detaches the client, leaves the program running without breakpoints, and frees the port.
func (p *Proxy) Close() error {
	p.stop()
	<-p.done
	if err := p.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (p *Proxy) accept(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := p.listener.Accept()
		if err != nil {
			time.Sleep(redialDelay)
			continue
		}
		go p.greet(ctx, conn)
	}
}

// greet passes on a connection once it has sent a whole message, so that a port scan displaces nobody.
func (p *Proxy) greet(ctx context.Context, conn net.Conn) {
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer keep()
	reader := bufio.NewReader(conn)
	first, err := reader.Peek(1)
	if err != nil {
		_ = conn.Close()
		return
	}
	if err := checkPeer(ctx, conn); err != nil {
		_ = conn.Close()
		select {
		case p.driver.refusals <- err:
		case <-ctx.Done():
		}
		return
	}
	client := newWire(conn, reader, first[0] == 'C')
	if message, ok := <-client.in; ok {
		select {
		case p.driver.arrivals <- arrival{client, message}:
			return
		case <-ctx.Done():
		}
	}
	client.close()
}
