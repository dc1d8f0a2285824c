package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Workloads is the client for those of a manager's kind and namespace.
func (c *Client) Workloads(ref manifest.Ref) dynamic.ResourceInterface {
	return c.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(strings.ToLower(ref.WorkloadKind()) + "s")).Namespace(ref.Namespace)
}

// PodsOf returns a workload's pods. Its selector alone may also match those of another in the namespace.
func (c *Client) PodsOf(ctx context.Context, workload *unstructured.Unstructured) ([]corev1.Pod, error) {
	common, err := manifest.Decode[struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}](workload)
	if err != nil {
		return nil, err
	}
	pods, err := c.Core.CoreV1().Pods(workload.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(common.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.UID != workload.GetUID() && owner.Name != workload.GetName()+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}), nil
}

// ManagerPod returns a manager's newest pod that is not being deleted, or nil. It is on that node, if one is named.
func (c *Client) ManagerPod(ctx context.Context, ref manifest.Ref, node string) (*corev1.Pod, error) {
	workload, err := c.Workloads(ref).Get(ctx, ref.Workload, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := c.PodsOf(ctx, workload)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || node != "" && pod.Spec.NodeName != node
	})
	if len(pods) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})), nil
}

// AwaitManager waits until a manager's workload is ready, or the reason why it will not be is known.
func (c *Client) AwaitManager(ctx context.Context, ref manifest.Ref, progress func(string)) error {
	if ref.WorkloadKind() == manifest.KindDeployment {
		return c.AwaitDeployment(ctx, ref.Namespace, ref.Workload, progress)
	}
	return c.AwaitWorkload(ctx, objectOf(ref))
}

// DiagnoseManager looks at a manager's workload once. If there is none, the error is the API server's NotFound.
func (c *Client) DiagnoseManager(ctx context.Context, ref manifest.Ref) (Diagnosis, error) {
	if ref.WorkloadKind() == manifest.KindDeployment {
		return c.Diagnose(ctx, ref.Namespace, ref.Workload)
	}
	diagnosis, err := c.diagnoseWorkload(ctx, objectOf(ref))
	if err == nil && diagnosis.Pod == nil {
		diagnosis.Pod, err = c.ManagerPod(ctx, ref, "")
	}
	return diagnosis, err
}

func objectOf(ref manifest.Ref) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(ref.Kind))
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Workload)
	return object
}
