package kindcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/kube"
)

const probeTimeout = 5 * time.Second

// Status tells an absent, a stopped, an unhealthy and a ready cluster apart.
func (c *Cluster) Status(ctx context.Context) (cluster.Status, error) {
	rec, err := c.record()
	if err != nil {
		return cluster.Status{}, err
	}
	status := cluster.Status{Type: cluster.Kind, Name: c.Name(), State: cluster.Ready, Version: strings.TrimPrefix(rec.Version, "v")}
	var probeErr error
	if rec.Finished {
		// For a single node, the API server's answer is proof enough.
		if probeErr = c.probe(ctx); probeErr == nil && len(rec.Nodes) == 1 {
			return status, nil
		}
	}
	containers, err := c.containers(ctx)
	noEngine := errors.Is(err, engine.ErrDown) || errors.Is(err, engine.ErrNotInstalled)
	switch {
	case noEngine && c.begun(rec):
		status.State, status.Reason = cluster.Stopped, err.Error()
	case err != nil && !noEngine:
		return cluster.Status{}, err
	case len(containers) == 0 && c.otherEngine(ctx, rec) != nil:
		status.State, status.Reason = cluster.Stopped, inOtherContext(rec)
	default:
		status.State, status.Reason = judge(rec, containers, probeErr)
	}
	if status.State == cluster.Absent {
		status.Version = ""
	}
	return status, nil
}

func judge(rec record, containers []engine.Container, probeErr error) (cluster.State, string) {
	switch {
	case len(containers) == 0 && rec.Finished:
		return cluster.Absent, "its nodes were removed"
	case len(containers) == 0:
		return cluster.Absent, ""
	case rec.Engine == "":
		return cluster.Unhealthy, "its record is missing or damaged; `ctrldev up` rebuilds it, and keeps the objects"
	case !rec.Finished:
		return cluster.Unhealthy, "its creation has not finished"
	}
	if node := missingNode(rec, containers); node != "" {
		return cluster.Unhealthy, fmt.Sprintf("node %s was removed", node)
	}
	for _, container := range containers {
		if !container.Running() {
			return cluster.Stopped, fmt.Sprintf("node %s is not running (%s)", container.Name, container.State.Status)
		}
	}
	if probeErr != nil {
		return cluster.Unhealthy, probeErr.Error()
	}
	return cluster.Ready, ""
}

func missingNode(rec record, containers []engine.Container) string {
	for _, node := range rec.Nodes {
		if !slices.Contains(kubernetesNodes(containers), node) {
			return node
		}
	}
	return ""
}

func (c *Cluster) probe(ctx context.Context) error {
	client, err := kube.Connect(c.project.Kubeconfig())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	body, err := client.Core.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	if err == nil {
		return nil
	}
	for line := range strings.Lines(string(body)) {
		if check, failed := strings.CutPrefix(line, "[-]"); failed {
			name, _, _ := strings.Cut(check, " ")
			return fmt.Errorf("the API server is not ready: its check %q fails", name)
		}
	}
	return fmt.Errorf("the API server does not answer: %w", err)
}
