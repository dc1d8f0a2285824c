package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// These limits cover a command that has to compile Kubernetes libraries on a cold, busy machine.
const (
	commandPatience = 30 * time.Minute
	outputPatience  = 10 * time.Minute
)

// Result is what a command did.
type Result struct {
	Command        string
	Stdout, Stderr string
	// Output is both streams, in the order that they were read.
	Output string
	// Code is the exit status, or -1 if a signal ended the command.
	Code int
	Took time.Duration
}

func (r Result) String() string {
	return fmt.Sprintf("`%s` exited with %d:\n%s", r.Command, r.Code, r.Output)
}

// Contains fails the test unless the output has each of the texts.
func (r Result) Contains(t testing.TB, texts ...string) Result {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Output, text) {
			t.Errorf("want %q, but %s", text, r)
		}
	}
	return r
}

// Lacks fails the test if the output has any of the texts.
func (r Result) Lacks(t testing.TB, texts ...string) Result {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Output, text) {
			t.Errorf("want no %q, but %s", text, r)
		}
	}
	return r
}

// Exited ends the test unless the command had the exit status code.
func (r Result) Exited(t testing.TB, code int) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("want the exit status %d, but %s", code, r)
	}
	return r
}

// Run runs ctrldev, which must succeed.
func (p *Project) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return p.Try(t, args...).Exited(t, 0)
}

// MustFail runs ctrldev, which must exit with code and without a stack trace of its own.
func (p *Project) MustFail(t testing.TB, code int, args ...string) Result {
	t.Helper()
	return p.Try(t, args...).Exited(t, code).Lacks(t, "ctrldev/internal/cli.Run(")
}

// Try runs ctrldev, whatever its exit status.
func (p *Project) Try(t testing.TB, args ...string) Result {
	t.Helper()
	return p.StartProgram(t, cmp.Or(p.ctrldev, Binary(t)), args...).wait(t, commandPatience)
}

// Exec runs another program, which must succeed.
func (p *Project) Exec(t testing.TB, program string, args ...string) Result {
	t.Helper()
	return p.StartProgram(t, program, args...).wait(t, commandPatience).Exited(t, 0)
}

// Start runs ctrldev in the background. Both streams share a pipe, so that WaitFor sees lines in the order
// that they were written, and its Result has only Output.
func (p *Project) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return p.start(t, cmp.Or(p.ctrldev, Binary(t)), args, true)
}

// StartProgram runs a program in the background, until the test ends at the latest.
// A bare name is looked for on the project's PATH.
func (p *Project) StartProgram(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	return p.start(t, program, args, false)
}

func (p *Project) start(t testing.TB, program string, args []string, onePipe bool) *Process {
	t.Helper()
	if filepath.Base(program) == program {
		program = filepath.Join(p.Bin, program)
	}
	// Not the test's context, which has ended by the time that clean-up runs commands.
	ctx, cancel := context.WithCancel(context.Background())
	process := &Process{cmd: proc.Command(ctx, program, args...), done: make(chan struct{}), started: time.Now()}
	cmd := process.cmd
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clone(p.Env), "PWD="+p.Dir)
	cmd.Stdout = io.MultiWriter(&process.stdout, &process.output)
	cmd.Stderr = io.MultiWriter(&process.stderr, &process.output)
	if onePipe {
		cmd.Stdout, cmd.Stderr = &process.output, &process.output
	}
	if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	cmd.WaitDelay = 15 * time.Second
	t.Cleanup(cancel)
	Must(t, cmd.Start())

	go func() {
		defer close(process.done)
		_ = cmd.Wait() // The exit status is read from ProcessState.
		process.took = time.Since(process.started)
	}()
	t.Cleanup(func() {
		running := process.Running()
		cancel()
		<-process.done
		if running && t.Failed() {
			t.Logf("in the background, %s", process.result())
		}
	})
	return process
}

// Process is a command in the background.
type Process struct {
	cmd                    *exec.Cmd
	stdout, stderr, output lockedBuffer
	// read is how much of the output WaitFor has used up.
	read    int
	started time.Time
	took    time.Duration
	done    chan struct{}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output is all that the process has written so far.
func (p *Process) Output() string { return p.output.String() }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Discard makes WaitFor ignore what has been written so far.
func (p *Process) Discard() { p.read = len(p.Output()) }

// WaitFor waits for text to be written after what the last call found.
func (p *Process) WaitFor(t testing.TB, text string) {
	t.Helper()
	p.WaitForMatch(t, regexp.QuoteMeta(text))
}

// WaitForBoth waits for two texts in either order, as a manager's lines race with those of ctrldev.
func (p *Process) WaitForBoth(t testing.TB, one, other string) {
	t.Helper()
	if p.WaitForMatch(t, regexp.QuoteMeta(one)+"|"+regexp.QuoteMeta(other))[0] == one {
		p.WaitFor(t, other)
	} else {
		p.WaitFor(t, one)
	}
}

// WaitForMatch is WaitFor with a regular expression, and returns its match and submatches.
func (p *Process) WaitForMatch(t testing.TB, pattern string) []string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		running := p.Running()
		unread := p.Output()[p.read:]
		if at := expression.FindStringIndex(unread); at != nil {
			p.read += at[1]
			return expression.FindStringSubmatch(unread)
		}
		if !running {
			t.Fatalf("waiting for %q, but %s", pattern, p.result())
		}
		if time.Since(start) > outputPatience {
			t.Fatalf("no %q within %s, after:\n%s", pattern, outputPatience, unread)
		}
	}
}

// Wait waits for the process to exit.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	return p.wait(t, outputPatience)
}

// Interrupt presses Ctrl-C, and waits for the process to exit.
func (p *Process) Interrupt(t testing.TB) Result {
	t.Helper()
	p.signal(t, -p.PID(), syscall.SIGINT)
	return p.wait(t, Patience)
}

// Kill ends the process, but not its children, as `kill -9` does.
func (p *Process) Kill(t testing.TB) Result {
	t.Helper()
	p.signal(t, p.PID(), syscall.SIGKILL)
	return p.wait(t, Patience)
}

func (p *Process) signal(t testing.TB, pid int, signal syscall.Signal) {
	t.Helper()
	if !p.Running() {
		t.Fatalf("too late for a signal: %s", p.result())
	}
	Must(t, syscall.Kill(pid, signal))
}

func (p *Process) wait(t testing.TB, patience time.Duration) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("`%s` is still running after %s", p.command(), patience)
	}
	return p.result()
}

func (p *Process) command() string {
	return strings.Join(append([]string{filepath.Base(p.cmd.Path)}, p.cmd.Args[1:]...), " ")
}

func (p *Process) result() Result {
	return Result{
		Command: p.command(),
		Stdout:  p.stdout.String(),
		Stderr:  p.stderr.String(),
		Output:  p.Output(),
		Code:    p.cmd.ProcessState.ExitCode(),
		Took:    p.took,
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
