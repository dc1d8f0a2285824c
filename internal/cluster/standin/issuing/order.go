package issuing

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Order is a Certificate that can be issued, at one moment.
type Order struct {
	*Certificate
	// Backdate makes a new certificate valid for that long before now as well.
	Backdate time.Duration
	// Spares may be nil.
	Spares Spares

	now      time.Time
	template *x509.Certificate
	key      PrivateKey
	// digest stands for all that a certificate is issued for.
	digest string
}

// NewOrder says what is wrong with a Certificate that cert-manager's webhook would refuse.
func NewOrder(certificate *Certificate, now time.Time) (*Order, error) {
	spec := certificate.Spec
	if spec.SecretName == "" {
		return nil, errors.New("it has no spec.secretName")
	}
	template, err := spec.template(now)
	if err != nil {
		return nil, err
	}
	key, err := spec.PrivateKey.defaulted()
	if err != nil {
		return nil, err
	}
	spec.IssuerRef = spec.IssuerRef.Defaulted()
	text, err := json.Marshal([]any{spec.Content, key})
	return &Order{Certificate: certificate, now: now, template: template, key: key, digest: state.Digest(string(text))}, err
}

// The reasons for issuing, as in cert-manager's conditions.
const (
	DoesNotExist   = "DoesNotExist"
	InvalidKeyPair = "InvalidKeyPair"
	RequestChanged = "RequestChanged"
	SecretMismatch = "SecretMismatch"
	Expired        = "Expired"
	Renewing       = "Renewing"
)

// Need returns the reason to issue, given the Certificate's Secret or nil. It is empty if the Secret will do.
func (o *Order) Need(secret *corev1.Secret) string {
	if secret == nil {
		return DoesNotExist
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return InvalidKeyPair
	}
	switch digest, due := secret.Annotations[digestAnnotation], o.Spec.renewal(pair.Leaf); {
	case digest != "" && digest != o.digest:
		return RequestChanged
	case !o.accepts(pair.Leaf, secret.Data[corev1.TLSPrivateKeyKey], digest != ""):
		return SecretMismatch
	case due == nil || o.now.Before(due.Time):
		return ""
	case o.now.After(pair.Leaf.NotAfter):
		return Expired
	}
	return Renewing
}

// accepts compares a certificate with what the spec states, and not with its defaults. So one stays that came
// from elsewhere: from a backup, from cert-manager, or from an earlier ctrldev.
func (o *Order) accepts(leaf *x509.Certificate, keyText []byte, known bool) bool {
	want, stated := o.template, o.Spec.PrivateKey
	_, key := parseKey(keyText)
	return leaf.IsCA == want.IsCA &&
		(want.Subject.CommonName == "" || leaf.Subject.CommonName == want.Subject.CommonName) &&
		slices.Equal(set(leaf.DNSNames), set(want.DNSNames)) && slices.Equal(set(leaf.EmailAddresses), set(want.EmailAddresses)) &&
		slices.Equal(set(texts[net.IP](leaf.IPAddresses)), set(texts[net.IP](want.IPAddresses))) &&
		slices.Equal(set(texts(leaf.URIs)), set(texts(want.URIs))) &&
		(stated.Algorithm == "" && stated.Size == 0 || key.sameType(o.key)) &&
		(stated.Encoding == "" || key.Encoding == o.key.Encoding) &&
		(len(o.Spec.Usages) == 0 || leaf.KeyUsage == want.KeyUsage && slices.Equal(leaf.ExtKeyUsage, want.ExtKeyUsage)) &&
		(known || o.Spec.Duration == nil || (leaf.NotAfter.Sub(leaf.NotBefore)-o.Spec.Duration.Duration).Abs() <= time.Minute)
}

func set(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func texts[T fmt.Stringer](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

// Issue returns the Secret with a new certificate. had is the Secret so far, or nil.
func (o *Order) Issue(signer *Signer, had *corev1.Secret) (*corev1.Secret, error) {
	key, err := o.nextKey(had)
	if err != nil {
		return nil, err
	}
	keyText, err := o.key.encode(key)
	if err != nil {
		return nil, err
	}
	template := *o.template
	template.NotBefore = template.NotBefore.Add(-o.Backdate)
	parent, parentKey := &template, key
	if signer != nil {
		parent, parentKey = signer.chain[0], signer.key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	chain, root := []*x509.Certificate{leaf}, leaf
	if signer != nil {
		chain, root = append(chain, slices.DeleteFunc(slices.Clone(signer.chain), selfSigned)...), signer.chain[len(signer.chain)-1]
	}
	return o.secret(had, leaf, encodeAll(chain...), keyText, encodeAll(root)), nil
}

func (o *Order) nextKey(had *corev1.Secret) (crypto.Signer, error) {
	if had == nil || o.Spec.PrivateKey.RotationPolicy != "Never" {
		return o.Spares.take(o.key)
	}
	key, found := parseKey(had.Data[corev1.TLSPrivateKeyKey])
	if key == nil {
		return o.Spares.take(o.key)
	} else if !found.sameType(o.key) {
		return nil, fmt.Errorf("the key in the Secret %s is not as spec.privateKey asks, and rotationPolicy is Never: delete the Secret, or change the policy", had.Name)
	}
	return key, nil
}

// Validity returns the times of the certificate in secret, all nil if it has none.
func (o *Order) Validity(secret *corev1.Secret) (notBefore, notAfter, renewal *metav1.Time) {
	if secret != nil {
		if chain := parseAll(secret.Data[corev1.TLSCertKey]); len(chain) > 0 {
			return &metav1.Time{Time: chain[0].NotBefore}, &metav1.Time{Time: chain[0].NotAfter}, o.Spec.renewal(chain[0])
		}
	}
	return nil, nil, nil
}
