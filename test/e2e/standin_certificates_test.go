package e2e_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/test/harness"
)

const readyPath = `{.status.conditions[?(@.type=="Ready")]['status','reason']}`

func certManagerCRD(kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.cert-manager.io},
  spec: {group: cert-manager.io, scope: %[3]s, names: {kind: %[2]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind, scope)
}

func certManagerYAML(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: cert-manager.io/v1, kind: %s, metadata: {name: %s, namespace: default}, spec: {%s}}", kind, name, spec)
}

func certificateYAML(name, spec string) string {
	return certManagerYAML("Certificate", name, "secretName: "+name+", "+spec)
}

// injectableYAML is a webhook without rules, which is never called.
func injectableYAML(name, annotation string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s, annotations: {%[2]s}},
  webhooks: [{name: %[1]s.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://db.example.com"}}]}`, name, annotation)
}

// awaitIssued returns a Secret of the default namespace, once its certificate is another than old, which may be nil.
func awaitIssued(t *testing.T, cluster *harness.Cluster, name string, old *x509.Certificate) (secret *corev1.Secret, leaf *x509.Certificate) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		if secret, err = cluster.Core.CoreV1().Secrets(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{}); err != nil {
			return err
		}
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		if leaf = pair.Leaf; err == nil && leaf.Equal(old) {
			return fmt.Errorf("%s has its old certificate", name)
		}
		return err
	})
	return secret, leaf
}

func awaitTrust(t *testing.T, cluster *harness.Cluster, configuration string, leaf *x509.Certificate) {
	t.Helper()
	harness.Eventually(t, func() error {
		hooks, err := cluster.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), configuration, metav1.GetOptions{})
		if err != nil {
			return err
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(hooks.Webhooks[0].ClientConfig.CABundle)
		_, err = leaf.Verify(x509.VerifyOptions{Roots: roots})
		return err
	})
}

func (p standInProject) testCertificates(t *testing.T) {
	cluster := p.Cluster(t)
	const soonDue = "duration: 1h, renewBefore: 59m58s, privateKey: {algorithm: ECDSA, rotationPolicy: Never}, "
	manifests := func(documents ...string) {
		p.Write(t, "certificates.yaml", "---\n"+strings.Join(append(documents,
			certManagerYAML("Issuer", "self", "selfSigned: {}"),
			certManagerYAML("Issuer", "private", "ca: {secretName: root}"),
			certificateYAML("root", "commonName: root, isCA: true, issuerRef: {name: self}"),
		), "\n---\n"))
		upWithoutManager(t, p.Project)
	}
	p.Write(t, "ctrldev.yaml", "manifests: [certificates.yaml]\n")

	// Those of the manifests are renewed in a cluster without the CRDs.
	manifests(certificateYAML("brief", soonDue+"dnsNames: [db.example.com], issuerRef: {name: self}"),
		injectableYAML("brief", "cert-manager.io/inject-ca-from: default/brief"))
	_, root := awaitIssued(t, cluster, "root", nil)
	_, first := awaitIssued(t, cluster, "brief", nil)
	_, renewed := awaitIssued(t, cluster, "brief", first)
	awaitTrust(t, cluster, "brief", renewed)
	p.Run(t, "kubectl", "delete", "secret/brief")

	// A Certificate waits for its issuer, which arrives with the manifests once the CRDs have.
	p.apply(t, certManagerCRD("Certificate", "Namespaced"), certManagerCRD("Issuer", "Namespaced"), certManagerCRD("ClusterIssuer", "Cluster"))
	p.Run(t, "kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=2m")
	const db = "issuerRef: {name: private}, duration: 48h, usages: [digital signature, server auth], privateKey: {algorithm: ECDSA, size: 384, encoding: PKCS8}, "
	p.apply(t, certificateYAML("db", db+"dnsNames: [db.example.com]"), injectableYAML("db", "cert-manager.io/inject-ca-from: default/db"))
	p.await(t, "certificate/db", `{.status.conditions[0].message}`, "there is no Issuer private")
	manifests()
	p.await(t, "issuer/private", readyPath, "True KeyPairVerified")
	p.await(t, "certificate/root", readyPath, "True Ready")
	p.await(t, "certificate/db", readyPath, "True Ready")
	secret, leaf := awaitIssued(t, cluster, "db", nil)
	if err := leaf.CheckSignatureFrom(root); err != nil {
		t.Errorf("the manifests' CA, from before the CRDs, has not signed it: %v", err)
	}
	if leaf.NotAfter.Sub(leaf.NotBefore) != 48*time.Hour || !slices.Equal(leaf.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}) ||
		leaf.PublicKeyAlgorithm != x509.ECDSA || !bytes.HasPrefix(secret.Data["tls.key"], []byte("-----BEGIN PRIVATE KEY")) {
		t.Errorf("it is valid from %s to %s, for %v, with a key of %s", leaf.NotBefore, leaf.NotAfter, leaf.ExtKeyUsage, leaf.PublicKeyAlgorithm)
	}
	awaitTrust(t, cluster, "db", leaf)

	// A new spec and a lost Secret are each met with one new certificate, and the webhook follows.
	p.apply(t, certManagerYAML("ClusterIssuer", "self", "selfSigned: {}"),
		certificateYAML("db", "dnsNames: [db.example.com], issuerRef: {name: self, kind: ClusterIssuer}"))
	_, leaf = awaitIssued(t, cluster, "db", leaf)
	p.await(t, "certificate/db", "{.status.revision}", "2")
	p.Run(t, "kubectl", "delete", "secret/db")
	_, leaf = awaitIssued(t, cluster, "db", leaf)
	awaitTrust(t, cluster, "db", leaf)
	p.await(t, "certificate/db", "{.status.revision}", "3")
	p.await(t, "clusterissuer/self", readyPath, "True IsReady")

	p.apply(t, certificateYAML("soon", soonDue+"commonName: soon, issuerRef: {name: private}"),
		certificateYAML("wrong", "commonName: wrong, privateKey: {size: 1}, issuerRef: {name: self}"),
		certManagerYAML("Certificate", "rival", "secretName: db, commonName: rival, issuerRef: {name: self}"),
		injectableYAML("direct", "cert-manager.io/inject-ca-from-secret: default/db"))
	_, first = awaitIssued(t, cluster, "soon", nil)
	if _, renewed = awaitIssued(t, cluster, "soon", first); !bytes.Equal(first.RawSubjectPublicKeyInfo, renewed.RawSubjectPublicKeyInfo) {
		t.Error("the key was rotated, against the policy")
	}
	p.Run(t, "kubectl", "delete", "certificate/soon")
	p.await(t, "certificate/wrong", readyPath, "False InvalidSpec")
	p.await(t, "certificate/rival", readyPath, "False IncorrectCertificate")
	p.await(t, "validatingwebhookconfiguration/direct", "{..caBundle}", "")
	p.Run(t, "kubectl", "annotate", "secret/db", "cert-manager.io/allow-direct-injection=true")
	awaitTrust(t, cluster, "direct", leaf)

	// A pod with a container is the real cert-manager. No node has this one, so its status stays as it is set.
	p.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: real, labels: {app.kubernetes.io/name: cert-manager}},
  spec: {schedulerName: none, containers: [{name: controller, image: example.com/none}]}}`)
	p.Run(t, "kubectl", "patch", "pod/real", "--subresource=status", `--patch={"status":{"containerStatuses":[{"name":"controller","containerID":"test://1"}]}}`)
	p.apply(t, certificateYAML("left", "commonName: left, privateKey: {algorithm: Ed25519}, issuerRef: {name: self}"))
	manifests()
	p.await(t, "certificate/left", "{.status}", "")
	p.Run(t, "kubectl", "delete", "pod/real")
	p.await(t, "certificate/left", readyPath, "True Ready")
}
