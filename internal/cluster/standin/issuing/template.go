package issuing

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	defaultDuration = 90 * 24 * time.Hour
	minDuration     = time.Hour
)

// template returns the certificate that c describes, or says what cert-manager would refuse.
func (c Content) template(now time.Time) (*x509.Certificate, error) {
	duration := defaultDuration
	if c.Duration != nil {
		if duration = c.Duration.Duration; duration < minDuration {
			return nil, fmt.Errorf("spec.duration is %s; it must be at least %s", duration, minDuration)
		}
	}
	if c.CommonName+c.LiteralSubject == "" && len(c.DNSNames)+len(c.IPAddresses)+len(c.URIs)+len(c.EmailAddresses) == 0 {
		return nil, errors.New("it needs a commonName, a literalSubject, dnsNames, ipAddresses, uris or emailAddresses")
	}
	template := &x509.Certificate{
		Subject: pkix.Name{
			CommonName: c.CommonName, Organization: c.Subject.Organizations, OrganizationalUnit: c.Subject.OrganizationalUnits,
			Country: c.Subject.Countries, Province: c.Subject.Provinces, Locality: c.Subject.Localities,
			StreetAddress: c.Subject.StreetAddresses, PostalCode: c.Subject.PostalCodes, SerialNumber: c.Subject.SerialNumber,
		},
		NotBefore: now, NotAfter: now.Add(duration),
		DNSNames: c.DNSNames, EmailAddresses: c.EmailAddresses,
		IsCA: c.IsCA, BasicConstraintsValid: true,
	}
	for _, text := range c.IPAddresses {
		ip := net.ParseIP(text)
		if ip == nil {
			return nil, fmt.Errorf("%q in spec.ipAddresses is not an IP address", text)
		}
		template.IPAddresses = append(template.IPAddresses, ip)
	}
	for _, text := range c.URIs {
		uri, err := url.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("spec.uris: %w", err)
		}
		template.URIs = append(template.URIs, uri)
	}
	return template, errors.Join(c.setLiteralSubject(template), c.setUsages(template))
}

func (c Content) setUsages(template *x509.Certificate) error {
	basic := map[string]x509.KeyUsage{
		"signing": x509.KeyUsageDigitalSignature, "digital signature": x509.KeyUsageDigitalSignature,
		"content commitment": x509.KeyUsageContentCommitment, "key agreement": x509.KeyUsageKeyAgreement,
		"key encipherment": x509.KeyUsageKeyEncipherment, "data encipherment": x509.KeyUsageDataEncipherment,
		"cert sign": x509.KeyUsageCertSign, "crl sign": x509.KeyUsageCRLSign,
		"encipher only": x509.KeyUsageEncipherOnly, "decipher only": x509.KeyUsageDecipherOnly,
	}
	extended := map[string]x509.ExtKeyUsage{
		"any": x509.ExtKeyUsageAny, "server auth": x509.ExtKeyUsageServerAuth, "client auth": x509.ExtKeyUsageClientAuth,
		"code signing": x509.ExtKeyUsageCodeSigning, "timestamping": x509.ExtKeyUsageTimeStamping, "ocsp signing": x509.ExtKeyUsageOCSPSigning,
		"email protection": x509.ExtKeyUsageEmailProtection, "s/mime": x509.ExtKeyUsageEmailProtection,
		"ipsec end system": x509.ExtKeyUsageIPSECEndSystem, "ipsec tunnel": x509.ExtKeyUsageIPSECTunnel, "ipsec user": x509.ExtKeyUsageIPSECUser,
		"microsoft sgc": x509.ExtKeyUsageMicrosoftServerGatedCrypto, "netscape sgc": x509.ExtKeyUsageNetscapeServerGatedCrypto,
	}
	if len(c.Usages) == 0 {
		template.KeyUsage = x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment
	}
	if c.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, name := range c.Usages {
		if usage, known := extended[name]; known {
			template.ExtKeyUsage = append(template.ExtKeyUsage, usage)
		} else if template.KeyUsage |= basic[name]; basic[name] == 0 {
			return fmt.Errorf("%q in spec.usages is not a usage that cert-manager knows", name)
		}
	}
	return nil
}

var (
	subjectPart = regexp.MustCompile(`(?:\\.|[^\\,])+`)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// setLiteralSubject reads the common form of a distinguished name, such as "CN=db,OU=a\, b,O=example", whose order matters to LDAP and to Java.
func (c Content) setLiteralSubject(template *x509.Certificate) (err error) {
	if c.LiteralSubject == "" {
		return nil
	}
	attributes := map[string]asn1.ObjectIdentifier{
		"CN": {2, 5, 4, 3}, "SERIALNUMBER": {2, 5, 4, 5}, "C": {2, 5, 4, 6}, "L": {2, 5, 4, 7}, "ST": {2, 5, 4, 8}, "STREET": {2, 5, 4, 9},
		"O": {2, 5, 4, 10}, "OU": {2, 5, 4, 11}, "DC": {0, 9, 2342, 19200300, 100, 1, 25}, "UID": {0, 9, 2342, 19200300, 100, 1, 1},
	}
	var names pkix.RDNSequence
	for _, part := range slices.Backward(subjectPart.FindAllString(c.LiteralSubject, -1)) {
		name, value, found := strings.Cut(strings.TrimSpace(part), "=")
		attribute := attributes[strings.ToUpper(name)]
		if !found || attribute == nil {
			return fmt.Errorf("%q in spec.literalSubject is not a part such as CN=name", part)
		}
		names = append(names, pkix.RelativeDistinguishedNameSET{{Type: attribute, Value: escaped.ReplaceAllString(value, "$1")}})
	}
	template.Subject = pkix.Name{}
	template.Subject.FillFromRDNSequence(&names)
	template.RawSubject, err = asn1.Marshal(names)
	return err
}

// renewal is when a certificate is due: by default, after two thirds of its life. It is nil if that is never.
func (s Spec) renewal(leaf *x509.Certificate) *metav1.Time {
	if s.Renewal.Policy == "Disabled" {
		return nil
	}
	life := leaf.NotAfter.Sub(leaf.NotBefore)
	before := life / 3
	if s.RenewBefore != nil && s.RenewBefore.Duration > 0 && s.RenewBefore.Duration < life {
		before = s.RenewBefore.Duration
	} else if s.RenewBeforePercentage > 0 && s.RenewBeforePercentage < 100 {
		before = life / 100 * time.Duration(s.RenewBeforePercentage)
	}
	// A certificate that is due as it is issued would be issued without pause.
	return &metav1.Time{Time: leaf.NotBefore.Add(max(life-before, time.Second)).Truncate(time.Second)}
}
