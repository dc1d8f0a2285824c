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

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// equip gives the manager's container its debugger and its supervisor, and the nodes their images.
func (r *Runner) equip(ctx context.Context, pod *manifest.Workload, step *term.Step) error {
	step.Update("loading images")
	if err := r.loadImages(ctx); err != nil {
		return err
	}
	if r.opts.Mode == manager.Debug {
		if err := r.skaffold(step).addDebugger(ctx, pod); err != nil {
			return err
		}
		repairDebugger(pod, r.debugHelper.ref)
	}
	if r.opts.supervised() {
		supervise(pod, r.supervisor.ref, r.key, r.opts)
	}
	return nil
}

// deploy has Skaffold apply the manager's workload, unless the cluster has it as it is wanted.
func (r *Runner) deploy(ctx context.Context, client *kube.Client, w *manifest.Workload, step *term.Step) (changed bool, err error) {
	host, err := hostOf(ctx, r.cluster)
	if err != nil {
		return false, err
	}
	pod := w.Copy()
	if client.Guest != nil {
		addTap(pod, r.supervisor.ref, r.key, client.Guest.Terms().Confinement())
	}
	if r.opts.CoverDir != "" {
		addCover(pod, r.supervisor.ref, r.key)
	}
	if err := errors.Join(fitPod(pod, host.Address), fitCommand(pod, r.opts)); err != nil {
		return false, err
	}
	object, err := pod.Object()
	if err != nil {
		return false, err
	}
	wanted, err := json.Marshal(object)
	if err != nil {
		return false, err
	}
	next := r.recordOf(w)
	next.Digest = state.Digest(string(wanted), r.supervisor.ref, r.debugHelper.ref, string(r.key), fmt.Sprint(r.opts.Mode))
	last, err := r.record()
	if err != nil {
		return false, err
	}
	workloads := client.Workloads(next.Manager)
	live, err := workloads.Get(ctx, next.Manager.Workload, metav1.GetOptions{})
	if err == nil && last.Digest == next.Digest && last.UID == live.GetUID() && last.Generation == live.GetGeneration() {
		next.UID, next.Generation = last.UID, last.Generation
		return false, r.save(next)
	} else if err != nil && !apierrors.IsNotFound(err) {
		return false, err
	}

	if err := r.equip(ctx, pod, step); err != nil {
		return false, err
	}
	if object, err = pod.Object(); err != nil {
		return false, err
	}
	if own, ok := r.cluster.(OwnNodes); ok {
		step.Update("waiting for the cluster's network")
		if err := own.AwaitServices(ctx); err != nil {
			return false, err
		}
	}

	// A workload that would be refused must not cost the one that works.
	_, err = workloads.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, failure.Hint(fmt.Errorf("the manager's %s is refused: %w", object.GetKind(), err), "correct it in the project's manifests")
	}

	step.Update("stopping the old pod")
	r.Close()
	if err := retire(ctx, client, last); err != nil {
		return true, err
	}
	// Recorded first, so that the next command finds the workload if this one is interrupted.
	if err := r.save(next); err != nil {
		return true, err
	}
	if client.Guest == nil {
		err = r.skaffold(step).deploy(ctx, object)
	} else {
		// Skaffold's write would pass by the ledger.
		_, err = workloads.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: kube.FieldManager})
	}
	if err != nil {
		return true, err
	}
	if live, err = workloads.Get(ctx, next.Manager.Workload, metav1.GetOptions{}); err != nil {
		return true, err
	}
	next.UID, next.Generation = live.GetUID(), live.GetGeneration()
	return true, r.save(next)
}

// retire deletes the manager's workload and, once no container of it runs, frees its Leases, so that
// the next manager leads at its first try. A new workload may also change what an old one cannot.
func retire(ctx context.Context, client *kube.Client, last record) error {
	ref := last.Manager
	if ref.Workload == "" || last.Place > 0 {
		return nil
	}
	live, err := client.Workloads(ref).Get(ctx, ref.Workload, metav1.GetOptions{})
	if err == nil {
		err = client.Workloads(ref).Delete(ctx, ref.Workload, metav1.DeleteOptions{})
	}
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			pods, err := client.PodsOf(ctx, live)
			return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
				return pod.DeletionTimestamp == nil || containerStatus(&pod, ref.Container).State.Running != nil
			}), err
		})
	}
	if kube.IgnoreNotFound(err) != nil {
		return fmt.Errorf("stopping the manager's old pod: %w", err)
	}
	return kube.Each(ctx, append(last.Neighbours, last.Leader), client.ReleaseLeases)
}

// Stop removes the manager from the cluster.
func (r *Runner) Stop(ctx context.Context) error {
	r.Close()
	last, err := r.record()
	if err != nil {
		return err
	}
	if last.Manager.Workload != "" {
		client, err := r.connect()
		if err != nil {
			return err
		}
		if err := retire(ctx, client, last); err != nil {
			return err
		}
	}
	if r.opts.Name == "" {
		return os.RemoveAll(r.path("deployed.json"))
	}
	// The directory is what says that the project has this manager.
	return os.RemoveAll(r.path(""))
}
