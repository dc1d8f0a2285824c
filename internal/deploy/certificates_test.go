package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func certManagerObject(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: cert-manager.io/v1, kind: %s, metadata: {name: %s, namespace: system}, spec: {%s}}", kind, name, spec)
}

func overlayOf(documents ...string) manifest.Set {
	return must(manifest.Parse("test.yaml", []byte(strings.Join(documents, "\n---\n"))))
}

// fulfilIn issues for a cluster that holds live, and has cert-manager's CRDs or not.
func fulfilIn(t *testing.T, dir string, live manifest.Set, defined bool, objects manifest.Set) (manifest.Set, error) {
	a := &authority{
		stateDir: dir, warn: t.Errorf,
		accepts: func(kind schema.GroupVersionKind) bool { return defined && kind.Version == "v1" },
		live: func(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
			return live.Find(kind.Kind, namespace, name), nil
		},
	}
	return a.fulfil(t.Context(), objects)
}

func hooksWith(annotation string) string {
	return `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hooks
  annotations:
    ` + annotation + `
webhooks: [{name: a.example.com, clientConfig: {service: {name: hooks, namespace: system}}}]`
}

func servingSecret(objects manifest.Set) *corev1.Secret {
	return must(manifest.Decode[corev1.Secret](objects.Find("Secret", "system", "tls")))
}

// verify checks a server's certificate as the API server would, with the webhooks among objects.
func verify(objects manifest.Set, secret *corev1.Secret) ([][]*x509.Certificate, error) {
	hooks := must(manifest.Decode[admissionv1.ValidatingWebhookConfiguration](objects.Find(manifest.KindValidatingWebhook, "", "hooks")))
	presented := must(tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"]))
	options := x509.VerifyOptions{DNSName: "hooks.system.svc", Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(hooks.Webhooks[0].ClientConfig.CABundle)
	options.Intermediates.AppendCertsFromPEM(secret.Data["tls.crt"])
	return presented.Leaf.Verify(options)
}

func TestFulfil(t *testing.T) {
	const serving = "secretName: tls, dnsNames: [hooks.system.svc], "
	for _, test := range []struct {
		name, annotation string
		objects          []string
		// chain is how many certificates lead from the server to the root.
		chain int
	}{
		{"self-signed", "cert-manager.io/inject-ca-from: system/serving", []string{
			certManagerObject("Issuer", "self", "selfSigned: {}"),
			certManagerObject("Certificate", "serving", serving+"issuerRef: {name: self}"),
		}, 1},
		{"by its Secret", "cert-manager.io/inject-ca-from-secret: system/tls", []string{certManagerObject("Certificate", "serving", serving)}, 2},
		{"placeholders left in", "certmanager.k8s.io/inject-ca-from: $(NAMESPACE)/$(NAME)", []string{
			certManagerObject("Certificate", "serving", `secretName: tls, dnsNames: ["$(SERVICE).$(NAMESPACE).svc"]`),
		}, 2},
		{"a private chain, leaf first", "cert-manager.io/inject-ca-from: system/root", []string{
			certManagerObject("Certificate", "serving", serving+"issuerRef: {name: middle}"),
			certManagerObject("Issuer", "middle", "ca: {secretName: middle}"),
			certManagerObject("Certificate", "middle", "commonName: middle, secretName: middle, isCA: true, issuerRef: {name: root}"),
			certManagerObject("Issuer", "root", "ca: {secretName: root}"),
			certManagerObject("Certificate", "root", "commonName: root, secretName: root, isCA: true, issuerRef: {name: self}"),
			certManagerObject("Issuer", "self", "selfSigned: {}"),
		}, 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			overlay := overlayOf(append(test.objects, hooksWith(test.annotation))...)
			original, dir := overlay.DeepCopy(), t.TempDir()
			objects := must(fulfilIn(t, dir, nil, false, overlay))

			for _, object := range objects {
				if ofCertManager(object) {
					t.Errorf("%s is left", manifest.Describe(object))
				}
			}
			if chains, err := verify(objects, servingSecret(objects)); err != nil || len(chains[0]) != test.chain {
				t.Errorf("got the chains %v and %v, want one of length %d", chains, err, test.chain)
			}
			if !reflect.DeepEqual(must(fulfilIn(t, dir, objects, false, overlay)), objects) {
				t.Error("a second run gives other objects")
			}

			// Once the CRDs are there, the cluster's stand-in must find nothing to do.
			defined := must(fulfilIn(t, dir, objects, true, overlay))
			order := must(issuing.NewOrder(must(manifest.Decode[issuing.Certificate](defined.Find("Certificate", "system", "serving"))), time.Now()))
			if need := order.Need(servingSecret(objects)); need != "" || !reflect.DeepEqual(servingSecret(defined).Data, servingSecret(objects).Data) {
				t.Errorf("the certificate does not outlast the arrival of the CRDs (%s)", need)
			}
			if !reflect.DeepEqual(overlay, original) {
				t.Error("the input was changed")
			}
		})
	}
}

// The first release signed ECDSA keys with the project's CA, whatever the spec said, and annotated nothing.
func TestFulfilAfterTheFirstRelease(t *testing.T) {
	ca := must(pki.NewCA("ctrldev webhooks"))
	pair := must(ca.Issue(pki.Request{Name: "serving", Hosts: []string{"hooks.system.svc"}, Server: true, Client: true}))
	old := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "tls"},
		Data: map[string][]byte{"tls.crt": pair.Cert, "tls.key": pair.Key, "ca.crt": ca.Cert},
	}
	hooks := hooksWith("cert-manager.io/inject-ca-from: system/serving")
	live := append(overlayOf(hooks), must(manifest.Encode(old)))
	manifest.SetCABundle(live[0], ca.Cert)

	for spec, stays := range map[string]bool{"": true, "privateKey: {algorithm: RSA}": false, "duration: 24h": false, "usages: [server auth]": false} {
		objects := must(fulfilIn(t, t.TempDir(), live, false, overlayOf(hooks, certManagerObject("Issuer", "self", "selfSigned: {}"),
			certManagerObject("Certificate", "serving", "secretName: tls, dnsNames: [hooks.system.svc], issuerRef: {name: self}, "+spec))))
		if reflect.DeepEqual(servingSecret(objects).Data, old.Data) != stays {
			t.Errorf("with %q, that the certificate stays must be %t", spec, stays)
		}
		for name, secret := range map[string]*corev1.Secret{"old": old, "new": servingSecret(objects)} {
			if _, err := verify(objects, secret); err != nil {
				t.Errorf("with %q, a manager that presents the %s certificate is refused: %v", spec, name, err)
			}
		}
	}
}

func TestFulfilRefuses(t *testing.T) {
	for want, overlay := range map[string]manifest.Set{
		"no spec.secretName": overlayOf(certManagerObject("Certificate", "a", "")),
		"the same spec.secretName": overlayOf(
			certManagerObject("Certificate", "a", "commonName: a, secretName: tls"),
			certManagerObject("Certificate", "b", "commonName: b, secretName: tls")),
		"sign each other": overlayOf(
			certManagerObject("Certificate", "a", "commonName: a, secretName: a, isCA: true, issuerRef: {name: a}"),
			certManagerObject("Issuer", "a", "ca: {secretName: a}")),
		"cannot sign others": overlayOf(
			certManagerObject("Certificate", "leaf", "commonName: leaf, secretName: leaf"),
			certManagerObject("Issuer", "leaf", "ca: {secretName: leaf}"),
			certManagerObject("Certificate", "b", "commonName: b, secretName: b, issuerRef: {name: leaf}")),
	} {
		if _, err := fulfilIn(t, t.TempDir(), nil, false, overlay); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
