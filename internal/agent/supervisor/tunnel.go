package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// ctrldev keeps the same times.
const heartbeat, silenceLimit = 2 * time.Second, 7 * time.Second

// tunnel passes calls on to a manager that is on someone's machine. Its ports are open only while that machine is heard from,
// so that a call to one that has vanished fails at once.
type tunnel struct {
	// turn is held by the one control connection that has the ports.
	turn sync.Mutex

	mu      sync.Mutex
	control net.Conn
	// attended ends with control.
	attended context.Context
	calls    int
	waiting  map[string]net.Conn
}

func (t *tunnel) handler() http.Handler {
	t.waiting = map[string]net.Conn{}
	mux := http.NewServeMux()
	mux.Handle("GET /calls", action(t.attend))
	mux.Handle("GET /calls/{call}", action(func(w http.ResponseWriter, r *http.Request) error {
		caller, attended := t.take(r.PathValue("call"))
		if caller == nil {
			return errors.New("the caller has given up")
		}
		// The API server keeps its connections, and would go on using one that leads nowhere.
		defer context.AfterFunc(attended, func() { _ = caller.Close() })()
		return splice(w, caller)
	}))
	return mux
}

// attend writes a line for each call, with its number and its port, and an empty one as a heartbeat.
func (t *tunnel) attend(w http.ResponseWriter, r *http.Request) error {
	t.replaceControl(r.Context(), nil)
	t.turn.Lock()
	defer t.turn.Unlock()
	listeners := map[string]net.Listener{}
	for _, port := range r.URL.Query()["port"] {
		listener, err := net.Listen("tcp", ":"+port)
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		listeners[port] = listener
	}
	control, err := takeOver(w)
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	t.replaceControl(r.Context(), control)
	for port, listener := range listeners {
		go t.announce(listener, port, control)
	}
	go func() {
		for err := error(nil); err == nil; time.Sleep(heartbeat) {
			_, err = fmt.Fprintln(control)
		}
	}()
	for err == nil {
		_ = control.SetReadDeadline(time.Now().Add(silenceLimit))
		_, err = control.Read(make([]byte, 1))
	}
	return nil
}

func (t *tunnel) replaceControl(attended context.Context, control net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.control != nil {
		_ = t.control.Close()
	}
	t.control, t.attended = control, attended
}

func (t *tunnel) announce(listener net.Listener, port string, control net.Conn) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		t.mu.Lock()
		t.calls++
		call := strconv.Itoa(t.calls)
		t.waiting[call] = caller
		t.mu.Unlock()
		time.AfterFunc(silenceLimit, func() {
			if unanswered, _ := t.take(call); unanswered != nil {
				_ = unanswered.Close()
			}
		})
		_, _ = fmt.Fprintln(control, call, port)
	}
}

func (t *tunnel) take(call string) (net.Conn, context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.waiting, call)
	return t.waiting[call], t.attended
}
