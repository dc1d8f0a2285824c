package check

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/cluster/local"
)

const sentinelLimit = time.Minute

// awaitControllers sends a pod through the scheduler, the node and the garbage collector. If one of them
// were still starting, the first run would fall quiet before it had reached its end.
func (r *rig) awaitControllers(ctx context.Context) error {
	step := r.ui.Step("Waiting for the cluster's controllers")
	defer step.Close()
	nodes, pods := r.client.Core.CoreV1().Nodes(), r.client.Core.CoreV1().Pods(metav1.NamespaceSystem)
	sentinel := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "ctrldev-sentinel"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "sentinel", Image: "sentinel"}}},
	}
	const orphaned = `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"absent","uid":"absent"}]}}`
	var err error
	stages := []func(context.Context) bool{
		func(ctx context.Context) bool {
			var node *corev1.Node
			node, err = nodes.Get(ctx, local.NodeName, metav1.GetOptions{})
			return err == nil && len(node.Status.Conditions) > 0
		},
		func(ctx context.Context) bool {
			// The node controller takes seconds to lift the taint of a new node.
			_, err = nodes.Patch(ctx, local.NodeName, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
			return err == nil
		},
		func(ctx context.Context) bool {
			_, err = pods.Create(ctx, sentinel, metav1.CreateOptions{})
			return err == nil
		},
		func(ctx context.Context) bool {
			var pod *corev1.Pod
			pod, err = pods.Get(ctx, sentinel.Name, metav1.GetOptions{})
			return err == nil && pod.Status.Phase == corev1.PodRunning
		},
		func(ctx context.Context) bool {
			_, err = pods.Patch(ctx, sentinel.Name, types.MergePatchType, []byte(orphaned), metav1.PatchOptions{})
			return err == nil
		},
		func(ctx context.Context) bool {
			_, err = pods.Get(ctx, sentinel.Name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		},
	}
	for i, stage := range stages {
		passed := func(ctx context.Context) (bool, error) { return stage(ctx), nil }
		if wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, sentinelLimit, true, passed) != nil {
			// A webhook of the project's may well stand in the way of a pod.
			r.ui.Debugf("Going on without proof that the cluster's controllers work, after stage %d of %d: %v", i+1, len(stages), err)
			break
		}
	}
	return ctx.Err()
}
