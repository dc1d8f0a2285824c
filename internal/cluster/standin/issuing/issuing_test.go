package issuing

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noon() time.Time { return time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC) }

func orderAt(now time.Time, spec string) (*Order, error) {
	var certificate Certificate
	if err := yaml.Unmarshal([]byte("{metadata: {name: db, namespace: data}, spec: {secretName: tls, "+spec+"}}"), &certificate); err != nil {
		panic(err)
	}
	return NewOrder(&certificate, now)
}

// quick is a key that takes no time to make.
const quick = "privateKey: {algorithm: ECDSA}, "

func issue(spec string, signer *Signer, had *corev1.Secret) *corev1.Secret {
	return must(must(orderAt(noon(), spec)).Issue(signer, had))
}

func leafOf(secret *corev1.Secret) *x509.Certificate {
	return must(tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])).Leaf
}

func signerIn(secret *corev1.Secret) *Signer {
	return must(newSigner(secret.Data["tls.crt"], secret.Data["tls.key"], secret.Data[CAKey]))
}

func TestKeys(t *testing.T) {
	for spec, want := range map[string]struct {
		header string
		key    PrivateKey
	}{
		"":                            {"RSA PRIVATE KEY", PrivateKey{Algorithm: "RSA", Size: 2048, Encoding: "PKCS1"}},
		"size: 3072, encoding: PKCS8": {"PRIVATE KEY", PrivateKey{Algorithm: "RSA", Size: 3072, Encoding: "PKCS8"}},
		"algorithm: ECDSA, size: 521": {"EC PRIVATE KEY", PrivateKey{Algorithm: "ECDSA", Size: 521, Encoding: "PKCS1"}},
		"algorithm: Ed25519":          {"PRIVATE KEY", PrivateKey{Algorithm: "Ed25519", Encoding: "PKCS8"}},
	} {
		order := must(orderAt(noon(), "commonName: db, privateKey: {"+spec+"}"))
		secret := must(order.Issue(nil, nil))
		text := secret.Data["tls.key"]
		if _, got := parseKey(text); got != want.key || !bytes.HasPrefix(text, []byte("-----BEGIN "+want.header)) {
			t.Errorf("%q gives %+v, in %.30s", spec, got, text)
		}
		if need := order.Need(secret); need != "" {
			t.Errorf("%q must be issued again at once: %s", spec, need)
		}
	}
}

func TestContent(t *testing.T) {
	plain := issue(quick+"dnsNames: [db]", nil, nil)
	leaf := leafOf(plain)
	if leaf.Subject.String() != "" || leaf.KeyUsage != x509.KeyUsageDigitalSignature|x509.KeyUsageKeyEncipherment || leaf.ExtKeyUsage != nil ||
		!leaf.NotBefore.Equal(noon()) || !leaf.NotAfter.Equal(noon().AddDate(0, 0, 90)) || !bytes.Equal(plain.Data[CAKey], plain.Data["tls.crt"]) {
		t.Errorf("the defaults give %+v", leaf)
	}

	full := issue(quick+`commonName: db, subject: {organizations: ["a, b", c]}, dnsNames: [db, "*.db"], ipAddresses: ["::1"], uris: ["spiffe://x/db"],
 emailAddresses: [db@example.com], usages: [key agreement, client auth], duration: 2h, issuerRef: {name: own},
 secretTemplate: {labels: {team: data}}, additionalOutputFormats: [{type: DER}, {type: CombinedPEM}]`, nil, &corev1.Secret{Type: corev1.SecretTypeOpaque})
	leaf = leafOf(full)
	if leaf.KeyUsage != x509.KeyUsageKeyAgreement || !slices.Equal(leaf.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}) || !leaf.NotAfter.Equal(noon().Add(2*time.Hour)) {
		t.Errorf("got %+v", leaf)
	}
	for name, want := range map[string]string{
		"certificate-name": "db", "issuer-name": "own", "common-name": "db", "alt-names": "db,*.db", "ip-sans": "::1",
		"uri-sans": "spiffe://x/db", "email-sans": "db@example.com", "subject-organizations": `c,"a, b"`,
	} {
		if got := full.Annotations["cert-manager.io/"+name]; got != want {
			t.Errorf("the annotation %s is %q, want %q", name, got, want)
		}
	}
	must(x509.ParseECPrivateKey(full.Data["key.der"]))
	must(tls.X509KeyPair(full.Data["tls-combined.pem"], full.Data["tls-combined.pem"]))
	if full.Labels["team"] != "data" || full.Type != corev1.SecretTypeOpaque {
		t.Errorf("the Secret is of type %s, with %v", full.Type, full.Labels)
	}

	const literal = `CN=db,O=a\, b,OU=data`
	if got := leafOf(issue(quick+"literalSubject: '"+literal+"'", nil, nil)).Subject.Names; len(got) != 3 || got[0].Value != "data" || got[1].Value != "a, b" {
		t.Errorf("%s gives %v", literal, got)
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"":                                 "it needs a commonName",
		"commonName: a, duration: 5m":      "at least 1h",
		"commonName: a, usages: [serving]": `"serving" in spec.usages`,
		"ipAddresses: [db]":                `"db" in spec.ipAddresses`,
		"literalSubject: db":               `"db" in spec.literalSubject`,
		"commonName: a, privateKey: {size: 1000000}":   "from 2048 to 8192",
		"commonName: a, privateKey: {algorithm: DSA}":  "RSA, ECDSA or Ed25519",
		"commonName: a, privateKey: {encoding: PKCS2}": "PKCS1 or PKCS8",
	} {
		if _, err := orderAt(noon(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", spec, err, want)
		}
	}
}

func TestNeed(t *testing.T) {
	const spec = quick + "commonName: db, duration: 30h, "
	secret := issue(spec, nil, nil)
	for _, test := range []struct {
		spec  string
		hours time.Duration
		want  string
	}{
		{spec, 19, ""},
		{spec, 20, Renewing},
		{spec, 31, Expired},
		{spec + "renewBefore: 1h", 28, ""},
		{spec + "renewBefore: 31h", 19, ""},
		{spec + "renewBeforePercentage: 90", 3, Renewing},
		{spec + "renewBefore: 29h59m59.9s", 0, ""},
		{spec + "renewal: {policy: Disabled}", 29, ""},
		{spec + "secretTemplate: {labels: {a: b}}, issuerRef: {kind: Issuer}", 0, ""},
		{spec + "issuerRef: {name: other}", 0, RequestChanged},
		{spec + "dnsNames: [db]", 0, RequestChanged},
		{"commonName: db, duration: 30h", 0, RequestChanged},
	} {
		if got := must(orderAt(noon().Add(test.hours*time.Hour), test.spec)).Need(secret); got != test.want {
			t.Errorf("%q after %d hours: got %q, want %q", test.spec, test.hours, got, test.want)
		}
	}
	order := must(orderAt(noon(), spec))
	secret.Data = issue(quick+"commonName: other", nil, nil).Data
	for want, secret := range map[string]*corev1.Secret{DoesNotExist: nil, InvalidKeyPair: {}, SecretMismatch: secret} {
		if got := order.Need(secret); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRotation(t *testing.T) {
	had := issue(quick+"commonName: db", nil, nil)
	for policy, stays := range map[string]bool{"": false, "Always": false, "Never": true} {
		next := issue("commonName: db, privateKey: {algorithm: ECDSA, rotationPolicy: '"+policy+"'}", nil, had)
		if bytes.Equal(next.Data["tls.key"], had.Data["tls.key"]) != stays {
			t.Errorf("with the policy %q, that the key stays must be %t", policy, stays)
		}
	}
	if _, err := must(orderAt(noon(), "commonName: db, privateKey: {rotationPolicy: Never}")).Issue(nil, had); err == nil {
		t.Error("a key of another algorithm was replaced, against the policy")
	}
}

func TestSparesAreUsedOnce(t *testing.T) {
	order := must(orderAt(noon(), quick+"commonName: db"))
	order.Spares = Spares{}
	for _, key := range []PrivateKey{{Algorithm: "Ed25519"}, {Algorithm: "ECDSA"}, {Algorithm: "ECDSA", Size: 256}, {Size: 1}} {
		order.Spares.Add(key)
	}
	keys := map[string]bool{}
	for range 4 {
		secret := must(order.Issue(nil, nil))
		if keys[string(secret.Data["tls.key"])] || order.Need(secret) != "" {
			t.Fatal("a key was used twice, or is of another algorithm")
		}
		keys[string(secret.Data["tls.key"])] = true
	}
}

func TestChain(t *testing.T) {
	root := issue(quick+"commonName: root, isCA: true", nil, nil)
	middle := issue(quick+"commonName: middle, isCA: true", signerIn(root), nil)
	leaf := issue(quick+"commonName: leaf", signerIn(middle), nil)
	if chain := parseAll(leaf.Data["tls.crt"]); len(chain) != 2 || !chain[1].Equal(leafOf(middle)) || !bytes.Equal(leaf.Data[CAKey], root.Data["tls.crt"]) {
		t.Errorf("want the leaf and the intermediate, and the root apart; got %d in the chain", len(chain))
	}
	if !signerIn(middle).Signed(leaf) || signerIn(root).Signed(leaf) {
		t.Error("only the intermediate has signed the leaf")
	}
}

func TestBundle(t *testing.T) {
	newCA := func(duration string) []byte {
		return issue(quick+"commonName: ca, duration: "+duration, nil, nil).Data[CAKey]
	}
	expired, old, current := newCA("1h"), newCA("9h"), newCA("9h")
	now := noon().Add(2 * time.Hour)
	bundle := Bundle(slices.Concat(expired, old), current, now)
	if !bytes.Equal(bundle, slices.Concat(current, old)) || !bytes.Equal(Bundle(bundle, old, now), bundle) || !bytes.Equal(Bundle([]byte("\n"), old, now), old) {
		t.Error("a bundle has the current CA and those that are still valid, and stays as it is if it has the CA")
	}
	for range 2 * olderAuthorities {
		bundle = Bundle(bundle, newCA("9h"), now)
	}
	if got := len(parseAll(bundle)); got != 1+olderAuthorities {
		t.Errorf("the bundle has grown to %d", got)
	}
}
