package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// clockLag is how far the clock of an engine's virtual machine may be behind after its host has slept.
const clockLag = 7 * 24 * time.Hour

// authority issues the Certificates of one set of manifests. A certificate that the cluster has already stays, if it will do.
type authority struct {
	stateDir string
	spares   issuing.Spares
	// accepts reports whether objects of a kind can be applied.
	accepts func(schema.GroupVersionKind) bool
	// live returns the cluster's object, or nil.
	live func(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error)
	warn func(format string, args ...any)

	objects      manifest.Set
	certificates []*certificate
}

// certificate is a Certificate and how far it is fulfilled.
type certificate struct {
	*issuing.Certificate
	object *unstructured.Unstructured
	secret *corev1.Secret
	// begun guards against issuers that sign each other.
	begun bool
}

// fulfil returns objects with a Secret for each Certificate, with CA bundles injected, and without those of
// cert-manager's objects that the cluster does not accept.
func (a *authority) fulfil(ctx context.Context, objects manifest.Set) (manifest.Set, error) {
	a.objects = objects
	var rest manifest.Set
	for _, object := range objects {
		if ofCertManager(object) && object.GetKind() == issuing.KindCertificate {
			object = object.DeepCopy()
			wanted, err := manifest.Decode[issuing.Certificate](object)
			if err != nil {
				return nil, err
			}
			a.certificates = append(a.certificates, &certificate{Certificate: wanted, object: object})
		}
		if !ofCertManager(object) || a.accepts(object.GroupVersionKind()) {
			rest = append(rest, object)
		}
	}
	for _, object := range rest {
		if source := a.injectedInto(object); source != nil && !source.Spec.IsCA {
			source.addHosts(manifest.ServiceHosts(object))
		}
	}
	for _, wanted := range a.certificates {
		if err := a.issue(ctx, wanted); err != nil {
			return nil, fmt.Errorf("issuing the Certificate %s: %w", wanted.Name, err)
		}
		secret, err := manifest.Encode(wanted.secret)
		if err != nil {
			return nil, err
		}
		rest = append(rest, secret)
	}
	for i, object := range rest {
		if source := a.injectedInto(object); source != nil {
			rest[i] = object.DeepCopy()
			if err := a.inject(rest[i], source); err != nil {
				return nil, err
			}
		}
	}
	return rest, nil
}

// addHosts mends manifests whose substitutions no longer work, and have placeholders for the names that the API server checks.
func (c *certificate) addHosts(hosts []string) {
	for _, host := range hosts {
		if !slices.Contains(c.Spec.DNSNames, host) {
			c.Spec.DNSNames = append(c.Spec.DNSNames, host)
			// The spec is a mapping, since it has been decoded.
			_ = unstructured.SetNestedStringSlice(c.object.Object, c.Spec.DNSNames, "spec", "dnsNames")
		}
	}
}

// injectedInto returns the Certificate whose CA object asks for, or nil.
func (a *authority) injectedInto(object *unstructured.Unstructured) *certificate {
	annotations := object.GetAnnotations()
	name := cmp.Or(annotations[issuing.InjectFromCertificate], annotations[oldCertManagerGroup+"/inject-ca-from"])
	for _, candidate := range a.certificates {
		if name == candidate.Namespace+"/"+candidate.Name || annotations[issuing.InjectFromSecret] == candidate.Namespace+"/"+candidate.Spec.SecretName {
			return candidate
		}
	}
	// A placeholder such as $(CERTIFICATE_NAME) was never replaced, but only one Certificate can be meant.
	if name != "" && len(a.certificates) == 1 {
		return a.certificates[0]
	}
	return nil
}

func (a *authority) inject(object *unstructured.Unstructured, source *certificate) error {
	live, err := a.live(object.GroupVersionKind(), "", object.GetName())
	if err != nil {
		return err
	}
	var had []byte
	if live != nil {
		if bundles := manifest.CABundles(live); len(bundles) > 0 {
			had = bundles[0]
		}
	}
	manifest.SetCABundle(object, issuing.Bundle(had, source.secret.Data[issuing.CAKey], time.Now()))
	// The stand-in cannot follow a renewal from a placeholder. Any other name may be of a Certificate that is yet to come.
	annotations := object.GetAnnotations()
	_, name, _ := strings.Cut(annotations[issuing.InjectFromCertificate], "/")
	if annotations[issuing.InjectFromSecret] == "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		annotations[issuing.InjectFromCertificate] = source.Namespace + "/" + source.Name
		object.SetAnnotations(annotations)
	}
	return nil
}

func (a *authority) issue(ctx context.Context, wanted *certificate) error {
	if wanted.secret != nil {
		return nil
	} else if wanted.begun {
		return errors.New("its issuers sign each other")
	}
	wanted.begun = true
	order, err := issuing.NewOrder(wanted.Certificate, time.Now())
	if first := a.writerOf(wanted.Namespace, wanted.Spec.SecretName); err == nil && first.Name != wanted.Name {
		err = fmt.Errorf("the Certificate %s has the same spec.secretName", first.Name)
	}
	if err != nil {
		return failure.Hint(err, "correct it in the manifests")
	}
	order.Spares = a.spares
	if wanted.Spec.Duration == nil {
		order.Backdate = clockLag
	}
	if fields := wanted.Spec.Unheeded(); len(fields) > 0 {
		a.warn("The Certificate %s is issued without its %s. For those, use --cluster kind --addon cert-manager.", wanted.Name, strings.Join(fields, " and "))
	}
	source, signer, err := a.signerOf(ctx, wanted)
	if err != nil {
		return err
	}
	had, err := a.liveSecret(wanted.Namespace, wanted.Spec.SecretName)
	if err != nil {
		return err
	}
	if order.Need(had) == "" && len(had.Data[issuing.CAKey]) > 0 && (source.Secret == "" || signer.Signed(had)) {
		wanted.secret, err = order.Keep(had)
	} else {
		wanted.secret, err = order.Issue(signer, had)
	}
	if err != nil {
		return err
	}
	standing := issuing.Standing{Source: source}
	if !a.accepts(wanted.GroupVersionKind()) {
		standing.Spec = &wanted.Spec
	}
	return standing.Attach(wanted.secret)
}

// writerOf returns the first Certificate with that Secret, in any namespace if none is given, or nil.
func (a *authority) writerOf(namespace, secret string) *certificate {
	for _, candidate := range a.certificates {
		if candidate.Spec.SecretName == secret && (namespace == "" || candidate.Namespace == namespace) {
			return candidate
		}
	}
	return nil
}

// signerOf follows a Certificate's issuer. The project's CA stands in for one that is missing, or whose key is.
func (a *authority) signerOf(ctx context.Context, wanted *certificate) (issuing.Source, *issuing.Signer, error) {
	issuer, err := a.issuerOf(wanted)
	if err != nil {
		return issuing.Source{}, nil, err
	}
	source := issuer.Source()
	if parent := a.writerOf(issuer.Namespace, source.Secret); source.Secret != "" && parent != nil {
		if err := a.issue(ctx, parent); err != nil {
			return source, nil, err
		}
		source.Namespace = parent.Namespace
		signer, err := source.Signer(ctx, a.stateDir, func(string, string) (*corev1.Secret, error) { return parent.secret, nil })
		return source, signer, err
	}
	signer, err := source.Signer(ctx, a.stateDir, a.secret)
	if err != nil && source.Secret != "" {
		source = issuing.Source{}
		signer, err = source.Signer(ctx, a.stateDir, nil)
	}
	return source, signer, err
}

// issuerOf returns an empty issuer if neither the manifests nor the cluster have it.
func (a *authority) issuerOf(wanted *certificate) (_ *issuing.Issuer, err error) {
	ref, namespace := wanted.Spec.IssuerRef.Defaulted(), wanted.Namespace
	if ref.Kind == issuing.KindClusterIssuer {
		namespace = ""
	}
	object := a.objects.Find(ref.Kind, namespace, ref.Name)
	if object == nil {
		object, err = a.live(certManagerKind(ref.Kind), namespace, ref.Name)
	}
	if err != nil || object == nil {
		return &issuing.Issuer{}, err
	}
	return manifest.Decode[issuing.Issuer](object)
}

// secret returns that of the manifests, or else the cluster's, or nil.
func (a *authority) secret(namespace, name string) (*corev1.Secret, error) {
	object := a.objects.Find("Secret", namespace, name)
	if object == nil {
		return a.liveSecret(namespace, name)
	}
	secret, err := manifest.Decode[corev1.Secret](object)
	if err != nil {
		return nil, err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, text := range secret.StringData {
		secret.Data[key] = []byte(text)
	}
	return secret, nil
}

func (a *authority) liveSecret(namespace, name string) (*corev1.Secret, error) {
	object, err := a.live(corev1.SchemeGroupVersion.WithKind("Secret"), cmp.Or(namespace, metav1.NamespaceDefault), name)
	if err != nil || object == nil {
		return nil, err
	}
	return manifest.Decode[corev1.Secret](object)
}
