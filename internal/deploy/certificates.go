package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/pki"
)

const (
	certManagerGroup = "cert-manager.io"
	// Kubebuilder v2 projects use the group's first name.
	oldCertManagerGroup = "certmanager.k8s.io"
	certificateCRD      = "certificates." + certManagerGroup
	caKey               = "ca.crt"
)

// certificateSpec is what ctrldev heeds of a cert-manager Certificate.
type certificateSpec struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		SecretName     string `json:"secretName"`
		SecretTemplate struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"secretTemplate"`
		CommonName string `json:"commonName"`
		Subject    struct {
			Organizations []string `json:"organizations"`
		} `json:"subject"`
		DNSNames    []string `json:"dnsNames"`
		IPAddresses []string `json:"ipAddresses"`
		IsCA        bool     `json:"isCA"`
		IssuerRef   struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"issuerRef"`
	} `json:"spec"`
}

// certificate is a Certificate and how far it is fulfilled.
type certificate struct {
	certificateSpec
	// issued is set once it is fulfilled. Its chain holds the intermediates, and root what clients must trust.
	issued      *pki.Pair
	chain, root []byte
	// issuing guards against issuers that sign each other.
	issuing bool
}

// standInForCertManager fulfils the Certificates among objects, unless the real cert-manager runs in the cluster.
func (r *run) standInForCertManager(ctx context.Context, objects manifest.Set) (manifest.Set, error) {
	if _, defined := r.kinds[schema.GroupVersionKind{Group: certManagerGroup, Version: "v1", Kind: "Certificate"}]; defined {
		// Its CRDs alone, or pods that are only simulated, issue nothing.
		pods, err := r.client.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=cert-manager"})
		if err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			if slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.ContainerID != "" }) {
				return objects, nil
			}
		}
	}
	return fulfil(objects, r.project.Path("certificates"))
}

// authority issues the Certificates of one overlay, and keeps them in dir so that they stay the same.
type authority struct {
	dir          string
	objects      manifest.Set
	certificates []*certificate
}

// fulfil returns objects with Secrets in place of Certificates and Issuers, and with CA bundles injected.
func fulfil(objects manifest.Set, dir string) (manifest.Set, error) {
	a := &authority{dir: dir, objects: objects}
	var rest manifest.Set
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if kind.Group != certManagerGroup && kind.Group != oldCertManagerGroup {
			rest = append(rest, object)
		} else if kind.Kind == "Certificate" {
			wanted, err := manifest.Decode[certificateSpec](object)
			if err != nil {
				return nil, err
			}
			if wanted.Spec.SecretName == "" {
				return nil, failure.Hint(fmt.Errorf("%s has no spec.secretName", manifest.Describe(object)), "correct it in the manifests")
			}
			a.certificates = append(a.certificates, &certificate{certificateSpec: *wanted})
		}
	}
	// An overlay whose substitutions no longer work has placeholders for the names that the API server checks.
	for _, object := range rest {
		if source := a.injectedInto(object); source != nil && !source.Spec.IsCA {
			source.Spec.DNSNames = append(source.Spec.DNSNames, manifest.ServiceHosts(object)...)
		}
	}
	var secrets manifest.Set
	for _, wanted := range a.certificates {
		if err := a.issue(wanted); err != nil {
			return nil, fmt.Errorf("issuing the Certificate %s: %w", wanted.Name, err)
		}
		secret, err := manifest.Encode(wanted.secret())
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	for i, object := range rest {
		if source := a.injectedInto(object); source != nil {
			rest[i] = object.DeepCopy()
			manifest.SetCABundle(rest[i], source.root)
		}
	}
	return append(rest, secrets...), nil
}

// injectedInto returns the Certificate whose CA object asks for, or nil.
func (a *authority) injectedInto(object *unstructured.Unstructured) *certificate {
	annotations := object.GetAnnotations()
	name := cmp.Or(annotations[certManagerGroup+"/inject-ca-from"], annotations[oldCertManagerGroup+"/inject-ca-from"])
	secret := annotations[certManagerGroup+"/inject-ca-from-secret"]
	for _, candidate := range a.certificates {
		if name == candidate.Namespace+"/"+candidate.Name || secret == candidate.Namespace+"/"+candidate.Spec.SecretName {
			return candidate
		}
	}
	// A placeholder such as $(CERTIFICATE_NAME) was never replaced, but only one Certificate can be meant.
	if name != "" && len(a.certificates) == 1 {
		return a.certificates[0]
	}
	return nil
}

func (a *authority) issue(wanted *certificate) error {
	if wanted.issued != nil {
		return nil
	} else if wanted.issuing {
		return errors.New("its issuers sign each other")
	}
	wanted.issuing = true
	signer, err := a.signerOf(wanted)
	if err != nil {
		return err
	}
	hosts := slices.Concat(wanted.Spec.DNSNames, wanted.Spec.IPAddresses)
	slices.Sort(hosts)
	leaf := !wanted.Spec.IsCA
	pair, err := signer.Ensure(filepath.Join(a.dir, url.PathEscape(wanted.Namespace+"_"+wanted.Name)), pki.Request{
		Name:   cmp.Or(wanted.Spec.CommonName, wanted.Name),
		Groups: wanted.Spec.Subject.Organizations,
		Hosts:  slices.Compact(hosts),
		Server: leaf, Client: leaf, CA: !leaf,
	})
	wanted.issued = &pair
	return err
}

// signerOf returns the CA that a CA Issuer names, or else the project's, and notes the way from it to a root.
func (a *authority) signerOf(wanted *certificate) (*pki.CA, error) {
	namespace := wanted.Namespace
	if wanted.Spec.IssuerRef.Kind == "ClusterIssuer" {
		namespace = ""
	}
	if issuer := a.objects.Find(cmp.Or(wanted.Spec.IssuerRef.Kind, "Issuer"), namespace, wanted.Spec.IssuerRef.Name); issuer != nil {
		secret, _, _ := unstructured.NestedString(issuer.Object, "spec", "ca", "secretName")
		for _, parent := range a.certificates {
			if parent.Spec.SecretName == secret && (namespace == "" || parent.Namespace == namespace) {
				if err := a.issue(parent); err != nil {
					return nil, err
				}
				wanted.chain, wanted.root = slices.Concat(parent.issued.Cert, parent.chain), parent.root
				return pki.ParseCA(*parent.issued)
			}
		}
	}
	ca, err := pki.EnsureCA(filepath.Join(a.dir, "ca"), "ctrldev webhooks")
	if err != nil {
		return nil, err
	}
	wanted.root = ca.Cert
	return ca, nil
}

func (c *certificate) secret() *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Name: c.Spec.SecretName,
			Labels: c.Spec.SecretTemplate.Labels, Annotations: c.Spec.SecretTemplate.Annotations,
		},
		Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{
			corev1.TLSCertKey:       slices.Concat(c.issued.Cert, c.chain),
			corev1.TLSPrivateKeyKey: c.issued.Key,
			caKey:                   c.root,
		},
	}
}
