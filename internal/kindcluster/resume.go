package kindcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	resumeTimeout = 2 * time.Minute
	reportTimeout = 45 * time.Second
	startOver     = "run `ctrldev doctor`; `ctrldev down` deletes the cluster and its objects, so that `up` makes a new one"
)

// resume brings back a finished cluster with its objects, or one whose record was lost.
func (c *Cluster) resume(ctx context.Context, containers []engine.Container) error {
	rec, err := c.record()
	if err != nil {
		return err
	}
	if node := missingNode(rec, containers); node != "" {
		return failure.Hint(fmt.Errorf("node %s of the cluster was removed", node), startOver)
	}
	eng, err := c.Engine(ctx)
	if err != nil {
		return err
	}
	step := c.ui.Step("Starting kind cluster %s again", c.Name())
	defer step.Close()
	for _, container := range containers {
		if err := start(ctx, eng, container); err != nil {
			return err
		}
	}
	if err := c.exportKubeconfig(ctx); err != nil {
		return failure.Hint(err, startOver)
	}
	step.Update("waiting for the API server")
	if err := c.awaitAPIServer(ctx); err != nil {
		return err
	}
	if containers, err = c.containers(ctx); err != nil {
		return err
	}
	step.Update("waiting for the nodes to report on their pods")
	if err := c.awaitPodReports(ctx, containers); err != nil {
		return err
	}
	if err := c.recordResumed(ctx, eng, containers); err != nil {
		return err
	}
	step.Done("Started kind cluster %s again", c.Name())
	return nil
}

func start(ctx context.Context, eng *engine.Engine, container engine.Container) error {
	verb := "start"
	switch container.State.Status {
	case "running":
		return nil
	case "paused":
		verb = "unpause"
	}
	_, err := eng.Output(ctx, verb, container.Name)
	if err != nil && portTaken.MatchString(err.Error()) {
		return failure.Hint(fmt.Errorf("a port that node %s was created with is taken: %w", container.Name, err),
			"stop what listens on it; or run `ctrldev down`, which deletes the cluster and its objects")
	}
	return failure.Hint(err, startOver)
}

// exportKubeconfig writes the kubeconfig again, as the file may be lost and some engines move the port.
func (c *Cluster) exportKubeconfig(ctx context.Context) error {
	cmd, err := c.kind(ctx, "get", "kubeconfig", "--name", c.Name())
	if err != nil {
		return err
	}
	kubeconfig, err := proc.Output(cmd)
	if err != nil {
		return err
	}
	return state.WriteFile(c.project.Kubeconfig(), kubeconfig, 0o600)
}

func (c *Cluster) awaitAPIServer(ctx context.Context) error {
	var containers []engine.Container
	var fatal error
	err := proc.Poll(ctx, resumeTimeout, func() (bool, error) {
		probeErr := c.probe(ctx)
		if probeErr == nil {
			return true, nil
		}
		containers, fatal = c.containers(ctx)
		if i := slices.IndexFunc(containers, func(node engine.Container) bool { return !node.Running() }); i >= 0 {
			fatal = failure.Hint(fmt.Errorf("node %s stopped as soon as it was started:\n%s", containers[i].Name, c.consoleTail(ctx, containers[i].Name)), startOver)
		}
		return fatal != nil, probeErr
	})
	if err == nil || fatal != nil || ctx.Err() != nil {
		return cmp.Or(fatal, err)
	}
	err = fmt.Errorf("after %s, %w", resumeTimeout, err)
	if nodes := kubernetesNodes(containers); len(nodes) > 0 {
		if log, logErr := c.nodeOutput(ctx, nodes[0], nil, "journalctl", "--unit=kubelet", "--lines=5", "--output=cat"); logErr == nil {
			err = fmt.Errorf("%w\nThe kubelet's last lines:\n%s", err, proc.Indent(string(log)))
		}
	}
	return failure.Hint(err, startOver)
}

func (c *Cluster) consoleTail(ctx context.Context, node string) string {
	var tail proc.Tail
	if eng, err := c.Engine(ctx); err == nil {
		cmd := eng.Command(ctx, "logs", "--tail", "8", node)
		cmd.Stdout, cmd.Stderr = &tail, &tail
		_ = cmd.Run()
	}
	return proc.Indent(tail.String())
}

// awaitPodReports waits until no pod is still ready from before its node started,
// since whoever waits for a pod next would believe it.
func (c *Cluster) awaitPodReports(ctx context.Context, containers []engine.Container) error {
	client, err := kube.Connect(c.project.Kubeconfig())
	if err != nil {
		return err
	}
	started := map[string]time.Time{}
	for _, container := range containers {
		started[container.Name] = container.Started().Truncate(time.Second)
	}
	// The API server does answer, so running out of time fails nothing.
	return proc.Poll(ctx, reportTimeout, func() (bool, error) {
		pods, err := client.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return readySinceBefore(pod, started[pod.Spec.NodeName]) }), nil
	})
}

func readySinceBefore(pod corev1.Pod, nodeStarted time.Time) bool {
	for _, container := range pod.Status.ContainerStatuses {
		if running := container.State.Running; container.Ready && running != nil && running.StartedAt.Time.Before(nodeStarted) {
			return true
		}
	}
	return false
}

func (c *Cluster) recordResumed(ctx context.Context, eng *engine.Engine, containers []engine.Container) error {
	arch, err := c.Arch(ctx)
	if err != nil {
		return err
	}
	nodes := kubernetesNodes(containers)
	if len(nodes) == 0 {
		return failure.Hint(errors.New("the cluster's nodes were removed"), startOver)
	}
	version, err := c.nodeOutput(ctx, nodes[0], nil, "cat", "/kind/version")
	if err != nil {
		return err
	}
	return c.updateRecord(func(rec *record) {
		rec.Engine, rec.Arch, rec.Finished, rec.Nodes, rec.Version = eng.Name, arch, true, nodes, strings.TrimSpace(string(version))
		// The engine may have numbered its network anew.
		rec.HostAddress, rec.HostListen = "", ""
	})
}
