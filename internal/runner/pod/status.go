package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Status describes the manager's pod.
func (r *Runner) Status(ctx context.Context) (manager.Status, error) {
	status := manager.Status{Name: r.opts.Name, Run: manager.Pod, State: manager.Stopped}
	last, err := r.record()
	if err != nil || last.Manager.Workload == "" {
		return status, err
	}
	status.Name = cmp.Or(status.Name, last.Manager.Workload)
	client, err := r.connect()
	if err != nil {
		return status, err
	}
	diagnosis, err := client.DiagnoseManager(ctx, last.Manager)
	if apierrors.IsNotFound(err) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	switch status.Reason = diagnosis.Reason; {
	case diagnosis.Ready:
		status.State = manager.Ready
	case diagnosis.Failed:
		status.State = manager.Failing
	default:
		status.State = manager.Starting
	}
	pod := diagnosis.Pod
	if pod == nil {
		return status, nil
	}
	status.Where, status.Container = pod.Namespace+"/"+pod.Name, last.Manager.Container
	container := containerStatus(pod, last.Manager.Container)
	status.Restarts = int(container.RestartCount)
	if ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); ended != nil {
		status.LastExit = manager.Exit{How: fmt.Sprintf("exit status %d, %s", ended.ExitCode, ended.Reason), At: ended.FinishedAt.Time}
	}
	if last.Supervised {
		if !r.project.Locked() {
			status.State, status.Reason = manager.Failing, "it is left from a dev or debug that was killed; `ctrldev up` replaces it"
			return status, nil
		}
		// The container stays up when a supervised manager exits.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		key, err := agent.LoadKey(ctx, r.project)
		if err != nil {
			return status, err
		}
		supervisor := dialAgent(client.Config, key, pod, supervisorPort(last.Place))
		defer supervisor.Close()
		for state := range supervisor.states(ctx) {
			if state.Exit != "" {
				status.State, status.Reason = manager.Failing, "it ended with "+state.Exit+", and waits for the next save"
				status.LastExit = manager.Exit{How: state.Exit}
			}
			break
		}
	}
	return status, nil
}

var errNoPod = errors.New("the manager's pod is not running")

// managerPod returns the manager's pod, on that node if one is named.
func managerPod(ctx context.Context, client *kube.Client, ref manifest.Ref, node string) (*corev1.Pod, error) {
	if ref.Workload == "" {
		return nil, errNoPod
	}
	pod, err := client.ManagerPod(ctx, ref, node)
	if pod == nil && kube.IgnoreNotFound(err) == nil {
		return nil, errNoPod
	}
	return pod, err
}

// containerStatus is empty until the container is reported.
func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}
