package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// operatorPatience is how long an operator that is ready has to act on a Prometheus.
const operatorPatience = time.Minute

// AwaitPrometheus waits for the pods of a Prometheus, which its operator makes after the add-on is installed.
func (d *Deployer) AwaitPrometheus(ctx context.Context, server *unstructured.Unstructured) error {
	step := d.ui.Step("Waiting for Prometheus")
	defer step.Close()
	namespace, name := server.GetNamespace(), "prometheus-"+server.GetName()
	var set *appsv1.StatefulSet
	err := proc.Poll(ctx, operatorPatience, func() (_ bool, err error) {
		if set, err = d.client.Core.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return false, fmt.Errorf("its operator has not started it: %w", err)
		}
		return true, nil
	})
	if err == nil {
		set.TypeMeta = metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: manifest.KindStatefulSet}
		var object *unstructured.Unstructured
		if object, err = manifest.Encode(set); err == nil {
			err = d.client.AwaitWorkload(ctx, object)
		}
	}
	if errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		return failure.Hint(fmt.Errorf("the add-on's Prometheus: %w", err),
			"see `ctrldev kubectl describe prometheus %s -n %s`; the add-on's `values` change what its chart deploys", server.GetName(), namespace)
	}
	// Its configuration is a Secret, which the project's monitors have changed since it started. A failure only delays the first scrape.
	if pods, err := d.client.Core.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)}); err == nil {
		for _, pod := range pods.Items {
			if pod.Status.Phase == corev1.PodRunning {
				d.client.RefreshSecrets(ctx, &pod)
			}
		}
	}
	return nil
}
