package olm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// installation collects what OLM creates for a bundle.
type installation struct {
	*Bundle
	at      Placement
	objects manifest.Set
	// err is the first failure to add an object.
	err error
}

// Install returns the objects that OLM makes of a bundle without Problems, and notes on what it would have provided besides.
// Where OLM puts a hash or a random part in a name, these keep one name, so that an edit changes an object in place.
func (b *Bundle) Install(at Placement) (_ manifest.Set, notes []string, _ error) {
	in := &installation{Bundle: b, at: at}
	for _, name := range append([]string{at.Namespace}, at.Targets...) {
		if name != metav1.NamespaceDefault && !strings.HasPrefix(name, "kube-") {
			in.add(&corev1.Namespace{TypeMeta: typeOf("v1", manifest.KindNamespace), ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
	}
	in.addManifests()
	for _, account := range accountsOf(b.CSV) {
		in.addAccount(account)
	}
	for _, deployment := range b.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		in.addDeployment(*deployment.DeepCopy())
	}
	in.addWebhooks()
	in.addAPIServices()

	var required []string
	for _, crd := range b.CSV.Spec.CustomResourceDefinitions.Required {
		required = append(required, crd.Name)
	}
	if len(required) > 0 {
		notes = append(notes, fmt.Sprintf("OLM would first install the operators that own %s; here, list what yours needs under `manifests` or `addons`", manifest.Summarize(required)))
	}
	return in.objects, notes, in.err
}

func typeOf(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

// add takes a pointer to an API type. It replaces an object of the same name.
func (in *installation) add(typed any) {
	object, err := manifest.Encode(typed)
	if err != nil {
		in.fail(err)
		return
	}
	in.addObject(object)
}

func (in *installation) addObject(object *unstructured.Unstructured) {
	in.remove(object.GetKind(), object.GetNamespace(), object.GetName())
	in.objects = append(in.objects, object)
}

func (in *installation) remove(kind, namespace, name string) {
	old := in.objects.Find(kind, namespace, name)
	in.objects = slices.DeleteFunc(in.objects, func(object *unstructured.Unstructured) bool { return object == old })
}

func (in *installation) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

// owned is the metadata of something that OLM makes for the CSV. Operators look for these labels.
func (in *installation) owned(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{
		"olm.owner": in.CSV.Name, "olm.owner.kind": KindCSV, "olm.owner.namespace": in.at.Namespace,
	}}
}

func (in *installation) addManifests() {
	for _, m := range in.Manifests {
		if m.GetKind() == KindCSV {
			continue
		}
		object := m.DeepCopy()
		if object.SetNamespace(""); namespaced[object.GetKind()] {
			object.SetNamespace(in.at.Namespace)
		}
		// The Certificate that it names cannot be in a bundle.
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", injectCA)
		in.addObject(object)
	}
}

func (in *installation) addAccount(account string) {
	if account != defaultAccount && !in.has("ServiceAccount", account) {
		in.add(&corev1.ServiceAccount{TypeMeta: typeOf("v1", "ServiceAccount"), ObjectMeta: metav1.ObjectMeta{Namespace: in.at.Namespace, Name: account}})
	}
	install, name := in.CSV.Spec.InstallStrategy.StrategySpec, "olm-"+account
	local, global := rulesOf(install.Permissions, account), rulesOf(install.ClusterPermissions, account)
	for _, namespace := range append([]string{in.at.Namespace}, in.at.Targets...) {
		in.grant(namespace, name, account, local)
	}
	name = "olm-" + in.Package() + "-" + account
	in.grant("", name, account, global)
	// For all namespaces OLM widens the namespaced permissions to the cluster, with a view of its namespaces, unless they are that wide already.
	if covered, _ := rbacvalidation.Covers(global, local); len(in.at.Targets) == 0 && !covered {
		in.grant("", name+"-widened", account, append(local,
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "list", "watch"}}))
	}
}

func rulesOf(permissions []v1alpha1.StrategyDeploymentPermissions, account string) (rules []rbacv1.PolicyRule) {
	for _, permission := range permissions {
		if permission.ServiceAccountName == account {
			rules = append(rules, permission.Rules...)
		}
	}
	return rules
}

// grant gives an account rules in a namespace, or with none in the cluster.
func (in *installation) grant(namespace, name, account string, rules []rbacv1.PolicyRule) {
	if len(rules) == 0 {
		return
	}
	kind := scoped("Role", namespace)
	in.add(&rbacv1.Role{TypeMeta: typeOf(rbacv1.SchemeGroupVersion.String(), kind), ObjectMeta: in.owned(namespace, name), Rules: rules})
	in.bind(namespace, name, account, kind, name)
}

func (in *installation) bind(namespace, name, account, roleKind, role string) {
	in.add(&rbacv1.RoleBinding{
		TypeMeta: typeOf(rbacv1.SchemeGroupVersion.String(), scoped("RoleBinding", namespace)), ObjectMeta: in.owned(namespace, name),
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind, Name: role},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: in.at.Namespace, Name: account}},
	})
}

// scoped returns the kind of the same shape for the whole cluster if there is no namespace.
func scoped(kind, namespace string) string {
	if namespace == "" {
		return "Cluster" + kind
	}
	return kind
}

func (in *installation) addDeployment(described v1alpha1.StrategyDeploymentSpec) {
	deployment := &appsv1.Deployment{
		TypeMeta: typeOf("apps/v1", manifest.KindDeployment), ObjectMeta: in.owned(in.at.Namespace, described.Name), Spec: described.Spec,
	}
	deployment.Labels = labels.Merge(described.Label, deployment.Labels)
	pod := &deployment.Spec.Template
	pod.Annotations = labels.Merge(pod.Annotations, in.CSV.Annotations)
	maps.Copy(pod.Annotations, map[string]string{
		"olm.operatorGroup": in.Package(), "olm.operatorNamespace": in.at.Namespace, manifest.TargetsAnnotation: strings.Join(in.at.Targets, ","),
	})
	condition := corev1.EnvVar{Name: "OPERATOR_CONDITION_NAME", Value: in.CSV.Name}
	for i, container := range pod.Spec.Containers {
		pod.Spec.Containers[i].Env = append(slices.DeleteFunc(container.Env, func(own corev1.EnvVar) bool { return own.Name == condition.Name }), condition)
	}
	if ports := in.servedPorts(described.Name); len(ports) > 0 {
		in.serve(deployment, ports)
	}
	// The kubelet passes over a volume that nothing mounts, such as the one for cert-manager whose place OLM's has taken.
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Secret != nil && len(mountsOf(&pod.Spec, volume.Name)) == 0
	})
	in.add(deployment)
}

func mountsOf(pod *corev1.PodSpec, volume string) (mounts []*corev1.VolumeMount) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for i, mount := range container.VolumeMounts {
			if mount.Name == volume {
				mounts = append(mounts, &container.VolumeMounts[i])
			}
		}
	}
	return mounts
}
