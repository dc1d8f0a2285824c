package host

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	controlSocket = "host.sock"
	delveSocket   = "host-delve.sock"

	// answerLimit is far more than a supervisor needs for any request.
	answerLimit = 30 * time.Second
)

// operation is what a connection to the supervisor is for. Each is answered with a report.
type operation string

const (
	opReport operation = "report"
	// opRun starts the manager, unless it runs this binary in this way already.
	opRun operation = "run"
	// opSwap starts the manager again, unless Delve will.
	opSwap operation = "swap"
	// opCrash kills the manager outright and starts it again.
	opCrash operation = "crash"
	// opAttend keeps the connection, and sends another report whenever the manager exits. While it is open
	// the manager is not restarted. However the other end goes, even by kill -9, the manager carries on as under Up.
	opAttend operation = "attend"
)

type request struct {
	Op operation `json:"op"`
	// Binary identifies the installed binary.
	Binary string `json:"binary,omitempty"`
	// Delve holds Delve's arguments, to run the manager under it.
	Delve []string `json:"delve,omitempty"`
	// DelveEnv holds those of the user's variables that Delve needs.
	DelveEnv []string `json:"delveEnv,omitempty"`
}

// report is what a supervisor knows of the manager.
type report struct {
	// Run numbers the processes that it has started.
	Run int `json:"run"`
	// PID is that of the manager or of Delve, or 0 if neither runs.
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Delve   bool      `json:"delve"`
	// Exit says how the last process ended, if it did so by itself.
	Exit string `json:"exit,omitempty"`
	// LastExit outlasts the restart that follows it.
	LastExit manager.Exit `json:"lastExit,omitzero"`
	// Missing says what keeps the manager from being started.
	Missing string `json:"missing,omitempty"`
	// Absent says why the cluster lacks the manager's Deployment or its Pod.
	Absent   string `json:"absent,omitempty"`
	Restarts int    `json:"restarts"`
}

func socketPath(d dir, name string) (string, error) {
	sockets, err := d.project().SocketDir()
	if base := filepath.Base(string(d)); base != manager.Host {
		// A socket's path must be short.
		name = state.Digest(base)[:6] + name
	}
	return filepath.Join(sockets, name), err
}

func dialSocket(ctx context.Context, d dir, name string) (net.Conn, error) {
	path, err := socketPath(d, name)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// conversation is a connection to the supervisor.
type conversation struct {
	net.Conn
	reports *json.Decoder
}

// open sends a request and reads the first report.
func open(ctx context.Context, d dir, req request) (*conversation, report, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	conn, err := dialSocket(ctx, d, controlSocket)
	if err != nil {
		return nil, report{}, fmt.Errorf("reaching the manager's supervisor: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &conversation{conn, json.NewDecoder(conn)}
	var answer report
	if err = json.NewEncoder(conn).Encode(req); err == nil {
		err = c.reports.Decode(&answer)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, report{}, fmt.Errorf("asking the manager's supervisor: %w", err)
	}
	return c, answer, nil
}

func ask(ctx context.Context, d dir, req request) (report, error) {
	c, answer, err := open(ctx, d, req)
	if err != nil {
		return report{}, err
	}
	return answer, c.Close()
}
