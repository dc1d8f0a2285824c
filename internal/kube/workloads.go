package kube

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// AwaitWorkload waits until a Deployment, StatefulSet or DaemonSet is ready or a Job is complete, or the reason
// why it will not be is known. For any other object it returns at once.
func (c *Client) AwaitWorkload(ctx context.Context, object *unstructured.Unstructured) error {
	if group := object.GroupVersionKind().Group; group != appsv1.GroupName && group != batchv1.GroupName {
		return nil
	}
	if object.GetKind() == "Deployment" {
		if replicas, stated, _ := unstructured.NestedInt64(object.Object, "spec", "replicas"); stated && replicas == 0 {
			return nil
		}
		return c.AwaitDeployment(ctx, object.GetNamespace(), object.GetName(), nil)
	}
	for start, first := time.Now(), true; ; first = false {
		diagnosis, err := c.diagnoseWorkload(ctx, object)
		switch {
		case err != nil:
			return fmt.Errorf("checking %s: %w", manifest.Describe(object), err)
		case diagnosis.Ready:
			return nil
		case diagnosis.Failed && first && object.GetKind() != "Job" && diagnosis.Pod != nil &&
			c.Core.CoreV1().Pods(diagnosis.Pod.Namespace).Delete(ctx, diagnosis.Pod.Name, metav1.DeleteOptions{}) == nil:
			// It may be left from an earlier run, and a StatefulSet never replaces a pod that is not ready.
		case diagnosis.Failed || time.Since(start) > ReadyPatience:
			return c.notReady(ctx, diagnosis, object.GetNamespace(), manifest.Describe(object))
		}
		if err := proc.Sleep(ctx, recheckInterval); err != nil {
			return err
		}
	}
}

func (c *Client) diagnoseWorkload(ctx context.Context, object *unstructured.Unstructured) (Diagnosis, error) {
	namespace, name := object.GetNamespace(), object.GetName()
	switch object.GetKind() {
	case "StatefulSet":
		set, err := c.Core.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return Diagnosis{}, err
		}
		wanted, rolling := ptr.Deref(set.Spec.Replicas, 1), set.Spec.UpdateStrategy.RollingUpdate
		updated := rolling == nil || set.Status.UpdatedReplicas >= wanted-ptr.Deref(rolling.Partition, 0)
		if set.Status.ObservedGeneration >= set.Generation && set.Status.ReadyReplicas >= wanted && updated {
			return Diagnosis{Ready: true}, nil
		}
		return c.diagnosePods(ctx, namespace, set.Spec.Selector)
	case "DaemonSet":
		set, err := c.Core.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return Diagnosis{}, err
		}
		wanted := set.Status.DesiredNumberScheduled
		updated := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || set.Status.UpdatedNumberScheduled >= wanted
		if set.Status.ObservedGeneration >= set.Generation && set.Status.NumberReady >= wanted && updated {
			return Diagnosis{Ready: true}, nil
		}
		return c.diagnosePods(ctx, namespace, set.Spec.Selector)
	case "Job":
		return c.diagnoseJob(ctx, namespace, name)
	}
	return Diagnosis{Ready: true}, nil
}

func (c *Client) diagnoseJob(ctx context.Context, namespace, name string) (Diagnosis, error) {
	job, err := c.Core.BatchV1().Jobs(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		// Many delete themselves when they have run.
		return Diagnosis{Ready: apierrors.IsNotFound(err)}, IgnoreNotFound(err)
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete, condition.Type == batchv1.JobSuspended:
			return Diagnosis{Ready: true}, nil
		case condition.Type == batchv1.JobFailed:
			hint := fmt.Sprintf("see `ctrldev kubectl logs job/%s -n %s`; once you delete the Job, the next run starts it again", name, namespace)
			return failed(hint, "it failed: %s", condition.Message), nil
		}
	}
	diagnosis, err := c.diagnosePods(ctx, namespace, job.Spec.Selector)
	// A pod that has run and failed is for the Job to retry.
	if diagnosis.Pod != nil && diagnosis.Pod.Status.Phase != corev1.PodPending {
		diagnosis = waiting("it has not finished")
	}
	return diagnosis, err
}

// diagnosePods returns what is wrong with the worst of a workload's pods, and is never Ready.
func (c *Client) diagnosePods(ctx context.Context, namespace string, selector *metav1.LabelSelector) (Diagnosis, error) {
	pods, err := c.Core.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)})
	if err != nil {
		return Diagnosis{}, err
	}
	worst := waiting("waiting for its pods")
	for _, pod := range pods.Items {
		diagnosis := DiagnosePod(&pod)
		if diagnosis.Ready || pod.DeletionTimestamp != nil {
			continue
		}
		if !diagnosis.Failed {
			if diagnosis, err = c.lookFurther(ctx, &pod, diagnosis); err != nil {
				return Diagnosis{}, err
			}
		}
		diagnosis.Pod = &pod
		if worst = diagnosis; worst.Failed {
			break
		}
	}
	return worst, nil
}
