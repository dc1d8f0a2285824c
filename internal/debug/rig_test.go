package debug_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-delve/delve/cmd/dlv/cmds"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

// targets holds the target program in the versions "one" and "two", and "blank", which has no code on the line to visit.
var targets string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "exec" {
		if cmds.New(false).Execute() != nil {
			os.Exit(1)
		}
		return
	}
	var err error
	if targets, err = os.MkdirTemp("", "targets"); err == nil {
		err = buildTargets()
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(targets)
	os.Exit(status)
}

func buildTargets() error {
	source, err := os.ReadFile("testdata/target/main.go")
	if err != nil {
		return err
	}
	for version, text := range map[string]string{
		"one": string(source), "two": string(source),
		"blank": strings.Replace(string(source), `fmt.Println("visit", version)`, "", 1),
	} {
		if err := os.WriteFile(filepath.Join(targets, "main.go"), []byte(text), 0o600); err != nil {
			return err
		}
		if err := proc.Run(build.Go(context.Background(), targets, build.Host(), "build", "-gcflags=-N -l", "-trimpath=false",
			"-ldflags=-compressdwarf=false -X main.version="+version, "-o", version, "main.go")); err != nil {
			return err
		}
	}
	return nil
}

// line finds a line of the target by its comment.
func line(t *testing.T, comment string) debugclient.Location {
	t.Helper()
	source, err := os.ReadFile("testdata/target/main.go")
	must(t, err)
	index := slices.IndexFunc(strings.Split(string(source), "\n"), func(text string) bool { return strings.HasSuffix(text, "// "+comment) })
	return debugclient.Location{File: filepath.Join(targets, "main.go"), Line: index + 1}
}

// rig is a real Delve behind a Proxy, with a way between them that can be cut.
type rig struct {
	t     *testing.T
	dir   string
	proxy *debug.Proxy
	delve *exec.Cmd

	mu         sync.Mutex
	events     []debug.Event
	conns      []net.Conn
	cut        bool
	relaunches int
}

func newRig(t *testing.T, wait bool) *rig {
	t.Helper()
	// Not t.TempDir, whose name is too long for a socket.
	dir, err := os.MkdirTemp("", "rig")
	must(t, err)
	r := &rig{t: t, dir: dir}
	must(t, r.install("one"))
	r.proxy, err = debug.Listen(t.Context(), debug.Options{
		Wait: wait, Dial: r.dial,
		OnEvent:        func(e debug.Event) { r.locked(func() { r.events = append(r.events, e) }) },
		BeforeRelaunch: func(context.Context) error { r.locked(func() { r.relaunches++ }); return nil },
	})
	must(t, err)
	r.startDelve()
	t.Cleanup(func() {
		must(t, r.proxy.Close())
		r.stopDelve()
		if t.Failed() {
			t.Logf("events: %v\noutput:\n%s", r.events, proc.LastLines(r.output(), 15))
		}
		_ = os.RemoveAll(dir)
	})
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// install replaces the program in one step, since Delve may still be starting it.
func (r *rig) install(version string) error {
	// A rename between two links to one file leaves both.
	_ = os.Remove(r.path("staged"))
	if err := os.Link(filepath.Join(targets, version), r.path("staged")); err != nil {
		return err
	}
	return os.Rename(r.path("staged"), r.path("program"))
}

func (r *rig) startDelve() {
	_ = os.Remove(r.path("dlv.sock"))
	log, err := os.OpenFile(r.path("log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(r.t, err)
	defer func() { _ = log.Close() }()
	r.delve = proc.Self(context.Background(), debug.DelveArgs(r.path("program"), nil, "unix:"+r.path("dlv.sock"))...)
	r.delve.Dir, r.delve.Stdout, r.delve.Stderr = r.dir, log, log
	r.delve.Env = append(r.delve.Environ(), "XDG_CONFIG_HOME="+r.dir)
	must(r.t, r.delve.Start())
}

// stopDelve ends Delve as the end of its container would. The program notices that, and exits.
func (r *rig) stopDelve() {
	_ = r.delve.Process.Kill()
	_ = r.delve.Wait()
}

func (r *rig) dial(context.Context) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		return nil, errors.New("cut")
	}
	conn, err := net.Dial("unix", r.path("dlv.sock"))
	if err == nil {
		r.conns = append(r.conns, conn)
	}
	return conn, err
}

// whileCut drops every connection to Delve, and lets none through until do returns.
func (r *rig) whileCut(do func()) {
	r.locked(func() {
		r.cut = true
		for _, conn := range r.conns {
			_ = conn.Close()
		}
		r.conns = nil
	})
	do()
	r.locked(func() { r.cut = false })
}

// awaitDial waits until the proxy has made both of its connections since the last cut.
func (r *rig) awaitDial() {
	r.t.Helper()
	eventually(r.t, "the proxy connects again", func() (both bool) {
		r.locked(func() { both = len(r.conns) >= 2 })
		return both
	})
}

func (r *rig) restart(version string) {
	r.t.Helper()
	must(r.t, r.proxy.Restart(r.t.Context(), func(context.Context) error { return r.install(version) }))
}

// ask has the program visit its function, or panic.
func (r *rig) ask(what string) { must(r.t, os.WriteFile(r.path(what), nil, 0o600)) }

func (r *rig) output() string {
	text, _ := os.ReadFile(r.path("log"))
	return string(text)
}

// awaitRunning waits until a version has ticked several more times.
func (r *rig) awaitRunning(version string) {
	r.t.Helper()
	before := strings.Count(r.output(), "tick "+version)
	eventually(r.t, version+" runs", func() bool { return strings.Count(r.output(), "tick "+version) > before+3 })
}

func (r *rig) eventsOf(kind debug.EventKind) (events []debug.Event) {
	r.locked(func() {
		events = slices.DeleteFunc(slices.Clone(r.events), func(e debug.Event) bool { return e.Kind != kind })
	})
	return events
}

func (r *rig) awaitEvent(kind debug.EventKind, count int) debug.Event {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(debug.Event{Kind: kind}, ", time ", count), func() bool { return len(r.eventsOf(kind)) >= count })
	return r.eventsOf(kind)[count-1]
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
