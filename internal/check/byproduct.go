package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// certificateGroup is that of cert-manager, for which ctrldev stands in.
const certificateGroup = "cert-manager.io"

func isClaim(object trace.Ref) bool {
	return object.Group == "" && object.Kind == "PersistentVolumeClaim"
}

// byproducts are what the cluster has made for the family and gives no owner: the claims of its StatefulSets, and
// the Secrets of its Certificates. They outlive it, and the next case would start with the data of the last.
func (w *world) byproducts() []known {
	w.mu.Lock()
	var makers []known
	for _, k := range w.objects {
		if kind := k.GetKind(); (kind == "StatefulSet" || kind == "Certificate") && w.related(k.GetUID(), 0) {
			makers = append(makers, k)
		}
	}
	w.mu.Unlock()
	return w.where(func(k known) bool {
		return w.mayBeByproduct(k) && !w.related(k.GetUID(), 0) && slices.ContainsFunc(makers, func(maker known) bool { return maker.yields(k.ref()) })
	})
}

func (w *world) mayBeByproduct(k known) bool {
	return !w.old[k.GetUID()] && (isClaim(k.ref()) || isSecret(k.ref()))
}

// yields reports whether the cluster makes an object of that name for k.
func (k known) yields(object trace.Ref) bool {
	switch {
	case object.Namespace != k.GetNamespace():
		return false
	case isSecret(object) && k.resource.Group == certificateGroup:
		name, _, _ := unstructured.NestedString(k.Object, "spec", "secretName")
		return name == object.Name
	case isClaim(object) && k.resource.Group == appsv1.GroupName:
		set, err := manifest.Decode[appsv1.StatefulSet](k.Unstructured)
		if err != nil {
			return false
		}
		for _, template := range set.Spec.VolumeClaimTemplates {
			ordinal, found := strings.CutPrefix(object.Name, template.Name+"-"+set.Name+"-")
			if _, err := strconv.ParseUint(ordinal, 10, 32); found && err == nil {
				return true
			}
		}
	}
	return false
}

// expectCleanUp is expectGone that also warns of claims, which some operators keep on purpose.
func (t *trial) expectCleanUp(ctx context.Context) error {
	if err := t.expectGone(ctx, t.hold()); err != nil {
		return err
	}
	for _, k := range t.world.byproducts() {
		if isClaim(k.ref()) && k.GetDeletionTimestamp() == nil {
			t.warnings = append(t.warnings, fmt.Sprintf("%s, a StatefulSet's claim, is left behind", k.ref()))
		}
	}
	return nil
}

// sweep deletes the byproducts of a family that has gone, and reports one that is still there.
func (t *trial) sweep(ctx context.Context) *violation {
	left := t.world.byproducts()
	for _, k := range left {
		if k.GetDeletionTimestamp() == nil {
			_ = t.remove(ctx, k) // it is tried again for as long as it stays
		}
	}
	if len(left) > 0 {
		return &violation{summary: fmt.Sprintf("%s cannot be deleted", left[0].ref())}
	}
	return nil
}
