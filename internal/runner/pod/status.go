package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Status describes the manager's pod.
func (r *Runner) Status(ctx context.Context) (manager.Status, error) {
	status := manager.Status{Run: manager.Pod, State: manager.Stopped}
	last, err := r.record()
	if err != nil || last.Manager.Deployment == "" {
		return status, err
	}
	client, err := r.connect()
	if err != nil {
		return status, err
	}
	diagnosis, err := client.Diagnose(ctx, last.Manager.Namespace, last.Manager.Deployment)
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
	status.Where = pod.Namespace + "/" + pod.Name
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
		supervisor := dialSupervisor(client.Config, pod)
		defer supervisor.close()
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

// newestPod returns the manager's pod, leaving out any that is being deleted.
func newestPod(ctx context.Context, client *kube.Client, ref manifest.Ref) (*corev1.Pod, error) {
	if ref.Deployment == "" {
		return nil, errNoPod
	}
	deployment, err := client.Core.AppsV1().Deployments(ref.Namespace).Get(ctx, ref.Deployment, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, errNoPod
	} else if err != nil {
		return nil, err
	}
	pods, err := podsOf(ctx, client, deployment)
	if err != nil {
		return nil, err
	}
	if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }); len(pods) == 0 {
		return nil, errNoPod
	}
	newest := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return &newest, nil
}

var errNoPod = errors.New("the manager's pod is not running")

// podsOf returns a Deployment's pods. Its selector alone may also match those of another operator in the namespace.
func podsOf(ctx context.Context, client *kube.Client, deployment *appsv1.Deployment) ([]corev1.Pod, error) {
	selector := metav1.FormatLabelSelector(deployment.Spec.Selector)
	pods, err := client.Core.CoreV1().Pods(deployment.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Name != deployment.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}), nil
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
