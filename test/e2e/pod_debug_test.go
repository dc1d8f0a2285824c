package e2e_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

func (p *podProject) debug(t *testing.T) {
	// This outlasts the sample's liveness probe, its Lease and a webhook's time-out.
	pause := time.Minute
	if !release {
		pause = 25 * time.Second
		p.Edit(t, "config/manager/manager.yaml", "initialDelaySeconds: 15\n          periodSeconds: 20", "initialDelaySeconds: 5\n          periodSeconds: 6")
	}
	p.logAs(t, "debugged version")
	p.Commit(t)
	debug := p.Start(t, "debug", "--wait", "--port", "0")
	port, err := strconv.Atoi(debug.WaitForMatch(t, `Delve is listening on 127\.0\.0\.1:(\d+)`)[1])
	harness.Must(t, err)
	container := p.container(t)
	at := func(file, text string) debugclient.Location {
		return debugclient.Location{File: p.Path(file), Line: p.Line(t, file, text)}
	}
	inReconcile := at(podReconciler, "seen := r.sync(ctx, view)")
	expectStop := func(t *testing.T, client debugclient.Client, want debugclient.Location) {
		t.Helper()
		if got := client.AwaitStop(t); got != want {
			t.Fatalf("stopped at %v, want %v", got, want)
		}
	}

	t.Run("the pod and the IDEs' files", func(t *testing.T) {
		var helpers []string
		for _, container := range p.pod(t).Spec.InitContainers {
			helpers = append(helpers, container.Name+"="+container.Image)
		}
		if !strings.Contains(strings.Join(helpers, " "), "install-go-debug-support=localhost/ctrldev/duct-tape/go:") {
			t.Errorf("the init containers are %v", helpers)
		}
		if launch := p.Read(t, ".vscode/launch.json"); !strings.Contains(launch, strconv.Itoa(port)) {
			t.Errorf("launch.json lacks the port %d:\n%s", port, launch)
		}
		if changes := p.Changes(t); changes != "" {
			t.Errorf("debug left:\n%s", changes)
		}
	})

	t.Run("--wait holds the manager", func(t *testing.T) {
		inMain := at("cmd/main.go", "flag.Parse()")
		client := debugclient.DAP(t, port, inMain)
		expectStop(t, client, inMain)
		client.Detach(t)
		debug.WaitFor(t, "debugged version")
	})

	t.Run("a long pause restarts nothing", func(t *testing.T) {
		client := debugclient.DAP(t, port, inReconcile)
		p.causeReconcile(t)
		expectStop(t, client, inReconcile)
		paused := time.Now()
		if name := client.Eval(t, "view.Name"); !strings.Contains(name, "sample") {
			t.Errorf("view.Name is %s", name)
		}
		p.MustFail(t, 1, "kubectl", "label", "markdownview", "sample", "written=while-paused").Contains(t, "is paused at "+podReconciler, "--webhooks ignore")
		p.Run(t, "status").Contains(t, "paused")
		time.Sleep(pause - time.Since(paused))

		debug.Discard()
		client.SetBreakpoints(t)
		client.Continue(t)
		debug.WaitFor(t, "debugged version")
		// A manager that has lost its Lease would have exited by the time that it renews it and serves this.
		time.Sleep(3 * time.Second)
		p.touch(t)
		client.Detach(t)
		if strings.Contains(debug.Output(), "exited") {
			t.Errorf("the manager did not survive:\n%s", debug.Output())
		}
	})

	for name, attach := range debugclient.Protocols() {
		// TestSaveUnderDebugOnTheHost has the other protocol.
		if name == "DAP" && !release {
			continue
		}
		t.Run(name+" keeps its breakpoints across a save", func(t *testing.T) {
			client := attach(t, port, inReconcile)
			p.causeReconcile(t)
			expectStop(t, client, inReconcile)

			debug.Discard()
			p.logAs(t, "saved under "+name)
			debug.WaitFor(t, "compiled, restarted")
			expectStop(t, client, inReconcile)
			client.Detach(t)
			debug.WaitFor(t, "saved under "+name)
		})
	}

	if now := p.container(t); now != container {
		t.Errorf("the container %s was replaced with %s", container, now)
	}
	debug.Interrupt(t).Exited(t, 130)
	p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=1000").Contains(t, "must be from 1 to 5")
}

// causeReconcile touches the sample, unless an earlier pass has met the breakpoint and so holds up the webhooks.
func (p *podProject) causeReconcile(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := p.tryTouch(t); err != nil && hostStatus(t, p.Project).State != manager.Paused {
			return err
		}
		return nil
	})
}
