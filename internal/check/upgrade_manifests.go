package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func (u *upgrade) compareCRDs(before, after manifest.Set) error {
	old, oldErr := crd.Among(before)
	now, nowErr := crd.Among(after)
	if err := errors.Join(oldErr, nowErr); err != nil {
		return err
	} else if len(old) == 0 {
		return inapplicable(u.upgradeFrom + " has no CRD among its manifests")
	}
	var breaking []crd.Change
	for _, change := range crd.Compare(old, now) {
		waived := slices.IndexFunc(u.waivers, func(w waiver) bool { return w.property == compatibleCRDs && strings.EqualFold(w.sample, change.Kind) })
		switch {
		case !change.Breaking:
			u.warnf("%s", change)
		case waived >= 0:
			u.warnf("%s (waived: %s)", change, u.waivers[waived].reason)
		default:
			breaking = append(breaking, change)
		}
	}
	if len(breaking) == 0 {
		return nil
	}
	return &violation{summary: andMore(breaking[0].String(), len(breaking)), crdChanges: breaking}
}

// andMore is for the first of count things.
func andMore(first string, count int) string {
	if count < 2 {
		return first
	}
	return fmt.Sprintf("%s (and %d more)", first, count-1)
}

// immutableFields returns those of a manifest that ctrldev changes by making the object anew, which users' tools do not.
func immutableFields(object *unstructured.Unstructured) []string {
	switch frozen, _, _ := unstructured.NestedBool(object.Object, "immutable"); object.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "DaemonSet.apps":
		return []string{"spec.selector"}
	case "StatefulSet.apps":
		return []string{"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"}
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return []string{"roleRef.kind", "roleRef.name"}
	case "Service":
		return []string{"spec.clusterIP"}
	case "Job.batch":
		// One that deletes itself, or that Helm makes anew, is gone by the next upgrade.
		if _, expires, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished"); expires || object.GetAnnotations()["helm.sh/hook"] != "" {
			return nil
		}
		return []string{"spec.template"}
	case "ConfigMap", "Secret":
		if frozen {
			return []string{"type", "immutable", "data", "binaryData", "stringData"}
		}
		return []string{"type"}
	default:
		return nil
	}
}

// changesNothing is true where the API server keeps the value that it has, or has given the same one.
func changesNothing(c trace.Change) bool {
	defaults := map[string]string{
		"type": "Opaque", "volumeMode": "Filesystem", "kind": "PersistentVolumeClaim", "apiVersion": "v1", "imagePullPolicy": "IfNotPresent", "protocol": "TCP",
	}
	usual, has := defaults[c.Path[strings.LastIndexByte(c.Path, '.')+1:]]
	return c.Path == "spec.clusterIP" && (c.New == nil || c.New == "") || has && (c.Old == nil && c.New == usual || c.New == nil && c.Old == usual)
}

func immutableChange(before, after manifest.Set) error {
	for _, old := range before {
		now := after.Find(old.GetKind(), old.GetNamespace(), old.GetName())
		if now == nil {
			continue
		}
		for _, field := range immutableFields(old) {
			changes := slices.DeleteFunc(trace.Diff(old.Object, now.Object), func(c trace.Change) bool { return !endstate.Within(c.Path, field) || changesNothing(c) })
			if len(changes) > 0 {
				return &violation{
					summary:     fmt.Sprintf("%s of %s changes, so `kubectl apply` and `helm upgrade` are refused", field, endstate.RefOf(old)),
					differences: []endstate.Difference{{Object: endstate.RefOf(old), Problem: changed, Changes: changes}}, trace: []trace.Entry{},
				}
			}
		}
	}
	return nil
}
