// Package issuing turns cert-manager's Certificates into Secrets as cert-manager does. It asks no cluster.
package issuing

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API group and the kinds of cert-manager.
const (
	Group             = "cert-manager.io"
	KindCertificate   = "Certificate"
	KindIssuer        = "Issuer"
	KindClusterIssuer = "ClusterIssuer"
)

// ClusterNamespace holds the Secrets of ClusterIssuers.
const ClusterNamespace = "cert-manager"

// The annotations by which a webhook configuration, a CRD or an APIService asks for a CA.
const (
	InjectFromCertificate = Group + "/inject-ca-from"
	InjectFromSecret      = Group + "/inject-ca-from-secret"
	InjectFromAPIServer   = Group + "/inject-apiserver-ca"
)

// Certificate is what ctrldev reads of one.
type Certificate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec              `json:"spec"`
	Status            CertificateStatus `json:"status,omitzero"`
}

// Spec is a Certificate's.
type Spec struct {
	Content        `json:",inline"`
	SecretName     string `json:"secretName"`
	SecretTemplate struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"secretTemplate,omitzero"`
	PrivateKey              PrivateKey       `json:"privateKey,omitzero"`
	RenewBefore             *metav1.Duration `json:"renewBefore,omitempty"`
	RenewBeforePercentage   int              `json:"renewBeforePercentage,omitempty"`
	AdditionalOutputFormats []struct {
		Type string `json:"type"`
	} `json:"additionalOutputFormats,omitempty"`
	Renewal struct {
		Policy string `json:"policy,omitempty"`
	} `json:"renewal,omitzero"`

	// These are read only to say that they are not heeded.
	Keystores       *struct{}  `json:"keystores,omitempty"`
	NameConstraints *struct{}  `json:"nameConstraints,omitempty"`
	OtherNames      []struct{} `json:"otherNames,omitempty"`
}

// Content is the part of a Spec, beside the key, whose change needs a new certificate.
type Content struct {
	CommonName     string           `json:"commonName,omitempty"`
	Subject        Subject          `json:"subject,omitzero"`
	LiteralSubject string           `json:"literalSubject,omitempty"`
	DNSNames       []string         `json:"dnsNames,omitempty"`
	IPAddresses    []string         `json:"ipAddresses,omitempty"`
	URIs           []string         `json:"uris,omitempty"`
	EmailAddresses []string         `json:"emailAddresses,omitempty"`
	IsCA           bool             `json:"isCA,omitempty"`
	Usages         []string         `json:"usages,omitempty"`
	Duration       *metav1.Duration `json:"duration,omitempty"`
	IssuerRef      IssuerRef        `json:"issuerRef"`
}

// Subject is a certificate's, apart from the common name.
type Subject struct {
	Organizations       []string `json:"organizations,omitempty"`
	OrganizationalUnits []string `json:"organizationalUnits,omitempty"`
	Countries           []string `json:"countries,omitempty"`
	Provinces           []string `json:"provinces,omitempty"`
	Localities          []string `json:"localities,omitempty"`
	StreetAddresses     []string `json:"streetAddresses,omitempty"`
	PostalCodes         []string `json:"postalCodes,omitempty"`
	SerialNumber        string   `json:"serialNumber,omitempty"`
}

// PrivateKey describes a Certificate's key.
type PrivateKey struct {
	Algorithm      string `json:"algorithm,omitempty"`
	Size           int    `json:"size,omitempty"`
	Encoding       string `json:"encoding,omitempty"`
	RotationPolicy string `json:"rotationPolicy,omitempty"`
}

// IssuerRef names a Certificate's issuer.
type IssuerRef struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name"`
}

// Defaulted returns the reference with its group and kind.
func (r IssuerRef) Defaulted() IssuerRef {
	return IssuerRef{Group: cmp.Or(r.Group, Group), Kind: cmp.Or(r.Kind, KindIssuer), Name: r.Name}
}

// CertificateStatus is the part of a Certificate's status that ctrldev writes. As a merge patch, it clears what it lacks.
type CertificateStatus struct {
	Conditions  []metav1.Condition `json:"conditions"`
	NotBefore   *metav1.Time       `json:"notBefore"`
	NotAfter    *metav1.Time       `json:"notAfter"`
	RenewalTime *metav1.Time       `json:"renewalTime"`
	Revision    int                `json:"revision,omitempty"`
}

// Issuer is what ctrldev reads of an Issuer or a ClusterIssuer.
type Issuer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		SelfSigned *struct{} `json:"selfSigned"`
		CA         *struct {
			SecretName string `json:"secretName"`
		} `json:"ca"`
	} `json:"spec"`
	Status IssuerStatus `json:"status"`
}

// IssuerStatus is the part of an issuer's status that ctrldev writes.
type IssuerStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
}

// Source says what signs for the issuer.
func (i *Issuer) Source() Source {
	if i.Spec.CA != nil {
		return Source{Namespace: cmp.Or(i.Namespace, ClusterNamespace), Secret: i.Spec.CA.SecretName}
	}
	return Source{SelfSigned: i.Spec.SelfSigned != nil}
}

// Unheeded names the fields that are set and have no effect.
func (s Spec) Unheeded() (fields []string) {
	if s.Keystores != nil {
		fields = append(fields, "keystores")
	}
	if s.NameConstraints != nil {
		fields = append(fields, "nameConstraints")
	}
	if len(s.OtherNames) > 0 {
		fields = append(fields, "otherNames")
	}
	return fields
}
