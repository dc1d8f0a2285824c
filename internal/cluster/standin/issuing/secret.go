package issuing

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/csv"
	"encoding/json"
	"encoding/pem"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// CAKey is where a Secret has the root of its certificate.
	CAKey = "ca.crt"
	// NameAnnotation on a Secret names its Certificate.
	NameAnnotation = Group + "/certificate-name"

	digestAnnotation = "ctrldev.dev/issued-for"
	// standingAnnotation holds a Standing.
	standingAnnotation = "ctrldev.dev/certificate"
	standingVersion    = 1
)

// Keep returns the Secret for a certificate that stays, with the metadata and the formats that the spec now asks for.
func (o *Order) Keep(had *corev1.Secret) (*corev1.Secret, error) {
	chain, key := had.Data[corev1.TLSCertKey], had.Data[corev1.TLSPrivateKeyKey]
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	return o.secret(had, pair.Leaf, chain, key, had.Data[CAKey]), nil
}

// secret returns only what an issuer writes, for a server-side apply.
func (o *Order) secret(had *corev1.Secret, leaf *x509.Certificate, chain, key, root []byte) *corev1.Secret {
	secret := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: o.Spec.SecretName,
			Labels: map[string]string{"controller." + Group + "/fao": "true"}, Annotations: map[string]string{},
		},
		Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}
	if had != nil {
		// It cannot be changed.
		secret.Type = had.Type
	}
	if len(root) > 0 {
		secret.Data[CAKey] = root
	}
	for _, format := range o.Spec.AdditionalOutputFormats {
		if block, _ := pem.Decode(key); format.Type == "DER" {
			secret.Data["key.der"] = block.Bytes
		} else if format.Type == "CombinedPEM" {
			secret.Data["tls-combined.pem"] = slices.Concat(key, []byte("\n"), chain)
		}
	}
	maps.Copy(secret.Labels, o.Spec.SecretTemplate.Labels)
	maps.Copy(secret.Annotations, o.Spec.SecretTemplate.Annotations)
	secret.Annotations[digestAnnotation] = o.digest

	issuer, subject := o.Spec.IssuerRef, leaf.Subject
	for name, value := range map[string]string{
		"certificate-name": o.Name, "issuer-name": issuer.Name, "issuer-kind": issuer.Kind, "issuer-group": issuer.Group,
		"common-name": subject.CommonName, "alt-names": list(leaf.DNSNames), "ip-sans": list(texts(leaf.IPAddresses)), "uri-sans": list(texts(leaf.URIs)),
	} {
		secret.Annotations[Group+"/"+name] = value
	}
	for name, value := range map[string]string{
		"subject-organizations": list(subject.Organization), "subject-organizationalunits": list(subject.OrganizationalUnit),
		"subject-countries": list(subject.Country), "subject-provinces": list(subject.Province), "subject-localities": list(subject.Locality),
		"subject-streetaddresses": list(subject.StreetAddress), "subject-postalcodes": list(subject.PostalCode),
		"subject-serialnumber": subject.SerialNumber, "email-sans": list(leaf.EmailAddresses),
	} {
		if value != "" {
			secret.Annotations[Group+"/"+name] = value
		}
	}
	return secret
}

func list(items []string) string {
	var line strings.Builder
	// A Builder takes every write.
	_ = csv.NewWriter(&line).WriteAll([][]string{items})
	return strings.TrimSuffix(line.String(), "\n")
}

// Standing is what it takes to renew a certificate of the manifests, whose Certificate or issuer the cluster may lack.
// The Secret carries it.
type Standing struct {
	Version int    `json:"version"`
	Source  Source `json:"source"`
	// Spec is set if there is no Certificate object.
	Spec *Spec `json:"spec,omitempty"`
}

// Attach puts the Standing on a Secret from Issue or Keep.
func (s Standing) Attach(secret *corev1.Secret) error {
	s.Version = standingVersion
	text, err := json.Marshal(s)
	secret.Annotations[standingAnnotation] = string(text)
	return err
}

// StandingOf returns the one that secret carries, or nil.
func StandingOf(secret *corev1.Secret) *Standing {
	var s Standing
	if secret == nil || json.Unmarshal([]byte(secret.Annotations[standingAnnotation]), &s) != nil || s.Version != standingVersion {
		return nil
	}
	return &s
}
