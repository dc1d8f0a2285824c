// Package pool gives unmodified envtest suites control planes that were booted ahead of time.
//
// envtest is pointed at a shim in place of etcd and kube-apiserver. The shim passes its command line to the
// pool, which takes a pair of servers that nobody has used, gives it the suite's certificates, and relays the
// suite's ports to it. Whenever a suite might tell the difference, the shim runs the real program instead.
package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Command is the subcommand of `ctrldev internal` whose own subcommands "start" and "serve" call Start and Serve.
const Command = "testpool"

const (
	idleLimit   = 15 * time.Minute
	answerLimit = 30 * time.Second
	stopGrace   = 10 * time.Second
)

// ErrInUse is why Stop refuses while tests run.
var ErrInUse = errors.New("is using this project's control planes")

// Pool is one project's warm control planes.
type Pool struct {
	home state.Home
	dir  string
}

// For returns the project's pool. It touches nothing.
func For(project *state.Files) *Pool {
	return At(project.Home, filepath.Join(poolsDir(project.Home), project.Name))
}

// At returns the pool whose directory was passed to Command.
func At(home state.Home, dir string) *Pool { return &Pool{home: home, dir: dir} }

// Pools are apart from the projects' directories, which exist only while there is a cluster.
func poolsDir(home state.Home) string { return filepath.Join(home.State, "testpools") }

// inCI reports whether nothing may outlive the command.
func inCI() bool {
	ci, _ := strconv.ParseBool(os.Getenv("CI"))
	return ci
}

// instance is the directory of one process that serves planes: the project's shared one, or a command's own.
type instance string

func (p *Pool) shared() instance { return instance(filepath.Join(p.dir, "shared")) }

// runPrefix begins the name of a command's own instance, which it has even if it uses the shared one's planes.
const runPrefix = "run-"

func (p *Pool) own() instance {
	return instance(filepath.Join(p.dir, runPrefix+strconv.Itoa(os.Getpid())))
}

// Logs returns the directory that has the logs of each package's latest control planes.
func (p *Pool) Logs() string { return filepath.Join(p.dir, "logs") }

func (i instance) owner() proc.Daemon { return proc.Daemon(filepath.Join(string(i), "pool")) }

// scratch holds the socket and the servers' files.
func (i instance) scratch() string { return state.SocketDirName(string(i)) }

func (i instance) socket() string { return filepath.Join(i.scratch(), "pool.sock") }

// sweep kills whatever the instance's owner left running, and removes its files.
func (i instance) sweep(ctx context.Context) error {
	scratch, err := state.SocketDir(string(i))
	if err != nil {
		return err
	}
	records, _ := filepath.Glob(filepath.Join(scratch, "*", "*.pid"))
	for _, record := range records {
		if err := proc.Daemon(strings.TrimSuffix(record, ".pid")).Stop(ctx, 0); err != nil {
			return err
		}
	}
	i.removeAbandonedDirs()
	return errors.Join(os.RemoveAll(scratch), os.RemoveAll(string(i)))
}

// lock keeps apart those who create and remove instances, and sweeps the ones whose owner has gone.
func (p *Pool) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = state.Lock(ctx, p.dir+".lock", nil); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		dir := filepath.Join(p.dir, entry.Name())
		if _, running := instance(dir).owner().Running(); !running && dir != p.Logs() {
			if err := instance(dir).sweep(ctx); err != nil {
				unlock()
				return nil, err
			}
		}
	}
	return unlock, nil
}

// Start makes sure that the project's pool runs in the background.
func (p *Pool) Start(ctx context.Context) error {
	unlock, err := p.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return p.start(ctx)
}

// start is for the holder of the lock.
func (p *Pool) start(ctx context.Context) error {
	daemon := p.shared().owner()
	if _, running := daemon.Running(); !running {
		if _, err := daemon.Launch(ctx, Command, "serve", p.dir); err != nil {
			return err
		}
	}
	return daemon.Await(ctx, "the pool of control planes", func() bool {
		conn, err := net.Dial("unix", p.shared().socket())
		return err == nil && conn.Close() == nil
	})
}

// Serve is the process that Start starts. It returns when ctx ends or the pool has long been idle.
func (p *Pool) Serve(ctx context.Context) error {
	idle := idleLimit
	if inCI() {
		// Only a shim starts it there, for a plain `go test`.
		idle = time.Second
	}
	s, err := newServer(p.shared(), p.Logs(), !inCI())
	if err != nil {
		return err
	}
	s.serve(ctx, idle)
	return nil
}

// Status describes the pool without starting it.
func (p *Pool) Status(ctx context.Context) (Status, error) {
	var status Status
	if _, running := p.shared().owner().Running(); !running {
		return status, nil
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", p.shared().socket())
	if err != nil {
		// It is starting or stopping.
		return status, nil
	}
	defer func() { _ = conn.Close() }()
	if err := exchange(conn, request{Status: true}, &status); err != nil {
		return status, fmt.Errorf("asking the pool of control planes: %w", err)
	}
	return status, nil
}

// exchange sends one message and reads its answer.
func exchange(conn net.Conn, message, answer any) error {
	if err := conn.SetDeadline(time.Now().Add(answerLimit)); err != nil {
		return err
	}
	if err := json.NewEncoder(conn).Encode(message); err != nil {
		return err
	}
	return json.NewDecoder(conn).Decode(answer)
}

// Stop ends the pool and its planes, and removes their logs.
func (p *Pool) Stop(ctx context.Context, ui *term.UI) error {
	if _, err := os.Stat(p.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := p.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Those that the lock has not swept have an owner.
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if pid, ok := strings.CutPrefix(entry.Name(), runPrefix); ok {
			return failure.Hint(fmt.Errorf("`ctrldev test` (process %s) %w", pid, ErrInUse), "wait for it, or stop it with Ctrl-C")
		}
	}
	_, wasRunning := p.shared().owner().Running()
	if err := p.shared().owner().Stop(ctx, stopGrace); err != nil {
		return err
	}
	err = errors.Join(p.shared().sweep(ctx), os.RemoveAll(p.Logs()))
	_ = os.Remove(p.dir)
	if wasRunning && err == nil {
		ui.Successf("Stopped the warm control planes")
	}
	return err
}

// All returns the pool of every project that has had one.
func All(home state.Home) (pools []*Pool) {
	entries, _ := os.ReadDir(poolsDir(home))
	for _, entry := range entries {
		if entry.IsDir() {
			pools = append(pools, At(home, filepath.Join(poolsDir(home), entry.Name())))
		}
	}
	return pools
}

// String is the line that `ctrldev status` shows.
func (s Status) String() string {
	return fmt.Sprintf("warm control planes: %d ready, %d booting, %d in use (keeps up to %d)", s.Ready, s.Booting, s.InUse, s.Limit)
}
