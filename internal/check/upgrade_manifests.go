package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

// immutableChange finds what ctrldev gets past by making the object anew, and users do not.
func immutableChange(before, after manifest.Set) error {
	selector, role := []string{"spec", "selector"}, []string{"roleRef"}
	immutable := map[string][]string{"Deployment": selector, "StatefulSet": selector, "DaemonSet": selector, "RoleBinding": role, "ClusterRoleBinding": role}
	for _, old := range before {
		path, now := immutable[old.GetKind()], after.Find(old.GetKind(), old.GetNamespace(), old.GetName())
		if path == nil || now == nil {
			continue
		}
		field := strings.Join(path, ".")
		changes := slices.DeleteFunc(trace.Diff(old.Object, now.Object), func(c trace.Change) bool {
			return !endstate.Within(c.Path, field) || c.Path == "roleRef.apiGroup"
		})
		if len(changes) > 0 {
			return &violation{
				summary:     fmt.Sprintf("%s of %s changes, so `kubectl apply` and `helm upgrade` are refused", field, endstate.RefOf(old)),
				differences: []endstate.Difference{{Object: endstate.RefOf(old), Problem: changed, Changes: changes}}, trace: []trace.Entry{},
			}
		}
	}
	return nil
}
