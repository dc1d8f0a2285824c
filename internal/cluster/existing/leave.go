package existing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/term"
)

// finalizerPatience is how long the managers get to clean up after the samples.
const finalizerPatience = 15 * time.Second

// The stages of leaving, in their order.
const (
	interceptors = iota
	instances
	workloads
	configuration
	definitions
)

func stageOf(entry *guest.Entry) int {
	switch resource := entry.Resource; {
	case resource.Group == admissionv1.GroupName, resource.Resource == "apiservices":
		return interceptors
	case resource.GroupResource() == crdResource().GroupResource(), resource.GroupResource() == corev1.Resource("namespaces"):
		return definitions
	case !scheme.Scheme.IsGroupRegistered(resource.Group):
		return instances
	case resource.Group == appsv1.GroupName, resource.Group == batchv1.GroupName, resource.Resource == "pods":
		return workloads
	}
	return configuration
}

// departure is one attempt to leave. The ledger keeps whatever is not done, for the next.
type departure struct {
	client *kube.Client
	ui     *term.UI
}

// Delete does nothing. It is for Leave to remove what is the project's.
func (*Cluster) Delete(context.Context) error { return nil }

// Leave deletes what ctrldev made, and puts back what it changed. It calls stopManagers once they have seen their samples go.
func (c *Cluster) Leave(ctx context.Context, stopManagers func() error) error {
	visitor := guest.Of(c.project.Dir)
	if visitor == nil {
		return nil
	}
	entries, err := visitor.Entries()
	if err != nil {
		c.ui.Warnf("The objects of these pages stay as they are: %v", err)
	}
	if len(entries) == 0 {
		return nil
	}
	if err = c.Revisit(ctx); err == nil {
		d := departure{ui: c.ui}
		if d.client, err = c.connect(); err == nil {
			err = d.run(ctx, entries, stopManagers)
		}
	}
	return failure.Hint(err, "`ctrldev down` carries on from here; if the cluster is gone for good, add --forget")
}

// run goes on after a failure, since nothing matters more than that the installed copy comes back.
func (d departure) run(ctx context.Context, entries []*guest.Entry, stopManagers func() error) error {
	var mu sync.Mutex
	var failures []error
	// Each step is for the objects of a stage that ctrldev made, or for those that it changed.
	each := func(stage int, made bool, do func(context.Context, *guest.Entry, *unstructured.Unstructured) error) {
		_ = kube.Each(ctx, entries, func(ctx context.Context, entry *guest.Entry) error {
			// An earlier step may have written it.
			if entry = d.client.Guest.Entry(entry.Address); entry == nil || stageOf(entry) != stage || made != (entry.Original == nil) {
				return nil
			}
			for _, kind := range d.client.Guest.Terms().Kinds {
				if made && kind.GroupResource() == entry.Resource.GroupResource() {
					// Any other version needs the manager, which may be down.
					entry.Resource = kind.GroupVersionResource
				}
			}
			live, err := d.resource(entry.Address).Get(ctx, entry.Name, metav1.GetOptions{})
			switch {
			case err != nil || !entry.Concerns(live):
			case made && !d.client.Guest.Terms().Has(entry.Resource.GroupResource()) && installerOf(live) != "":
				d.ui.Warnf("Kept %s, which %s has applied since ctrldev made it. It may still hold ctrldev's changes: delete it, or install it anew.", entry.Address, installerOf(live))
				err = d.client.Guest.Strike(entry.Address)
			default:
				err = do(ctx, entry, live)
			}
			if kube.IgnoreNotFound(err) != nil {
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, fmt.Errorf("%s: %w", entry.Address, err))
			}
			return nil
		})
	}
	// No webhook may be in the way until the installed copy is back.
	each(interceptors, true, d.remove)
	each(interceptors, false, d.silence)
	each(instances, true, d.remove)
	stopErr := stopManagers()
	each(workloads, true, d.remove)
	each(configuration, true, d.remove)
	for _, stage := range []int{definitions, configuration, workloads, instances, interceptors} {
		each(stage, false, d.restore)
	}
	if stopErr != nil {
		d.ui.Warnf("%v", stopErr)
	}
	if len(failures) == 0 {
		each(definitions, true, d.removeIfEmpty)
	}
	const shown = 5
	return errors.Join(failures[:min(len(failures), shown)]...)
}

// installerOf names the tool, if any, that has made an object a part of a real installation. Controllers that only fill in a field do not.
func installerOf(live metav1.Object) string {
	installers := []string{"kubectl-client-side-apply", "helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller"}
	for _, entry := range live.GetManagedFields() {
		if slices.Contains(installers, entry.Manager) || entry.Manager == "kubectl" && entry.Operation == metav1.ManagedFieldsOperationApply {
			return entry.Manager
		}
	}
	return ""
}

func (d departure) resource(at guest.Address) dynamic.ResourceInterface {
	return d.client.Dynamic.Resource(at.Resource).Namespace(at.Namespace)
}

func (d departure) silence(ctx context.Context, entry *guest.Entry, live *unstructured.Unstructured) error {
	if !manifest.IsWebhookConfiguration(live) {
		return nil
	}
	return mergePatch(ctx, d.client, entry.Address, []byte(silence))
}

// remove waits for what an object owns too, whose finalizers may need the manager.
func (d departure) remove(ctx context.Context, entry *guest.Entry, live *unstructured.Unstructured) error {
	policy, stage := metav1.DeletePropagationBackground, stageOf(entry)
	if stage == instances || stage == workloads {
		policy = metav1.DeletePropagationForeground
	}
	resource := d.resource(entry.Address)
	err := resource.Delete(ctx, entry.Name, metav1.DeleteOptions{PropagationPolicy: &policy, Preconditions: &metav1.Preconditions{UID: new(live.GetUID())}})
	if err != nil || policy == metav1.DeletePropagationBackground {
		return err
	}
	var left []string
	err = proc.Poll(ctx, finalizerPatience, func() (bool, error) {
		now, err := resource.Get(ctx, entry.Name, metav1.GetOptions{})
		if left = nil; err == nil && now.GetUID() == live.GetUID() {
			left = now.GetFinalizers()
		}
		return len(left) == 0, err
	})
	if err != nil || len(left) == 0 {
		return err
	}
	// The garbage collector takes a while to hear of a new kind, and does its part all the same.
	if left = slices.DeleteFunc(left, func(name string) bool { return name == metav1.FinalizerDeleteDependents }); len(left) > 0 {
		d.ui.Warnf("the finalizers of %s did not finish and were removed, so what they clean up may be left: %s", entry.Address, strings.Join(left, ", "))
	}
	return mergePatch(ctx, d.client, entry.Address, []byte(`{"metadata":{"finalizers":null}}`))
}

// restore undoes ctrldev's changes, and keeps those that others have made since.
func (d departure) restore(ctx context.Context, entry *guest.Entry, live *unstructured.Unstructured) error {
	undone := entry.Undone(live)
	if !guest.Alike(undone, entry.Original) {
		d.ui.Notef("Someone has changed %s meanwhile; those changes stay.", entry.Address)
	}
	written, writtenErr := guest.Content(live).MarshalJSON()
	original, originalErr := guest.Content(undone).MarshalJSON()
	undo, err := jsonpatch.CreateMergePatch(written, original)
	if err = errors.Join(writtenErr, originalErr, err); err == nil {
		err = mergePatch(ctx, d.client, entry.Address, undo)
	}
	if err != nil {
		return err
	}
	// Or whoever applies the object next would be in conflict with ctrldev. A list of one empty entry stands for none.
	var owners metav1.PartialObjectMetadata
	if owners.ManagedFields = undone.GetManagedFields(); len(owners.ManagedFields) == 0 {
		owners.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	if undo, err = json.Marshal(owners); err == nil {
		err = mergePatch(ctx, d.client, entry.Address, undo)
	}
	if err != nil {
		return err
	}
	return d.client.Guest.Strike(entry.Address)
}
