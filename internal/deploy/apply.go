package deploy

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// webhookPatience covers a manager that is restarting.
	webhookPatience = 5 * time.Second
	// applyPatience covers a first try that waits out the webhooks of a paused manager.
	applyPatience = 2 * time.Minute
	// cachePatience covers the API server's own delay in heeding a changed CRD or webhook configuration.
	cachePatience = time.Second
	// deletionPatience covers a Namespace, which takes several seconds to go.
	deletionPatience = 30 * time.Second
)

var errBeingDeleted = errors.New("it is being deleted, and its finalizers or contents hold it back")

// applyPatiently tries again after failures that time, or lifting the project's own webhook, can cure.
func (r *run) applyPatiently(ctx context.Context, it *item, how policy) (applied *unstructured.Unstructured, err error) {
	if it.live != nil && it.live.DeletionTimestamp != nil {
		patience := deletionPatience
		if how.samples {
			patience = cachePatience
		}
		if err := r.client.awaitGone(ctx, it.address, patience); err != nil {
			return nil, err
		}
		it.live = nil
	}
	lift := how.managerMayBeDown
	err = proc.Poll(ctx, applyPatience, func() (bool, error) {
		applied, err = r.apply(ctx, it, how.owner)
		webhook := unreachableWebhook(err)
		switch {
		case err == nil, how.managerMayBeDown && conversionFailed(err):
			return true, err
		case strings.HasSuffix(it.Kind, "RoleBinding") && apierrors.IsNotFound(err):
			// Someone who may not bind any role must wait for this one, which is being applied too.
			return time.Since(r.firstUnanswered()) > webhookPatience, err
		case webhook != "" && lift:
			lift = false
			return false, errors.Join(err, r.liftWebhook(ctx, webhook))
		case webhook != "", conversionFailed(err):
			return time.Since(r.firstUnanswered()) > webhookPatience, err
		default:
			return stageOf(it.object) != instances || time.Since(r.kindsChanged) > cachePatience, err
		}
	})
	return applied, err
}

// apply uses server-side apply, which also spares a new kind the API server's two-second sleep on a create.
func (r *run) apply(ctx context.Context, it *item, owner string) (*unstructured.Unstructured, error) {
	resource := r.client.Dynamic.Resource(it.resource()).Namespace(it.Namespace)
	send := func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return resource.Apply(ctx, it.Name, object, metav1.ApplyOptions{FieldManager: owner, Force: true})
	}
	object := withoutFilledPlaceholders(it, owner)
	applied, err := send(object)
	switch {
	case it.Kind == manifest.KindCRD && tooLarge(err):
		object = object.DeepCopy()
		manifest.DropDescriptions(object)
		r.once.Say(r.ui.Notef, fmt.Sprintf("Left the descriptions out of the CRD %s, which is too large for the cluster with them.", it.Name))
		return send(object)
	case it.Kind == manifest.KindCRD && mentions(err, "spec.conversion") && !manifest.HasConversionWebhook(object):
		// The webhook has left the overlay, but not the caBundle that the manager injected.
		if _, err := r.client.stopConversion(ctx, it.Name); err != nil {
			return nil, err
		}
		return send(object)
	case apierrors.IsInvalid(err) && it.live != nil && replaceable(it.address) && validAsNew(ctx, resource, it.object):
		r.ui.Debugf("Replacing %s: %v", it, err)
		if err := r.client.delete(ctx, it.address); err != nil {
			return nil, err
		}
		if err := r.client.awaitGone(ctx, it.address, deletionPatience); err != nil {
			return nil, err
		}
		return send(it.object)
	}
	return applied, err
}

// replaceable reports whether an object can be deleted and made again without losing anyone's data.
func replaceable(at address) bool {
	return slices.Contains(map[string][]string{
		"":                             {"Service", "Secret", "ConfigMap", "Pod"},
		"apps":                         {"Deployment", "DaemonSet"},
		"batch":                        {"Job"},
		"rbac.authorization.k8s.io":    {"RoleBinding", "ClusterRoleBinding"},
		"admissionregistration.k8s.io": {manifest.KindMutatingWebhook, manifest.KindValidatingWebhook},
	}[at.Group], at.Kind)
}

// validAsNew tells a change to an immutable field from a mistake: a create is validated before its name is found taken.
func validAsNew(ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured) bool {
	_, err := resource.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return apierrors.IsAlreadyExists(err)
}

// withoutFilledPlaceholders leaves to a manager that issues its own certificate the keys that it has written to its Secret.
func withoutFilledPlaceholders(it *item, owner string) *unstructured.Unstructured {
	if it.Kind != "Secret" || it.Group != "" || it.live == nil {
		return it.object
	}
	secret := it.object.DeepCopy()
	for _, field := range []string{"data", "stringData"} {
		values, _ := secret.Object[field].(map[string]any)
		maps.DeleteFunc(values, func(key string, value any) bool {
			return isPlaceholder(key, value, field == "data") && writtenByOthers(it.live, key, owner)
		})
	}
	return secret
}

func isPlaceholder(key string, value any, encoded bool) bool {
	text, _ := value.(string)
	if encoded {
		decoded, _ := base64.StdEncoding.DecodeString(text)
		text = string(decoded)
	}
	holdsPEM := slices.Contains([]string{".crt", ".key", ".pem"}, path.Ext(key))
	return strings.TrimSpace(text) == "" || holdsPEM && !strings.Contains(text, "-----BEGIN")
}

func writtenByOthers(live *metav1.PartialObjectMetadata, key, owner string) bool {
	return slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != owner && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:`+key+`"`)
	})
}

func (c client) delete(ctx context.Context, at address) error {
	return kube.IgnoreNotFound(c.Metadata.Resource(at.resource()).Namespace(at.Namespace).Delete(ctx, at.Name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (c client) awaitGone(ctx context.Context, at address, patience time.Duration) error {
	return proc.Poll(ctx, patience, func() (bool, error) {
		live, err := c.lookUp(ctx, at)
		if err != nil || live == nil {
			return true, err
		}
		return false, errBeingDeleted
	})
}
