package project

import (
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// inventDeployment serves a controller that is only ever run by hand, with its author's rights.
func (r *renderer) inventDeployment() (invented container, err error) {
	name := dnsLabel(path.Base(r.Module))
	meta := metav1.ObjectMeta{Name: name, Namespace: name + "-system"}
	labels := map[string]string{"app.kubernetes.io/name": name}
	manager := corev1.Container{
		Name:    "manager",
		Image:   "controller:latest",
		Command: []string{"/manager"},
		Args:    r.Main.Args,
		Env: []corev1.EnvVar{{
			Name:      "POD_NAMESPACE",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
		}},
	}
	if r.Foreign != nil {
		manager.Command = nil
	}
	for _, typed := range []any{
		&corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace}},
		&corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: meta},
		&rbacv1.ClusterRoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
			ObjectMeta: metav1.ObjectMeta{Name: name + "-as-admin"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: meta.Namespace}},
		},
		&appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
			ObjectMeta: meta,
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec:       corev1.PodSpec{ServiceAccountName: name, Containers: []corev1.Container{manager}},
				},
			},
		},
	} {
		object, err := manifest.Encode(typed)
		if err != nil {
			return invented, err
		}
		if r.result.Objects.Find(object.GetKind(), object.GetNamespace(), object.GetName()) == nil {
			r.result.Objects = append(r.result.Objects, object)
		}
	}
	r.find(Finding{Subject: "container", Value: name + "/" + manager.Name, Evidence: "made up, with cluster-admin rights: the manifests have no Deployment", Setting: "overlay"})
	setting := "--overlay"
	if charts := r.charts(); len(charts) > 0 {
		setting = "--chart " + charts[0]
	}
	r.notef("the manifests have no Deployment, so the manager gets a plain one with cluster-admin rights; %s uses your own", setting)
	return containersOf(manifest.Set{r.result.Objects.Find(manifest.KindDeployment, meta.Namespace, name)})[0], nil
}
