package e2e_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

func TestSaveUnderDebugOnTheHost(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Sample(t)
	session := p.Start(t, "debug", "--cluster=local", "--port=0", "--webhooks=ignore")
	port, err := strconv.Atoi(session.WaitForMatch(t, `Delve is listening on 127\.0\.0\.1:(\d+)`)[1])
	harness.Must(t, err)
	breakpoint := debugclient.Location{File: p.Path(harness.SampleController), Line: p.Line(t, harness.SampleController, "seen := r.sync(")}

	message := "Reconciled"
	for name, attach := range debugclient.Protocols() {
		// TestPod has the other protocol.
		if name != "DAP" && !release {
			continue
		}
		t.Run(name, func(t *testing.T) {
			client := attach(t, port, breakpoint)
			awaitBreakpoint := func() {
				if at := client.AwaitStop(t); at != breakpoint {
					t.Fatalf("stopped at %v, want %v", at, breakpoint)
				}
			}
			p.Run(t, "kubectl", "annotate", "--overwrite", "markdownview", "sample", "client="+name)
			awaitBreakpoint()
			// The paused manager's webhooks let this through.
			p.Run(t, "kubectl", "annotate", "--overwrite", "markdownview", "sample", "paused-by="+name)

			session.Discard()
			saved := "Saved under " + name
			p.Edit(t, harness.SampleController, `log.Info("`+message, `log.Info("`+saved)
			message = saved
			session.WaitFor(t, "compiled, restarted")
			awaitBreakpoint()
			client.Detach(t)
			session.WaitFor(t, saved)
		})
	}
	t.Run("terminal", func(t *testing.T) {
		before := (&hostProject{Project: p}).process(t)
		debugInTheTerminal(t, p, breakpoint)
		session.Discard()
		p.Run(t, "kubectl", "annotate", "--overwrite", "markdownview", "sample", "client=none")
		if session.WaitFor(t, message); !before.Alive() {
			t.Error("quitting has ended the manager")
		}
	})
	session.Interrupt(t).Exited(t, 130)
	p.MustFail(t, 1, "dlv").Contains(t, "not being debugged", "start `ctrldev debug`")

	// The manager that stays is the one of `up`, which therefore has nothing to do.
	h := &hostProject{Project: p}
	left := h.process(t)
	if p.Run(t, "up", "--webhooks=ignore"); !left.Alive() {
		t.Error("up had to replace the manager that debug left")
	}
}

// debugInTheTerminal types what the help of `ctrldev dlv` says to.
func debugInTheTerminal(t *testing.T, p *harness.Project, breakpoint debugclient.Location) {
	keys, keyboard, err := os.Pipe()
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = keys.Close(), keyboard.Close() })
	attended := p.With()
	attended.Stdin = keys
	client := attended.Start(t, "dlv")
	typeLine := func(line string) {
		_, err := fmt.Fprintln(keyboard, line)
		harness.Must(t, err)
	}

	typeLine(fmt.Sprintf("break %s:%d", harness.SampleController, breakpoint.Line))
	client.WaitForMatch(t, `Breakpoint \d+ set`)
	typeLine("continue")
	p.Run(t, "kubectl", "annotate", "--overwrite", "markdownview", "sample", "client=terminal")
	client.WaitFor(t, fmt.Sprintf("%s:%d (hits", harness.SampleController, breakpoint.Line))
	typeLine("print req.Name")
	client.WaitFor(t, `"sample"`)
	typeLine("quit")
	client.WaitFor(t, "[Y/n]")
	// Yes is the default, and must not end the manager.
	typeLine("y")
	client.Wait(t).Exited(t, 0)
}
