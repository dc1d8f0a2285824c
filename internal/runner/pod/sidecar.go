package pod

import (
	"context"
	"io"
	"iter"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// managersOf yields the containers of a pod that run the project's managers.
func managersOf(pod *manifest.Workload) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		containers := pod.Deployment.Spec.Template.Spec.Containers
		for i := range containers {
			if slices.ContainsFunc(pod.Neighbours(), func(w *manifest.Workload) bool { return w.Container == containers[i].Name }) && !yield(&containers[i]) {
				return
			}
		}
	}
}

// followAgent gives read the answer of an agent beside the manager, and again for each new pod or lost connection, until ctx ends.
// Of the managers of one pod, only the first asks.
func (r *Runner) followAgent(ctx context.Context, port int, path func() string, read func(answer io.Reader)) error {
	key, err := agent.LoadKey(ctx, r.project)
	if err != nil {
		return err
	}
	for failures := 0; proc.Sleep(ctx, pauseAfter(failures)) == nil; failures++ {
		deployed, err := r.record()
		if deployed.Manager.Workload == "" {
			failures = 0 // The wait so far says nothing of the pod.
		}
		if err != nil || deployed.Manager.Workload == "" || deployed.Place > 0 {
			continue
		}
		// There may be no cluster yet when this begins.
		client, err := kube.Connect(r.project.Kubeconfig())
		if err != nil {
			continue
		}
		pod, err := managerPod(ctx, client, deployed.Manager, "")
		if err != nil || pod.Status.PodIP == "" {
			continue
		}
		sidecar := dialAgent(client.Config, key, pod, port)
		if answer, err := sidecar.Do(ctx, http.MethodGet, path(), nil); err == nil {
			read(answer)
			failures, _ = 0, answer.Close()
		}
		sidecar.Close()
	}
	return ctx.Err()
}
