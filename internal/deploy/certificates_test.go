package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"reflect"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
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
		}, 2},
		{"by its Secret", "cert-manager.io/inject-ca-from-secret: system/tls", []string{certManagerObject("Certificate", "serving", serving)}, 2},
		{"placeholders left in", "certmanager.k8s.io/inject-ca-from: $(NAMESPACE)/$(NAME)", []string{
			certManagerObject("Certificate", "serving", `secretName: tls, dnsNames: ["$(SERVICE).$(NAMESPACE).svc"]`),
		}, 2},
		{"a private chain, leaf first", "cert-manager.io/inject-ca-from: system/root", []string{
			certManagerObject("Certificate", "serving", serving+"issuerRef: {name: middle}"),
			certManagerObject("Issuer", "middle", "ca: {secretName: middle}"),
			certManagerObject("Certificate", "middle", "secretName: middle, isCA: true, issuerRef: {name: root}"),
			certManagerObject("Issuer", "root", "ca: {secretName: root}"),
			certManagerObject("Certificate", "root", "secretName: root, isCA: true"),
		}, 4},
	} {
		t.Run(test.name, func(t *testing.T) {
			overlay := overlayOf(append(test.objects, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hooks
  annotations:
    `+test.annotation+`
webhooks: [{name: a.example.com, clientConfig: {service: {name: hooks, namespace: system}}}]`)...)
			original, dir := overlay.DeepCopy(), t.TempDir()
			objects := must(fulfil(overlay, dir))

			for _, object := range objects {
				if strings.Contains(object.GetAPIVersion(), "cert-manager") {
					t.Errorf("%s is left", manifest.Describe(object))
				}
			}
			hooks := must(manifest.Decode[admissionv1.ValidatingWebhookConfiguration](objects.Find(manifest.KindValidatingWebhook, "", "hooks")))
			secret := must(manifest.Decode[corev1.Secret](objects.Find("Secret", "system", "tls")))
			presented := must(tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"]))
			options := x509.VerifyOptions{DNSName: "hooks.system.svc", Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
			options.Roots.AppendCertsFromPEM(hooks.Webhooks[0].ClientConfig.CABundle)
			options.Intermediates.AppendCertsFromPEM(secret.Data["tls.crt"])
			if chains, err := presented.Leaf.Verify(options); err != nil || len(chains[0]) != test.chain {
				t.Errorf("got the chains %v and %v, want one of length %d", chains, err, test.chain)
			}
			if !reflect.DeepEqual(overlay, original) {
				t.Error("the input was changed")
			}
			if !reflect.DeepEqual(must(fulfil(overlay, dir)), objects) {
				t.Error("a second run gives other objects")
			}
		})
	}
}

func TestFulfilRefuses(t *testing.T) {
	for want, overlay := range map[string]manifest.Set{
		"no spec.secretName": overlayOf(certManagerObject("Certificate", "a", "")),
		"sign each other": overlayOf(
			certManagerObject("Certificate", "a", "secretName: a, isCA: true, issuerRef: {name: a}"),
			certManagerObject("Issuer", "a", "ca: {secretName: a}")),
		"cannot sign others": overlayOf(
			certManagerObject("Certificate", "leaf", "secretName: leaf"),
			certManagerObject("Issuer", "leaf", "ca: {secretName: leaf}"),
			certManagerObject("Certificate", "b", "secretName: b, issuerRef: {name: leaf}")),
	} {
		if _, err := fulfil(overlay, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
