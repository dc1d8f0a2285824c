package pod

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// deploy has Skaffold apply the manager's Deployment, unless the cluster has it as it is wanted.
func (r *Runner) deploy(ctx context.Context, client *kube.Client, plan *manifest.Plan, ref manifest.Ref, binary build.Binary, step *term.Step) (changed bool, err error) {
	host, err := r.cluster.Host(ctx)
	if err != nil {
		return false, err
	}
	pod, err := newPod(plan, r.opts, host.Address)
	if err != nil {
		return false, err
	}
	wanted, err := json.Marshal(pod.Deployment)
	if err != nil {
		return false, err
	}
	next := record{
		Manager: ref, Supervised: r.opts.supervised(), Image: r.images.manager,
		Digest: state.Digest(string(wanted), r.images.supervisor.ref, r.images.debugHelper.ref),
	}
	last, err := r.record()
	if err != nil {
		return false, err
	}
	deployments := client.Core.AppsV1().Deployments(ref.Namespace)
	live, err := deployments.Get(ctx, ref.Deployment, metav1.GetOptions{})
	if err == nil && last.Digest == next.Digest && last.UID == live.UID && last.Generation == live.Generation {
		return false, nil
	} else if err != nil && !apierrors.IsNotFound(err) {
		return false, err
	}

	step.Update("loading images")
	if err := r.loadImages(ctx, binary, step); err != nil {
		return false, err
	}
	if r.opts.Mode == manager.Debug {
		if err := r.skaffold(step).addDebugger(ctx, pod); err != nil {
			return false, err
		}
		repairDebugger(pod, r.images.debugHelper.ref)
	}
	if r.opts.supervised() {
		supervise(pod, r.images.supervisor.ref, r.opts.Options)
	}

	step.Update("waiting for the cluster's network")
	if err := r.cluster.AwaitServices(ctx); err != nil {
		return false, err
	}

	// A Deployment that would be refused must not cost the one that works.
	_, err = deployments.Create(ctx, pod.Deployment, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, failure.Hint(fmt.Errorf("the manager's Deployment is refused: %w", err), "correct it in the project's manifests")
	}

	step.Update("stopping the old pod")
	r.Close()
	if err := retire(ctx, client, last.Manager); err != nil {
		return true, err
	}
	// Recorded first, so that the next command finds the Deployment if this one is interrupted.
	if err := r.save(next); err != nil {
		return true, err
	}
	if err := r.skaffold(step).deploy(ctx, pod.Deployment); err != nil {
		return true, err
	}
	if live, err = deployments.Get(ctx, ref.Deployment, metav1.GetOptions{}); err != nil {
		return true, err
	}
	next.UID, next.Generation = live.UID, live.Generation
	if err := r.save(next); err != nil {
		return true, err
	}
	if last.Image != "" && last.Image != next.Image {
		r.removeImages(ctx, next.Image)
	}
	return true, nil
}

// retire deletes the manager's Deployment and, once no container of it runs, frees its Leases, so that
// the next manager leads at its first try. A new Deployment may also change what an old one cannot.
func retire(ctx context.Context, client *kube.Client, ref manifest.Ref) error {
	if ref.Deployment == "" {
		return nil
	}
	deployments := client.Core.AppsV1().Deployments(ref.Namespace)
	live, err := deployments.Get(ctx, ref.Deployment, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return client.ReleaseLeases(ctx, ref.Deployment)
	} else if err != nil {
		return err
	}
	if err := deployments.Delete(ctx, ref.Deployment, metav1.DeleteOptions{}); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := podsOf(ctx, client, live)
		return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp == nil || containerStatus(&pod, ref.Container).State.Running != nil
		}), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the manager's old pod to stop: %w", err)
	}
	return client.ReleaseLeases(ctx, ref.Deployment)
}

// Stop removes the manager from the cluster.
func (r *Runner) Stop(ctx context.Context) error {
	r.Close()
	last, err := r.record()
	if err != nil || last.Manager.Deployment == "" {
		return err
	}
	client, err := r.connect()
	if err != nil {
		return err
	}
	if err := retire(ctx, client, last.Manager); err != nil {
		return err
	}
	return os.Remove(r.path("deployed.json"))
}

// Remove deletes what the runner keeps outside the cluster: its images in the engine.
func (r *Runner) Remove(ctx context.Context) error {
	if _, err := os.Stat(r.path("")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return r.removeFromEngine(ctx, "")
}
