package standin

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// allowInjection is how a Secret consents to inject-ca-from-secret.
const allowInjection = issuing.Group + "/allow-direct-injection"

// inject keeps the CA bundles of webhook configurations, CRDs and APIServices in step with the sources that they name.
func (m *certManager) inject(ctx context.Context) error {
	var failures []error
	injected := map[types.UID]string{}
	for resource, informer := range m.injectables {
		for _, object := range all[metav1.PartialObjectMetadata](informer) {
			ca := m.wantedCA(object.Annotations)
			if len(ca) == 0 {
				continue
			}
			digest := state.Digest(object.ResourceVersion, string(ca))
			if m.injected[object.UID] != digest {
				if err := kube.IgnoreNotFound(m.injectInto(ctx, resource, object.Name, ca)); err != nil {
					failures = append(failures, err)
					continue
				}
			}
			injected[object.UID] = digest
		}
	}
	m.injected = injected
	return errors.Join(failures...)
}

func (m *certManager) wantedCA(annotations map[string]string) []byte {
	if namespace, name, ok := strings.Cut(annotations[issuing.InjectFromCertificate], "/"); ok {
		certificate := lookUp[issuing.Certificate](m, issuing.KindCertificate, namespace, name)
		for _, secret := range all[corev1.Secret](m.secrets) {
			if secret.Namespace != namespace || secret.Annotations[issuing.NameAnnotation] != name {
				continue
			}
			if certificate != nil && certificate.Spec.SecretName == secret.Name || certificate == nil && issuing.StandingOf(secret) != nil {
				return secret.Data[issuing.CAKey]
			}
		}
	}
	if namespace, name, ok := strings.Cut(annotations[issuing.InjectFromSecret], "/"); ok {
		if secret := find[corev1.Secret](m.secrets, namespace, name); secret != nil && (secret.Annotations[allowInjection] == "true" || issuing.StandingOf(secret) != nil) {
			return secret.Data[issuing.CAKey]
		}
	}
	if annotations[issuing.InjectFromAPIServer] == "true" {
		return m.client.Config.CAData
	}
	return nil
}

func (m *certManager) injectInto(ctx context.Context, resource schema.GroupVersionResource, name string, ca []byte) error {
	object, err := m.client.Dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, had := range manifest.CABundles(object) {
		if bundle := issuing.Bundle(had, ca, time.Now()); !bytes.Equal(bundle, had) {
			manifest.SetCABundle(object, bundle)
			_, err := m.client.Dynamic.Resource(resource).Update(ctx, object, metav1.UpdateOptions{})
			return err
		}
	}
	return nil
}
