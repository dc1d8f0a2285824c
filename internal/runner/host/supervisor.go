package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/relay"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// SupervisorCommand is the subcommand of `ctrldev internal` that calls Supervise.
const SupervisorCommand = "host-manager"

const (
	firstBackoff, longestBackoff = time.Second, 30 * time.Second
	// missingRetry is how often the supervisor looks for something that the manager cannot start without.
	missingRetry = 250 * time.Millisecond
	upkeepPeriod = 5 * time.Second
	// clusterLimit keeps an API server that hangs from holding up the supervisor.
	clusterLimit = 5 * time.Second
	// repairAttempts keeps a workload that the cluster refuses from being offered for ever.
	repairAttempts = 3
)

// call is a request, and the connection that takes its answer.
type call struct {
	request
	conn net.Conn
}

// supervisor runs the manager in the background. One goroutine owns its fields.
type supervisor struct {
	dir    dir
	spec   *spec
	client *kube.Client
	mirror *mirror

	// wanted is the last opRun.
	wanted   request
	process  *process
	report   report
	attendee net.Conn
	// restart fires when the manager is to be started next.
	restart <-chan time.Time
	backoff time.Duration
	// behind is true while the mirror has changes to catch up with.
	behind bool
	// podUID is that of the manager's Pod, and repairs is how many more times its workload is to be put right.
	podUID  types.UID
	repairs int
	// holdUntil is the Unix time until which the relays wait for a manager that is on its way.
	holdUntil atomic.Int64
}

// Supervise runs the manager whose state is in stateDir, until ctx ends or that state is removed.
func Supervise(ctx context.Context, stateDir string) error {
	s, err := newSupervisor(dir(stateDir))
	if err != nil {
		return err
	}
	ctx, cancel := proc.WhileExists(ctx, s.dir.spec())
	defer cancel(nil)
	if s.client.Guest != nil {
		err = errors.Join(s.serveTap(ctx), s.keepTunnel(ctx))
	} else {
		err = s.relayWebhooks(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.joinNetwork(ctx); err != nil {
		return err
	}
	path, err := socketPath(s.dir, controlSocket)
	if err != nil {
		return err
	}
	_ = os.Remove(path) // left by a supervisor that was killed
	control, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	defer s.stop(ctx)
	s.serve(ctx, control)
	return nil
}

func newSupervisor(d dir) (s *supervisor, err error) {
	s = &supervisor{dir: d, behind: true}
	if s.spec, err = loadSpec(s.dir); err != nil {
		return nil, err
	}
	if s.spec.Pod == nil || s.spec.Workload == nil {
		return nil, fmt.Errorf("%s is missing", s.dir.spec())
	}
	if s.client, err = kube.Connect(d.project().Kubeconfig()); err != nil {
		return nil, err
	}
	s.mirror, err = newMirror(s.dir, s.spec.Pod, s.spec.Server, s.client)
	return s, err
}

func (s *supervisor) serve(ctx context.Context, control net.Listener) {
	calls, left, changed := make(chan call), make(chan net.Conn), make(chan struct{}, 1)
	// Not ctx: an attendee must not hear of the supervisor's end before the manager has ended.
	relay.Serve(context.WithoutCancel(ctx), control, func(_ context.Context, conn net.Conn) { receive(conn, calls, left) })
	s.mirror.watch(ctx, changed)
	upkeep := time.NewTicker(upkeepPeriod)
	defer upkeep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case c := <-calls:
			s.handle(ctx, c)
		case conn := <-left:
			if conn == s.attendee {
				s.abandoned(ctx)
			}
		case <-s.process.exited():
			s.exited(ctx)
		case <-s.restart:
			if s.report.Exit != "" {
				s.report.Restarts++
			}
			s.start(ctx)
		case <-changed:
			s.behind = true
			_ = s.catchUp(ctx) // tried again at the next upkeep
			// This waits for the upkeep, so that whatever deletes the Pod starts no race.
			if s.report.Absent == "" && s.mirror.livePod() == nil {
				s.repairs = repairAttempts
			}
		case <-upkeep.C:
			if s.repair(ctx) && s.process != nil && !s.report.Delve {
				s.start(ctx)
			}
			_ = s.catchUp(ctx)
		}
	}
}

// receive passes on a connection's request, and then its end.
func receive(conn net.Conn, calls chan<- call, left chan<- net.Conn) {
	c := call{conn: conn}
	if json.NewDecoder(conn).Decode(&c.request) == nil {
		calls <- c
		_, _ = io.Copy(io.Discard, conn)
		left <- conn
	}
}

func (s *supervisor) handle(ctx context.Context, c call) {
	switch c.Op {
	case opAttend:
		s.attendee = c.conn
	case opRun:
		same := !s.mirror.restore() && s.process != nil && c.Binary == s.wanted.Binary && slices.Equal(c.Delve, s.wanted.Delve)
		s.repairs = repairAttempts
		if s.wanted = c.request; s.repair(ctx) || !same {
			s.backoff, s.report.LastExit = 0, manager.Exit{}
			s.start(ctx)
		}
	case opSwap:
		s.report.LastExit = manager.Exit{}
		if s.wanted.Binary = c.Binary; s.process != nil && s.report.Delve {
			s.hold(webhookPatience)
			s.releaseLeases(ctx)
		} else {
			s.start(ctx)
		}
	case opCrash:
		s.process.kill()
		s.start(ctx)
	case opReport:
	}
	s.tell(c.conn)
}

// tell ignores a failure: whoever asked has gone.
func (s *supervisor) tell(conn net.Conn) {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = json.NewEncoder(conn).Encode(s.report)
}

// start replaces the manager's process, if there is one, with a new one.
func (s *supervisor) start(ctx context.Context) {
	s.hold(webhookPatience)
	s.stop(ctx)
	s.restart, s.report.Exit, s.report.Missing = nil, "", ""
	if s.report.Absent == "" {
		s.repair(ctx)
	}
	// Files that are only out of date do not keep the manager down.
	if err := s.catchUp(ctx); err != nil && !s.mirror.complete {
		s.report.Missing, s.restart = err.Error(), time.After(missingRetry)
		s.hold(0)
		return
	}
	_ = s.mirror.mounts.rebind() // the same goes for these
	s.releaseLeases(ctx)
	s.process = startProcess(ctx, s.dir, s.spec.inPod(s.podUID, s.wanted.DelveEnv), s.spec.withUID(s.wanted.Delve, s.podUID))
	s.report.Run++
	s.report.PID, s.report.Started, s.report.Delve = s.process.pid, time.Now(), s.wanted.Delve != nil
}

// repair puts the manager's workload right, if that is due. It reports a new Pod, which calls for a new process.
func (s *supervisor) repair(ctx context.Context) (newPod bool) {
	if s.repairs == 0 {
		return false
	}
	uid, err := presence{s.client, s.dir.program(), s.spec.Tunnel}.ensure(ctx, s.spec.Workload)
	if err != nil {
		s.repairs, s.report.Absent = s.repairs-1, err.Error()
		s.mirror.moveTo("")
		return false
	}
	newPod = uid != s.podUID
	s.repairs, s.report.Absent, s.podUID = 0, "", uid
	s.behind = s.behind || uid != s.mirror.uid
	s.mirror.moveTo(uid)
	return newPod
}

func (s *supervisor) stop(ctx context.Context) {
	if s.process == nil {
		return
	}
	s.process.stop()
	if s.report.Delve {
		_ = sweep(ctx, s.dir) // the next command tries again
	}
	s.process, s.report.PID = nil, 0
}

func (s *supervisor) exited(ctx context.Context) {
	s.report.Exit, s.report.LastExit = s.process.outcome, manager.Exit{How: s.process.outcome, At: time.Now()}
	s.stop(ctx)
	s.hold(0)
	if s.attendee != nil {
		s.tell(s.attendee)
		return
	}
	if time.Since(s.report.Started) > 2*longestBackoff {
		s.backoff = 0
	}
	s.backoff = min(max(2*s.backoff, firstBackoff), longestBackoff)
	s.restart = time.After(s.backoff)
}

// abandoned goes back to running unattended. Delve must go, because nobody is left to resume a paused manager.
func (s *supervisor) abandoned(ctx context.Context) {
	s.attendee, s.wanted.Delve, s.wanted.DelveEnv = nil, nil, nil
	if s.report.Delve {
		s.stop(ctx)
	}
	if s.process == nil && s.wanted.Op == opRun {
		s.restart = time.After(firstBackoff)
	}
}

func (s *supervisor) hold(duration time.Duration) { s.holdUntil.Store(time.Now().Add(duration).Unix()) }
func (s *supervisor) holding() bool               { return time.Now().Unix() < s.holdUntil.Load() }

func (s *supervisor) catchUp(ctx context.Context) error {
	if !s.behind && !s.mirror.tokens.due() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, clusterLimit)
	defer cancel()
	err := s.mirror.sync(ctx)
	s.behind = err != nil
	return err
}

// releaseLeases ignores a failure, which only makes the new manager wait for the old Lease to expire.
func (s *supervisor) releaseLeases(ctx context.Context) { _ = releaseLeases(ctx, s.client, s.spec) }
