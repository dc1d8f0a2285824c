package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const logLines = 25

// Diagnosis says how far a Deployment's current pod template is from serving.
type Diagnosis struct {
	Ready bool
	// Failed says that waiting will not help.
	Failed bool
	// Reason is one line that says what is awaited or wrong, and Hint what to do about it.
	Reason, Hint string
	// Unpulled says that an image is what is wrong.
	Unpulled bool
	// Log holds the last lines of a container that failed.
	Log string
	// Pod is nil while the current template has none.
	Pod *corev1.Pod

	replicaSet *appsv1.ReplicaSet
	// container is the one at fault, and previous says that its last run is the one to read.
	container string
	previous  bool
}

func waiting(format string, args ...any) Diagnosis {
	return Diagnosis{Reason: fmt.Sprintf(format, args...)}
}

func failed(hint, format string, args ...any) Diagnosis {
	return Diagnosis{Failed: true, Hint: hint, Reason: fmt.Sprintf(format, args...)}
}

// Diagnose looks at a Deployment once. If there is none, the error is the API server's NotFound.
func (c *Client) Diagnose(ctx context.Context, namespace, name string) (Diagnosis, error) {
	deployment, err := c.Core.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Diagnosis{}, err
	}
	if replicas := deployment.Spec.Replicas; replicas != nil && *replicas == 0 {
		return failed("run `ctrldev up`", "it is scaled to zero"), nil
	}
	replicaSet, pod, err := c.currentPod(ctx, deployment)
	if err != nil {
		return Diagnosis{}, err
	}
	var diagnosis Diagnosis
	switch {
	case replicaSet == nil:
		diagnosis = waiting("waiting for the rollout to begin")
	case pod == nil:
		diagnosis = diagnoseReplicaSet(replicaSet)
	default:
		diagnosis = DiagnosePod(pod)
		if !diagnosis.Ready && !diagnosis.Failed {
			if diagnosis, err = c.lookFurther(ctx, pod, diagnosis); err != nil {
				return Diagnosis{}, err
			}
		}
	}
	diagnosis.Pod, diagnosis.replicaSet = pod, replicaSet
	if diagnosis.Failed {
		diagnosis.Log = c.lastLines(ctx, diagnosis)
	}
	return diagnosis, nil
}

// currentPod returns the ReplicaSet of the Deployment's template, and its ready or else newest pod. Either may be nil.
func (c *Client) currentPod(ctx context.Context, deployment *appsv1.Deployment) (*appsv1.ReplicaSet, *corev1.Pod, error) {
	selected := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)}
	sets, err := c.Core.AppsV1().ReplicaSets(deployment.Namespace).List(ctx, selected)
	if err != nil {
		return nil, nil, err
	}
	// The revision annotation will not do: under Recreate it names the old template until the old pod is gone.
	i := slices.IndexFunc(sets.Items, func(set appsv1.ReplicaSet) bool {
		delete(set.Spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		return metav1.IsControlledBy(&set, deployment) && set.DeletionTimestamp == nil &&
			equality.Semantic.DeepEqual(set.Spec.Template, deployment.Spec.Template)
	})
	if i < 0 {
		return nil, nil, nil
	}
	pods, err := c.Core.CoreV1().Pods(deployment.Namespace).List(ctx, selected)
	if err != nil {
		return nil, nil, err
	}
	own := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, &sets.Items[i]) })
	return &sets.Items[i], BestPod(own), nil
}

// BestPod prefers a ready pod, and then the newest, which in a rollout has the latest content. It is nil if all are being deleted.
func BestPod(pods []corev1.Pod) (best *corev1.Pod) {
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		ready := podutils.IsPodReady(&pod)
		if best == nil || ready && !podutils.IsPodReady(best) || ready == podutils.IsPodReady(best) && best.CreationTimestamp.Before(&pod.CreationTimestamp) {
			best = &pod
		}
	}
	return best
}

func diagnoseReplicaSet(set *appsv1.ReplicaSet) Diagnosis {
	for _, condition := range set.Status.Conditions {
		if condition.Type != appsv1.ReplicaSetReplicaFailure || condition.Status != corev1.ConditionTrue {
			continue
		}
		refused := failed("correct the pod in the overlay", "its pod is refused: %s", condition.Message)
		switch message := condition.Message; {
		case strings.Contains(message, "violates PodSecurity"):
			refused.Hint = "tighten the pod's securityContext, or relax the pod-security labels of its Namespace"
		case strings.Contains(message, "status unknown for quota"), strings.Contains(message, "failed calling webhook"),
			strings.Contains(message, "being terminated"), strings.Contains(message, `"default" not found`):
			refused.Failed = false
		case strings.Contains(message, "quota"):
			refused.Hint = "fit the pod's resources to the Namespace's ResourceQuota, or raise that"
		case strings.Contains(message, "serviceaccount"):
			refused.Hint = "add that ServiceAccount to the overlay"
		}
		return refused
	}
	return waiting("waiting for a pod")
}

// DiagnosePod tells what a pod's status alone can.
func DiagnosePod(pod *corev1.Pod) Diagnosis {
	if podutils.IsPodReady(pod) {
		return Diagnosis{Ready: true}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return failed("see `ctrldev doctor` for a lack of disk or memory", "the node gave the pod up: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return diagnoseScheduling(condition.Message)
		}
	}
	diagnosis := waiting("starting the pod")
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		found := diagnoseContainer(status)
		found.container = status.Name
		if found.Failed {
			return found
		} else if found.Reason != "" {
			diagnosis = found
		}
	}
	return diagnosis
}

func diagnoseScheduling(message string) Diagnosis {
	message, _, _ = strings.Cut(message, " preemption:")
	diagnosis := failed("", "no node takes the pod: %s", message)
	switch {
	case strings.Contains(message, "Insufficient"):
		diagnosis.Hint = "lower the pod's resource requests, or give the container engine more"
	case strings.Contains(message, "node affinity"):
		diagnosis.Hint = "remove the pod's nodeSelector or affinity, or label a node to match with `--kind-config`"
	default:
		// A new node is tainted until it is ready, and a volume takes time to provision.
		diagnosis.Failed, diagnosis.Hint = false, "see `ctrldev kubectl describe nodes`"
	}
	return diagnosis
}

func diagnoseContainer(status corev1.ContainerStatus) Diagnosis {
	wait := status.State.Waiting
	if wait == nil {
		wait = &corev1.ContainerStateWaiting{}
	}
	switch wait.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull":
		diagnosis := failed("build or pull it on this machine, then list it under `images` in ctrldev.yaml or run `ctrldev load "+status.Image+"`",
			"the image %s of container %s cannot be pulled: %s", status.Image, status.Name, wait.Message)
		diagnosis.Unpulled = true
		return diagnosis
	case "InvalidImageName":
		return failed("correct the image in the overlay", "container %s: %s", status.Name, wait.Message)
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
		diagnosis := failed("correct the container in the overlay", "container %s cannot start: %s", status.Name, wait.Message)
		if wait.Reason == "CreateContainerConfigError" && strings.HasSuffix(wait.Message, "not found") {
			diagnosis.Hint = missingSourceHint
		}
		// A kubelet that has just started has not seen the cluster yet.
		diagnosis.Failed = !strings.Contains(wait.Message, "not yet been read") && !strings.Contains(wait.Message, "failed to sync")
		return diagnosis
	}

	end, earlier := status.State.Terminated, status.LastTerminationState.Terminated
	if wait.Reason == "CrashLoopBackOff" {
		end = earlier
	}
	switch {
	case status.State.Running != nil && !status.Ready && (earlier == nil || earlier.Reason != "OOMKilled"):
		return waiting("container %s is running but not ready", status.Name)
	case status.Ready:
		return Diagnosis{}
	case end != nil && end.Reason == "OOMKilled", end == nil && earlier != nil && earlier.Reason == "OOMKilled":
		return failed("raise its memory limit in the overlay", "container %s ran out of memory", status.Name)
	// One exit may be bad luck, and "Unknown" is how a restart of the node looks.
	case end != nil && earlier != nil && status.RestartCount > 0 && end.Reason != "Unknown" && earlier.Reason != "Unknown":
		diagnosis := failed("fix what its output shows; `ctrldev logs` has all of the manager's",
			"container %s keeps exiting with status %d %s", status.Name, end.ExitCode, end.Message)
		diagnosis.Reason = strings.TrimSpace(diagnosis.Reason)
		diagnosis.previous = status.State.Terminated == nil
		return diagnosis
	}
	return Diagnosis{}
}

const missingSourceHint = "add it to the overlay, or to a file that ctrldev.yaml lists under `manifests`"

// lookFurther adds what the rest of the cluster says about a pod whose status names no fault.
func (c *Client) lookFurther(ctx context.Context, pod *corev1.Pod, diagnosis Diagnosis) (Diagnosis, error) {
	if pod.Status.Phase == corev1.PodPending {
		for _, needed := range RequiredSources(pod) {
			resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(needed.Kind) + "s")
			if live, err := c.LookUp(ctx, resource, pod.Namespace, needed.Name); err != nil {
				return diagnosis, err
			} else if live == nil {
				diagnosis = failed(missingSourceHint, "the pod mounts the %s %s, which does not exist in namespace %s", needed.Kind, needed.Name, pod.Namespace)
				diagnosis.Failed = !c.mayYetCreateSecrets(ctx, pod.Namespace)
				return diagnosis, nil
			}
		}
	}
	events, err := c.Core.CoreV1().Events(pod.Namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(pod.UID)})
	if err != nil {
		return diagnosis, err
	}
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" })
	if len(warnings) > 0 {
		last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
		diagnosis.Reason += ": " + strings.Join(strings.Fields(last.Message), " ")
		if strings.Contains(last.Message, "references non-existent") {
			diagnosis.Failed, diagnosis.Hint = !c.mayYetCreateSecrets(ctx, pod.Namespace), "add that key, or correct the volume's items in the overlay"
		}
	}
	return diagnosis, nil
}

// RequiredSources returns the Secrets and ConfigMaps without which the kubelet does not start a pod.
func RequiredSources(pod *corev1.Pod) []manifest.Source {
	// The pod's own status names one that a variable lacks.
	return slices.DeleteFunc(manifest.Sources(&pod.Spec), func(source manifest.Source) bool { return !source.Required || !source.Mounted })
}

// mayYetCreateSecrets reports whether a namespace has an unfinished Job, or work for cert-manager.
func (c *Client) mayYetCreateSecrets(ctx context.Context, namespace string) bool {
	jobs, err := c.Core.BatchV1().Jobs(namespace).List(ctx, metav1.ListOptions{})
	if err == nil && slices.ContainsFunc(jobs.Items, func(job batchv1.Job) bool { return len(job.Status.Conditions) == 0 }) {
		return true
	}
	certificates, err := c.Metadata.Resource(schema.GroupVersionResource{Group: "cert-manager.io", Version: "v1", Resource: "certificates"}).
		Namespace(namespace).List(ctx, metav1.ListOptions{})
	return err == nil && len(certificates.Items) > 0
}

func (c *Client) lastLines(ctx context.Context, diagnosis Diagnosis) string {
	if diagnosis.container == "" {
		return ""
	}
	// Which run the kubelet calls the previous one changes as it restarts the container.
	for _, previous := range []bool{diagnosis.previous, !diagnosis.previous} {
		text, err := c.Core.CoreV1().Pods(diagnosis.Pod.Namespace).GetLogs(diagnosis.Pod.Name, &corev1.PodLogOptions{
			Container: diagnosis.container, Previous: previous, TailLines: new(int64(logLines)), LimitBytes: new(int64(16 << 10)),
		}).DoRaw(ctx)
		if err == nil && len(text) > 0 && !strings.HasPrefix(string(text), "unable to retrieve container logs") {
			return strings.TrimRight(string(text), "\n")
		}
	}
	return ""
}
