package olm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Placement is what an OperatorGroup says.
type Placement struct {
	Mode v1alpha1.InstallModeType
	// Namespace is the operator's, and Targets those that it serves. With none it serves all.
	Namespace string
	Targets   []string
}

// installModes are in the order of preference.
var installModes = []v1alpha1.InstallModeType{
	v1alpha1.InstallModeTypeAllNamespaces, v1alpha1.InstallModeTypeOwnNamespace,
	v1alpha1.InstallModeTypeSingleNamespace, v1alpha1.InstallModeTypeMultiNamespace,
}

// Place follows a setting of the form MODE[=NAMESPACE,...]. If that is empty, the mode is the first that the bundle supports.
func (b *Bundle) Place(setting string) (Placement, error) {
	var supported []string
	for _, mode := range installModes {
		if slices.Contains(b.CSV.Spec.InstallModes, v1alpha1.InstallMode{Type: mode, Supported: true}) {
			supported = append(supported, string(mode))
		}
	}
	name, list, _ := strings.Cut(setting, "=")
	i := slices.IndexFunc(supported, func(mode string) bool { return setting == "" || strings.EqualFold(mode, name) })
	if i < 0 {
		return Placement{}, failure.Hint(failure.Usage("the bundle does not support the install mode %q", name), "give --install-mode one of %s", strings.Join(supported, ", "))
	}
	at := Placement{
		Mode:      v1alpha1.InstallModeType(supported[i]),
		Namespace: cmp.Or(b.CSV.Annotations["operatorframework.io/suggested-namespace"], strings.ReplaceAll(b.Package(), ".", "-")+"-system"),
		Targets:   slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")))),
	}
	for _, namespace := range append([]string{at.Namespace}, at.Targets...) {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return at, failure.Hint(failure.Usage("%q is not the name of a namespace", namespace), "correct --install-mode, or the bundle's suggested-namespace")
		}
	}
	// OLM takes the operator's own namespace among the targets for a use of that mode.
	if slices.Contains(at.Targets, at.Namespace) && !slices.Contains(supported, string(v1alpha1.InstallModeTypeOwnNamespace)) {
		return at, failure.Hint(failure.Usage("the bundle does not support its own namespace, %s, as a target", at.Namespace), "name another in --install-mode")
	}
	switch count := len(at.Targets); {
	case at.Mode == v1alpha1.InstallModeTypeOwnNamespace && count == 0:
		at.Targets = []string{at.Namespace}
	case at.Mode == v1alpha1.InstallModeTypeSingleNamespace && count == 0:
		at.Targets = []string{metav1.NamespaceDefault}
	case at.Mode == v1alpha1.InstallModeTypeAllNamespaces && count == 0:
	case at.Mode == v1alpha1.InstallModeTypeSingleNamespace && count == 1:
	case at.Mode == v1alpha1.InstallModeTypeMultiNamespace && count > 1:
	default:
		return at, failure.Hint(failure.Usage("the install mode %s does not take %d namespaces", at.Mode, count),
			"give --install-mode AllNamespaces, OwnNamespace, SingleNamespace=A or MultiNamespace=A,B")
	}
	return at, nil
}

func (p Placement) String() string {
	return string(p.Mode) + ": the operator is in " + p.Namespace + " and serves " + cmp.Or(strings.Join(p.Targets, ", "), "every namespace")
}
