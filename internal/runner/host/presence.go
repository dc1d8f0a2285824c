package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const (
	// admissionPatience covers a quota that still counts the last pod, and a webhook configuration that has only just changed.
	admissionPatience = 2 * time.Second
	// lastPatience is for a request that has nothing to fall back on.
	lastPatience  = 8 * time.Second
	presenceLimit = 15 * time.Second
)

var (
	deployments = appsv1.SchemeGroupVersion.WithResource("deployments")
	replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
)

// presence is the manager in the cluster: its Deployment, a ReplicaSet and a Pod, for a manager that looks for itself.
// It makes all three, so that the manager waits for no controller.
type presence struct {
	client *kube.Client
	// program tells this manager's objects from those of the project's others.
	program string
	// tunnel, if set, is what the Pod runs.
	tunnel *corev1.Container
}

// found holds the metadata of the marked objects of one resource.
type found []metav1.PartialObjectMetadata

func (p presence) list(ctx context.Context) (map[schema.GroupVersionResource]found, error) {
	var lists [3]found
	group, ctx := errgroup.WithContext(ctx)
	for i, resource := range []schema.GroupVersionResource{deployments, replicaSets, pods} {
		group.Go(func() error {
			list, err := p.client.Metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: hostLabel})
			if err != nil {
				return fmt.Errorf("listing %s: %w", resource.Resource, err)
			}
			for _, object := range list.Items {
				if marked(&object) && cmp.Or(object.Annotations[programAnnotation], manager.Program("")) == p.program && p.client.Guest.Made(resource, &object) {
					lists[i] = append(lists[i], object)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return map[schema.GroupVersionResource]found{deployments: lists[0], replicaSets: lists[1], pods: lists[2]}, err
}

// belongsTo reports whether there is just one object, which owner controls.
func (f found) belongsTo(owner metav1.Object) bool {
	return len(f) == 1 && f[0].DeletionTimestamp == nil && metav1.IsControlledBy(&f[0], owner)
}

// ensure writes what is missing or differs, and returns the Pod's UID. The Deployment lasts, since it may own the manager's certificates.
func (p presence) ensure(ctx context.Context, wanted *appsv1.Deployment) (types.UID, error) {
	ctx, cancel := context.WithTimeout(ctx, presenceLimit)
	defer cancel()
	live, err := p.list(ctx)
	if err != nil {
		return "", err
	}
	deployment, err := p.ensureDeployment(ctx, wanted, live[deployments])
	if err != nil {
		return "", fmt.Errorf("writing its Deployment: %w", err)
	}
	set, pod := replicaSetFor(wanted, *metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))), podFor(wanted)
	if p.tunnel != nil {
		pod = tunnelPod(pod, *p.tunnel)
	}
	if live[replicaSets].belongsTo(deployment) && live[pods].belongsTo(&live[replicaSets][0]) &&
		live[pods][0].Annotations[digestAnnotation] == pod.Annotations[digestAnnotation] {
		return live[pods][0].UID, nil
	}
	for _, resource := range []schema.GroupVersionResource{replicaSets, pods} {
		if err := p.delete(ctx, resource, live[resource]...); err != nil {
			return "", err
		}
	}
	// The Pod comes first, or the ReplicaSet would make one.
	if pod, err = p.createPod(ctx, pod); err != nil {
		return "", fmt.Errorf("creating its Pod: %w", err)
	}
	if set, err = p.client.Core.AppsV1().ReplicaSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{}); err != nil {
		return pod.UID, fmt.Errorf("creating its ReplicaSet: %w", err)
	}
	owned := metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}}
	return pod.UID, p.patchPod(ctx, pod, &metav1.PartialObjectMetadata{ObjectMeta: owned})
}

func (p presence) ensureDeployment(ctx context.Context, wanted *appsv1.Deployment, live found) (deployment *appsv1.Deployment, err error) {
	client := p.client.Core.AppsV1().Deployments(wanted.Namespace)
	for _, old := range live {
		if old.Namespace == wanted.Namespace && old.Name == wanted.Name && old.DeletionTimestamp == nil {
			// Invalid is what a new selector is.
			if deployment, err = p.updateDeployment(ctx, wanted); err != nil && !apierrors.IsInvalid(err) && !apierrors.IsNotFound(err) {
				return nil, err
			} else if err == nil {
				continue
			}
			deployment = nil
		}
		if err := p.delete(ctx, deployments, old); err != nil {
			return nil, err
		}
	}
	if deployment != nil {
		return deployment, nil
	}
	err = patiently(ctx, lastPatience, func() (err error) {
		deployment, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	})
	if apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("ctrldev did not make the one that is there, which may run a second copy; remove it with `ctrldev kubectl delete deployment -n %s %s`",
			wanted.Namespace, wanted.Name)
	}
	return deployment, err
}

func (p presence) updateDeployment(ctx context.Context, wanted *appsv1.Deployment) (live *appsv1.Deployment, err error) {
	client := p.client.Core.AppsV1().Deployments(wanted.Namespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if live, err = client.Get(ctx, wanted.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if live.Annotations[digestAnnotation] == wanted.Annotations[digestAnnotation] &&
			live.Spec.Paused && *live.Spec.Replicas == 1 && live.Spec.Template.Spec.SchedulerName == noScheduler {
			return nil
		}
		live.Labels, live.Annotations, live.Spec = wanted.Labels, labels.Merge(live.Annotations, wanted.Annotations), wanted.Spec
		live, err = client.Update(ctx, live, metav1.UpdateOptions{})
		return err
	})
	return live, err
}

func (p presence) createPod(ctx context.Context, wanted *corev1.Pod) (*corev1.Pod, error) {
	pod, err := admitPod(ctx, p.client.Core.CoreV1().Pods(wanted.Namespace), wanted)
	if err != nil || p.tunnel != nil {
		return pod, err
	}
	err = p.patchPod(ctx, pod, struct {
		Status corev1.PodStatus `json:"status"`
	}{runningStatus(pod)}, "status")
	// A namespace's administrator may not, and the Pod then stays pending.
	if apierrors.IsForbidden(err) && p.client.Guest != nil {
		return pod, nil
	}
	return pod, err
}

// admitPod falls back on a modest pod. Admission tells of one objection at a time, so either may meet a refusal that passes.
func admitPod(ctx context.Context, pods corev1client.PodInterface, wanted *corev1.Pod) (pod *corev1.Pod, err error) {
	create := func() (err error) {
		pod, err = pods.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	if err = patiently(ctx, admissionPatience, create); apierrors.IsForbidden(err) {
		wanted = modest(wanted)
		err = patiently(ctx, lastPatience, create)
	}
	return pod, err
}

func (p presence) patchPod(ctx context.Context, pod *corev1.Pod, fields any, subresource ...string) error {
	patch, err := json.Marshal(fields)
	if err == nil {
		_, err = p.client.Core.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
	}
	return err
}

// patiently tries again after the refusals that pass in a moment.
func patiently(ctx context.Context, limit time.Duration, create func() error) error {
	for began := time.Now(); ; {
		err := create()
		passing := err != nil && (strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "failed calling webhook"))
		if !passing || time.Since(began) > limit || proc.Sleep(ctx, missingRetry) != nil {
			return err
		}
	}
}

// withdraw deletes all three.
func (p presence) withdraw(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, presenceLimit)
	defer cancel()
	live, err := p.list(ctx)
	for _, resource := range []schema.GroupVersionResource{deployments, replicaSets, pods} {
		if err == nil {
			err = p.delete(ctx, resource, live[resource]...)
		}
	}
	return err
}

// delete takes off finalizers, which the manager is not there to do. A pod that is on no node then goes at once.
func (p presence) delete(ctx context.Context, resource schema.GroupVersionResource, objects ...metav1.PartialObjectMetadata) error {
	for _, object := range objects {
		client := p.client.Metadata.Resource(resource).Namespace(object.Namespace)
		var err error
		if len(object.Finalizers) > 0 {
			_, err = client.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if err == nil {
			err = client.Delete(ctx, object.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s/%s: %w", resource.Resource, object.Name, err)
		}
	}
	return nil
}
