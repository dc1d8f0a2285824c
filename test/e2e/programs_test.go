package e2e_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

// programsProject is testdata/programs: a controller in a StatefulSet with a sidecar, a webhook, an agent on each node, and a Job's image.
type programsProject struct{ *harness.Project }

// places returns where each manager runs, once all are ready.
func (p programsProject) places(t *testing.T, want map[string]string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var status struct {
			Manager  manager.Status
			Managers []manager.Status
		}
		p.JSON(t, &status, "status")
		got := map[string]string{}
		for _, m := range status.Managers {
			if m.State == manager.Ready {
				got[m.Name] = m.Run
			}
		}
		if !maps.Equal(got, want) || status.Manager.Name != "vault" {
			return fmt.Errorf("got %+v, want these ready: %v", status, want)
		}
		return nil
	})
}

func (p programsProject) eventually(t *testing.T, want string, args ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if result := p.Try(t, args...); !strings.Contains(result.Output, want) {
			return fmt.Errorf("want %q, but %s", want, result)
		}
		return nil
	})
}

func (p programsProject) webhookSays(t *testing.T, want string) {
	t.Helper()
	p.eventually(t, want, "kubectl", "run", "probe", "--image=none", "--dry-run=server")
}

func (p programsProject) jobSays(t *testing.T, want string) {
	t.Helper()
	p.eventually(t, want, "kubectl", "logs", "--selector=job-name", "--ignore-errors")
}

// leaseTransitions counts the times that the webhook has had to take its Lease, which only its own restart may free.
func (p programsProject) leaseTransitions(t *testing.T) int32 {
	t.Helper()
	lease, err := p.Cluster(t).Core.CoordinationV1().Leases("vault").Get(t.Context(), "webhook", metav1.GetOptions{})
	harness.Must(t, err)
	return *lease.Spec.LeaseTransitions
}

func TestSeveralProgramsOnTheHost(t *testing.T) {
	harness.Others.Enter(t)
	p := programsProject{harness.Fixture(t, "testdata/programs")}
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.Run(t, "inspect").Contains(t, "vault/controller", "vault/exporter runs ./cmd/agent", "vault-webhook runs ./cmd/webhook",
		"vault-agent runs ./cmd/agent", "example.com/team/backup:v1", "the stage backup of Dockerfile").Lacks(t, "cluster-admin", "--main settles it")

	dev := p.Start(t, "dev")
	dev.WaitFor(t, "vault-agent needs a real pod")
	dev.WaitFor(t, "Watching for edits")
	p.places(t, map[string]string{"vault": "host", "vault/exporter": "host", "vault-webhook": "host"})
	p.webhookSays(t, "webhook one")

	t.Run("each command covers them all, or the one that is named", func(t *testing.T) {
		p.eventually(t, "listing Secrets", "logs")
		p.eventually(t, "launched", "logs")
		p.Run(t, "logs").Contains(t, "vault | ", "vault-webhook | ", "vault/exporter | ")
		p.Run(t, "logs", "--manager", "vault-webhook").Lacks(t, "controller one", " | ")
		p.MustFail(t, 2, "logs", "--manager", "absent").Contains(t, "vault, vault-webhook, vault/exporter")
		p.MustFail(t, 1, "rbac", "--check").Contains(t, "serviceaccount:vault:controller", "serviceaccount:vault:webhook", "resources=secrets")
		p.Run(t, "rbac", "--check", "--manager", "vault").Lacks(t, "secrets")
		p.Run(t, "trace", "--manager", "vault-webhook").Contains(t, "vault-webhook", "listing Secrets").Lacks(t, "controller one")
	})
	t.Run("a save restarts only what it affects", func(t *testing.T) {
		before := p.leaseTransitions(t)
		p.Edit(t, "cmd/controller/main.go", `"controller one"`, `"controller two"`)
		dev.WaitForBoth(t, "controller two", "restarted vault (")
		p.Edit(t, "cmd/agent/main.go", "agent one", "agent two")
		dev.WaitForBoth(t, "agent two [export]", "restarted vault/exporter (")
		if after := p.leaseTransitions(t); after != before {
			t.Errorf("the webhook took its Lease %d more times", after-before)
		}
	})
	t.Run("a syntax error in another program", func(t *testing.T) {
		p.Edit(t, "cmd/webhook/main.go", `"webhook one"`, `"webhook two`)
		dev.WaitFor(t, "cmd/webhook/main.go:")
		p.webhookSays(t, "webhook one")
		p.Edit(t, "cmd/webhook/main.go", `"webhook two`, `"webhook two"`)
		p.webhookSays(t, "webhook two")
	})
	dev.Interrupt(t)

	t.Run("one that is turned off is stopped", func(t *testing.T) {
		p.Write(t, "ctrldev.yaml", "managers:\n- {workload: vault, container: exporter, run: none}\n")
		p.Run(t, "up").Contains(t, "Stopped vault/exporter")
		p.places(t, map[string]string{"vault": "host", "vault-webhook": "host"})
	})
}

func TestSeveralProgramsInPods(t *testing.T) {
	harness.Kind.Enter(t)
	p := programsProject{harness.Fixture(t, "testdata/programs")}
	p.UseKind(t)
	inPods := map[string]string{"vault": "pod", "vault/exporter": "pod", "vault-webhook": "pod", "vault-agent": "pod"}

	dev := p.Start(t, "dev")
	dev.WaitFor(t, "Watching for edits")
	p.places(t, inPods)
	p.webhookSays(t, "webhook one")
	p.jobSays(t, "backup one")

	t.Run("an edit to each", func(t *testing.T) {
		p.Edit(t, "cmd/webhook/main.go", "webhook one", "webhook two")
		dev.WaitFor(t, "restarted vault-webhook (")
		p.webhookSays(t, "webhook two")
		p.Edit(t, "cmd/controller/main.go", `"controller one"`, `"controller two"`)
		dev.WaitForBoth(t, "controller two", "restarted vault (")
		p.Edit(t, "cmd/agent/main.go", "agent one", "agent two")
		dev.WaitForBoth(t, "agent two [node]", "agent two [export]")
		p.Edit(t, "cmd/backup/main.go", "backup one", "backup two")
		p.jobSays(t, "backup two")
	})
	if !release {
		return
	}
	dev.Interrupt(t)
	p.places(t, inPods)
	p.webhookSays(t, "webhook two")

	t.Run("its own image has the newest code at the Dockerfile's path", func(t *testing.T) {
		dev := p.Start(t, "dev", "--env", "OWN_IMAGE=example.com/team/operator:v1")
		dev.WaitFor(t, "Watching for edits")
		p.jobSays(t, "controller one, as a Job")
		p.Edit(t, "cmd/controller/main.go", "one, as a Job", "two, as a Job")
		p.jobSays(t, "controller two, as a Job")
		dev.Interrupt(t)
	})
	t.Run("an image of a Dockerfile follows the files that it copies", func(t *testing.T) {
		p.Write(t, "restore/Dockerfile", "FROM scratch\nCOPY restore/restore.sh /\n")
		p.Write(t, "restore/restore.sh", "echo one\n")
		p.Write(t, "ctrldev.yaml", "builds:\n- {image: example.com/team/restore, dockerfile: restore/Dockerfile}\n")
		dev := p.Start(t, "dev")
		dev.WaitFor(t, "Watching for edits")
		p.Write(t, "restore/restore.sh", "echo two\n")
		dev.WaitFor(t, "Built the image example.com/team/restore")
		dev.Interrupt(t)
	})
	t.Run("one is debugged on the host while the rest run in pods", func(t *testing.T) {
		p.Write(t, "ctrldev.yaml", "managers:\n- {name: vault-webhook, run: host}\n")
		debug := p.Start(t, "debug", "--manager", "vault-webhook", "--port", "0", "--wait")
		port, err := strconv.Atoi(debug.WaitForMatch(t, `Delve is listening on 127\.0\.0\.1:(\d+)`)[1])
		harness.Must(t, err)
		want := debugclient.Location{File: p.Path("cmd/webhook/main.go"), Line: p.Line(t, "cmd/webhook/main.go", "flag.Parse()")}
		client := debugclient.DAP(t, port, want)
		if got := client.AwaitStop(t); got != want {
			t.Errorf("stopped at %v, want %v", got, want)
		}
		p.eventually(t, "vault-webhook is paused", "status")
		client.Detach(t)
		inPods["vault-webhook"] = "host"
		p.places(t, inPods)
		p.webhookSays(t, "webhook two")
		if launch := p.Read(t, ".vscode/launch.json"); !strings.Contains(launch, "Attach to ctrldev vault-webhook") {
			t.Errorf("launch.json has no configuration for it:\n%s", launch)
		}
		debug.Interrupt(t)
	})
	t.Run("down removes every image", func(t *testing.T) {
		var status struct{ Cluster struct{ Name string } }
		p.JSON(t, &status, "status")
		p.Run(t, "down")
		p.Exec(t, "docker", "images").Lacks(t, status.Cluster.Name)
	})
}
