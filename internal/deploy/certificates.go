package deploy

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/cluster/standin"
	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

const (
	certManagerGroup = issuing.Group
	// Kubebuilder v2 projects use the group's first name.
	oldCertManagerGroup = "certmanager.k8s.io"
	certificateCRD      = "certificates." + certManagerGroup
)

func certManagerKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: certManagerGroup, Version: "v1", Kind: kind}
}

func ofCertManager(object *unstructured.Unstructured) bool {
	group := object.GroupVersionKind().Group
	return group == certManagerGroup || group == oldCertManagerGroup
}

// StartKeys begins to make the keys that the Certificates among objects will need in a new cluster.
func StartKeys(objects manifest.Set) issuing.Spares {
	spares := issuing.Spares{}
	for _, object := range objects {
		if !ofCertManager(object) || object.GetKind() != issuing.KindCertificate {
			continue
		}
		// One that is malformed is reported when it is issued.
		if wanted, err := manifest.Decode[issuing.Certificate](object); err == nil {
			spares.Add(wanted.Spec.PrivateKey)
		}
	}
	return spares
}

// standInForCertManager fulfils the Certificates among objects, unless the real cert-manager runs in the cluster.
// The cluster's stand-in looks after them from then on. Issuing them here spares the manager a wait, and needs no CRDs.
func (r *run) standInForCertManager(ctx context.Context, objects manifest.Set) (manifest.Set, error) {
	if !slices.ContainsFunc(objects, ofCertManager) {
		return objects, nil
	}
	pods := &corev1.PodList{}
	_, defined := r.kinds[certManagerKind(issuing.KindCertificate)]
	// Someone with one namespace cannot see its pods.
	if defined && r.client.Guest.Terms().Confined {
		return objects, nil
	} else if defined {
		var err error
		if pods, err = r.client.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: standin.CertManagerPods}); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return standin.RunsForReal(&pod) }) {
		r.handOverSecrets(objects)
		return objects, nil
	}
	a := &authority{
		stateDir: r.project.Dir, spares: r.SpareKeys,
		// The webhook of a cert-manager whose pods are simulated refuses all its kinds.
		accepts: func(kind schema.GroupVersionKind) bool {
			_, served := r.kinds[kind]
			return served && len(pods.Items) == 0
		},
		live: func(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
			resource, served := r.kinds[kind]
			if !served || name == "" {
				return nil, nil
			}
			if !resource.Namespaced {
				namespace = ""
			}
			live, err := r.client.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
			return live, kube.IgnoreNotFound(err)
		},
		warn: func(format string, args ...any) { r.once.Say(r.ui.Warnf, fmt.Sprintf(format, args...)) },
	}
	return a.fulfil(ctx, objects)
}

// handOverSecrets forgets the Secrets that are now cert-manager's, so that they are not pruned from under their pods.
func (r *run) handOverSecrets(objects manifest.Set) {
	for _, object := range objects {
		if name, _, _ := unstructured.NestedString(object.Object, "spec", "secretName"); ofCertManager(object) && name != "" {
			delete(r.inventory.Overlay, address{Resource: "secrets", Namespace: object.GetNamespace(), Name: name}.key())
		}
	}
}
