package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/test/harness"
)

func (p *podProject) dev(t *testing.T) {
	dev := p.Start(t, "dev")
	dev.WaitFor(t, "Watching for edits")
	first := p.container(t)
	run := func(name string, test func(*testing.T)) {
		dev.Discard()
		t.Run(name, test)
	}
	variant := func(name string, test func(*testing.T)) {
		dev.Discard()
		runVariant(t, name, test)
	}

	run("a function body", func(t *testing.T) {
		p.logAs(t, "second version")
		dev.WaitForBoth(t, podReconciler+": compiled, restarted", "second version")
		p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=1000").Contains(t, "must be from 1 to 5")
	})

	run("another command is told who has the lock", func(t *testing.T) {
		p.MustFail(t, 1, "up").Contains(t, "`ctrldev dev`", fmt.Sprint(dev.PID()))
	})

	run("edits that need no restart", func(t *testing.T) {
		before := strings.Count(dev.Output(), "restarted")
		p.Write(t, podReconciler, p.Read(t, podReconciler))
		p.Write(t, "internal/controller/more_test.go", "package controller\n")
		p.Write(t, "internal/unrelated/unrelated.go", "package unrelated\n")
		p.Edit(t, "config/samples/view_v1_markdownview.yaml", "# Things to try", "# Things to do")
		dev.WaitFor(t, "view_v1_markdownview.yaml: applied MarkdownView sample")
		p.Run(t, "kubectl", "get", "markdownview", "sample", "-o", "yaml").Contains(t, "Things to do")
		if after := strings.Count(dev.Output(), "restarted"); after != before {
			t.Errorf("the manager was restarted:\n%s", dev.Output())
		}
	})

	run("a compile error keeps the old manager", func(t *testing.T) {
		undo := p.Edit(t, podReconciler, "seen := r.sync(ctx, view)", "seen := r.synch(ctx, view)")
		defer undo()
		dev.WaitFor(t, fmt.Sprintf("%s:%d", podReconciler, p.Line(t, podReconciler, "r.synch(")))
		p.MustFail(t, 1, "kubectl", "scale", "markdownview", "sample", "--replicas=1000").Contains(t, "must be from 1 to 5")
	})

	variant("the last save wins", func(t *testing.T) {
		for i := range 20 {
			p.logAs(t, fmt.Sprint("burst ", i, " of 19"))
			p.Run(t, "version")
		}
		dev.WaitFor(t, "burst 19 of 19")
	})

	run("a crash is shown once", func(t *testing.T) {
		undo := p.Edit(t, "cmd/main.go", "flag.Parse()", "flag.Parse()\n\tpanic(\"seeded \" + \"crash\")")
		dev.WaitFor(t, "the manager has exited")
		// Status gives up on a supervisor that is slow to answer.
		harness.Eventually(t, func() error {
			if status := hostStatus(t, p.Project); status.State != manager.Failing {
				return fmt.Errorf("after its panic, the manager is %+v", status)
			}
			return nil
		})
		undo()
		dev.WaitFor(t, p.logged)
		if count := strings.Count(dev.Output(), "seeded crash"); count != 1 {
			t.Errorf("the panic was shown %d times:\n%s", count, dev.Output())
		}
	})

	variant("a manager that ignores SIGTERM", func(t *testing.T) {
		p.Edit(t, "cmd/main.go", `"flag"`, "\"context\"\n\t\"flag\"\n\t\"os/signal\"\n\t\"syscall\"")
		p.Edit(t, "cmd/main.go", "exitOn(mgr.Start(ctrl.SetupSignalHandler())", "signal.Ignore(syscall.SIGTERM)\n\texitOn(mgr.Start(context.Background())")
		p.logAs(t, "deaf version")
		dev.WaitFor(t, "deaf version")
		p.Exec(t, "git", "checkout", "cmd/main.go")
		p.logAs(t, "hearing version")
		dev.WaitFor(t, "hearing version")
	})

	run("a new field and a new permission", func(t *testing.T) {
		p.Edit(t, "api/v1/markdownview_types.go", "type MarkdownViewSpec struct {", "type MarkdownViewSpec struct {\n\tAuthors []string `json:\"authors,omitempty\"`")
		dev.WaitForMatch(t, `generated, compiled, applied CustomResourceDefinition .*restarted`)
		harness.Eventually(t, func() error { return p.tryTouch(t) })
		p.Run(t, "kubectl", "patch", "markdownview", "sample", "--type=merge", "-p", `{"spec":{"authors":["someone"]}}`, "-o", "yaml").Contains(t, "- someone")

		p.Edit(t, podReconciler, "resources=deployments,", "resources=deployments;daemonsets,")
		dev.WaitFor(t, "applied ClusterRole")
		p.Run(t, "kubectl", "get", "clusterrole", "markdownview-manager-role", "-o", "yaml").Contains(t, "daemonsets")
	})

	if now := p.container(t); now != first {
		t.Errorf("reloads replaced the container %s with %s", first, now)
	}

	run("a restarted container has the newest code", func(t *testing.T) {
		pod := p.pod(t)
		_, id, _ := strings.Cut(pod.Status.ContainerStatuses[0].ContainerID, "://")
		p.Exec(t, "docker", "exec", pod.Spec.NodeName, "crictl", "stop", id)
		dev.WaitFor(t, "world: zones")
		dev.WaitFor(t, p.logged)
	})

	run("a new pod has the newest code", func(t *testing.T) {
		p.Run(t, "kubectl", "delete", "pod", "--namespace", podNamespace, "--all")
		dev.WaitFor(t, "world: zones")
		dev.WaitFor(t, p.logged)
	})

	run("a refused Deployment keeps the old manager", func(t *testing.T) {
		before := p.container(t)
		undo := p.Edit(t, "config/manager/manager.yaml", "containerPort: 8081", "containerPort: 808100")
		dev.WaitFor(t, "Deployment is refused")
		if now := p.container(t); now != before {
			t.Errorf("the container %s was replaced with %s", before, now)
		}
		undo()
		p.logAs(t, "mended version")
		dev.WaitFor(t, "mended version")
	})

	run("a change to the pod", func(t *testing.T) {
		p.Edit(t, "config/manager/manager.yaml", "        ports:\n", "        env: [{name: TEXT, value: from-the-overlay}]\n        ports:\n")
		dev.WaitForBoth(t, "manager.yaml: redeployed", `text="from-the-overlay"`)
	})

	run("leaving deploys the newest code", func(t *testing.T) {
		p.logAs(t, "last version")
		dev.WaitForBoth(t, "compiled, restarted", "last version")
		dev.Interrupt(t).Exited(t, 130)
		if pod := p.pod(t); len(pod.Spec.InitContainers) > 0 || pod.Spec.Containers[0].LivenessProbe == nil {
			t.Errorf("the pod is still that of dev: %+v", pod.Spec)
		}
		harness.Eventually(t, func() error {
			if log := p.Run(t, "logs").Stdout; !strings.Contains(log, "last version") {
				return fmt.Errorf("the log is:\n%s", log)
			}
			return nil
		})
		p.Run(t, "up").Lacks(t, "Built", "manager is ready")
	})
}
