package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// ReadyPatience is how long a workload has to become ready.
	ReadyPatience = 3 * time.Minute
	// outagePatience covers an API server that falters on a busy machine.
	outagePatience = 10 * time.Second
	// Not all that explains a pod changes the pod, so it is also looked at this often.
	recheckInterval = 500 * time.Millisecond
	// A failure older than this may have been repaired since, unknown to a kubelet that is backing off.
	staleFailure = 10 * time.Second
	// secretsAnnotation changes on a pod when the Secrets that it mounts do.
	secretsAnnotation = "ctrldev.dev/secrets"
)

// AwaitDeployment waits until a pod of the Deployment's current template is ready, or the reason why none will be
// is known. The Deployment need not exist yet. progress, if not nil, hears what is being waited for.
func (c *Client) AwaitDeployment(ctx context.Context, namespace, name string, progress func(string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	podChanged := c.watchPods(ctx, namespace)
	start, answered := time.Now(), time.Now()
	for first := true; ; first = false {
		diagnosis, err := c.Diagnose(ctx, namespace, name)
		if IgnoreNotFound(err) == nil {
			answered = time.Now()
		}
		switch {
		case apierrors.IsNotFound(err):
			diagnosis = waiting("waiting for the Deployment")
		case err != nil && time.Since(answered) < outagePatience:
			diagnosis = waiting("waiting for the API server")
		case err != nil:
			return fmt.Errorf("checking the Deployment %s: %w", name, err)
		case diagnosis.Ready:
			return nil
		case diagnosis.Failed && first && c.startAfresh(ctx, diagnosis):
			diagnosis = waiting("trying a new pod")
		case diagnosis.Failed:
			return c.notReady(ctx, diagnosis, namespace, name)
		case diagnosis.Pod != nil && diagnosis.Pod.Status.Phase == corev1.PodRunning:
			c.RefreshSecrets(ctx, diagnosis.Pod)
		}
		if time.Since(start) > ReadyPatience {
			return c.notReady(ctx, diagnosis, namespace, name)
		}
		if progress != nil {
			progress(diagnosis.Reason)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-podChanged:
		case <-time.After(recheckInterval):
		}
	}
}

// notReady ends the wait for a workload, which has failed or run out of time.
func (c *Client) notReady(ctx context.Context, d Diagnosis, namespace, workload string) error {
	text := d.Reason
	if !d.Failed {
		text = fmt.Sprintf("after %s, %s", ReadyPatience, text)
	}
	if d.Log == "" {
		d.Log = c.lastLines(ctx, d)
	}
	if d.Log != "" {
		text += "\n  " + strings.ReplaceAll(d.Log, "\n", "\n  ")
	}
	return failure.Hint(fmt.Errorf("%s is not ready: %s", workload, text), "%s", cmp.Or(d.Hint, "see `ctrldev kubectl describe pods -n "+namespace+"`"))
}

// watchPods signals changes to the pods of a namespace, for as long as its watch lasts.
func (c *Client) watchPods(ctx context.Context, namespace string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		watch, err := c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).
			Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return
		}
		defer watch.Stop()
		for range watch.ResultChan() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}

// startAfresh deletes the pod, or else the ReplicaSet, of a failure that an earlier run left, and reports whether it did.
func (c *Client) startAfresh(ctx context.Context, diagnosis Diagnosis) bool {
	if pod := diagnosis.Pod; pod != nil {
		return time.Since(pod.CreationTimestamp.Time) > staleFailure &&
			c.Core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}) == nil
	}
	set := diagnosis.replicaSet
	return set != nil && c.Core.AppsV1().ReplicaSets(set.Namespace).Delete(ctx, set.Name, metav1.DeleteOptions{}) == nil
}

// RefreshSecrets spares a pod whose Secret has changed, such as a manager that has just written its own certificate, the minute
// that the kubelet takes to mount it: any change to a pod makes the kubelet look at its volumes. A failure costs only that minute.
func (c *Client) RefreshSecrets(ctx context.Context, pod *corev1.Pod) {
	var versions []string
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		secret, err := c.LookUp(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), pod.Namespace, volume.Secret.SecretName)
		if err == nil && secret != nil && slices.ContainsFunc(secret.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager != FieldManager
		}) {
			versions = append(versions, secret.ResourceVersion)
		}
	}
	if digest := state.Digest(versions...); len(versions) > 0 && pod.Annotations[secretsAnnotation] != digest {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, secretsAnnotation, digest)
		_, _ = c.Core.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
}
