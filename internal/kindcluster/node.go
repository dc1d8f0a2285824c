package kindcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"sigs.k8s.io/kind/pkg/cluster/constants"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// NameLabel is the label by which kind marks a cluster's containers with its name.
	NameLabel = "io.x-k8s.kind.cluster"

	roleLabel        = "io.x-k8s.kind.role"
	controlPlaneRole = constants.ControlPlaneNodeRoleValue
)

// Nodes returns the names of the nodes, which are the same in the engine and in Kubernetes. The first is a control plane.
func (c *Cluster) Nodes() ([]string, error) {
	rec, err := c.record()
	if err == nil && (!rec.Finished || len(rec.Nodes) == 0) {
		err = failure.Hint(errors.New("this project has no kind cluster"), "run `ctrldev up --cluster kind`")
	}
	return rec.Nodes, err
}

// NodeCommand runs a command as root on a node, in a single call to the engine. stdin may be nil.
func (c *Cluster) NodeCommand(ctx context.Context, node string, stdin io.Reader, argv ...string) error {
	_, err := c.nodeOutput(ctx, node, stdin, argv...)
	return err
}

func (c *Cluster) nodeOutput(ctx context.Context, node string, stdin io.Reader, argv ...string) ([]byte, error) {
	eng, err := c.Engine(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{"exec"}
	if stdin != nil {
		args, stdin = append(args, "--interactive"), engine.Pipe(stdin)
	}
	cmd := eng.Command(ctx, slices.Concat(args, []string{node}, argv)...)
	cmd.Stdin = stdin
	out, err := proc.Output(cmd)
	if err == nil {
		return out, nil
	}
	containers, listErr := c.containers(ctx)
	if listErr != nil {
		return nil, listErr
	}
	if !slices.ContainsFunc(containers, func(found engine.Container) bool { return found.Name == node && found.Running() }) {
		return nil, failure.Hint(fmt.Errorf("node %s is not running", node), "run `ctrldev up`")
	}
	return out, fmt.Errorf("%s on node %s: %w", argv[0], node, err)
}

// containers returns the nodes and, with several control planes, their load balancer.
func (c *Cluster) containers(ctx context.Context) ([]engine.Container, error) {
	eng, err := c.Engine(ctx)
	if err != nil {
		return nil, err
	}
	return eng.Containers(ctx, NameLabel+"="+c.Name())
}

func namesWithRole(containers []engine.Container, role string) []string {
	var names []string
	for _, container := range containers {
		if container.Config.Labels[roleLabel] == role {
			names = append(names, container.Name)
		}
	}
	return names
}

func kubernetesNodes(containers []engine.Container) []string {
	return slices.Concat(namesWithRole(containers, controlPlaneRole), namesWithRole(containers, constants.WorkerNodeRoleValue))
}

func (c *Cluster) removeNodes(ctx context.Context) error {
	containers, err := c.containers(ctx)
	if err != nil || len(containers) == 0 {
		return err
	}
	// kind knows what else each engine keeps for a node, such as Podman's named volumes.
	cmd, err := c.kind(ctx, "delete", "cluster", "--name", c.Name(), "--kubeconfig", c.path("staged", "kubeconfig"))
	if err != nil {
		return err
	}
	removeErr := proc.Run(cmd)
	if removeErr == nil {
		return nil
	}
	// It also fails if an earlier, interrupted removal gets there first.
	return proc.Poll(ctx, tidyTimeout, func() (bool, error) {
		if containers, err := c.containers(ctx); err != nil || len(containers) == 0 {
			return true, err
		}
		return false, removeErr
	})
}

// NodeLog copies the end of what the kubelet and the container runtime of each node have logged.
func (c *Cluster) NodeLog(ctx context.Context, to io.Writer) error {
	nodes, err := c.Nodes()
	if err != nil {
		return err
	}
	for _, node := range nodes {
		log, err := c.nodeOutput(ctx, node, nil, "journalctl", "--unit=kubelet", "--unit=containerd", "--lines=5000", "--no-pager")
		if err != nil {
			return err
		}
		if _, err := to.Write(log); err != nil {
			return err
		}
	}
	return nil
}
