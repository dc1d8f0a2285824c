package e2e_test

import (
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
	session.Interrupt(t).Exited(t, 130)

	// The manager that stays is the one of `up`, which therefore has nothing to do.
	h := &hostProject{Project: p}
	left := h.process(t)
	if p.Run(t, "up", "--webhooks=ignore"); !left.Alive() {
		t.Error("up had to replace the manager that debug left")
	}
}
