package cases

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/suites/plane"
)

func init() { _ = extensionsv1.AddToScheme(scheme.Scheme) }

func validatingWebhooks() []*registrationv1.ValidatingWebhookConfiguration {
	return []*registrationv1.ValidatingWebhookConfiguration{{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets"},
		TypeMeta:   metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "widgets.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig: registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Path: new("admit")}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{"example.com"}, APIVersions: []string{"v1"}, Resources: []string{"widgets"}},
			}},
		}},
	}}
}

func webhookAddress(env *envtest.Environment) string {
	return net.JoinHostPort(env.WebhookInstallOptions.LocalServingHost, strconv.Itoa(env.WebhookInstallOptions.LocalServingPort))
}

func serveWebhooks(t *testing.T, env *envtest.Environment) {
	mux := http.NewServeMux()
	mux.HandleFunc("/admit", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.Name != "bad"}
		_ = json.NewEncoder(w).Encode(review)
	})
	mux.HandleFunc("/convert", func(w http.ResponseWriter, r *http.Request) {
		var review extensionsv1.ConversionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &extensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			var object map[string]any
			_ = json.Unmarshal(raw.Raw, &object)
			object["apiVersion"], object["converted"] = review.Request.DesiredAPIVersion, true
			converted, _ := json.Marshal(object)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: converted})
		}
		_ = json.NewEncoder(w).Encode(review)
	})
	listener, err := net.Listen("tcp", webhookAddress(env))
	plane.Must(t, err)
	server, dir := &http.Server{Handler: mux}, env.WebhookInstallOptions.LocalServingCertDir
	go server.ServeTLS(listener, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	t.Cleanup(func() { _ = server.Close() })
}

func testAdmission(t *testing.T, admin client.Client) {
	plane.Must(t, admin.Create(t.Context(), plane.Object("v1", "Widget", "good")))
	if err := admin.Create(t.Context(), plane.Object("v1", "Widget", "bad")); err == nil || !strings.Contains(err.Error(), "denied") {
		t.Errorf("creating a bad Widget: %v", err)
	}
}

func definition(kind string, versions ...string) *extensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	crd := &extensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural + ".example.com"}}
	crd.Spec.Group, crd.Spec.Scope, crd.Spec.Names.Kind, crd.Spec.Names.Plural = "example.com", extensionsv1.NamespaceScoped, kind, plural
	for i, version := range versions {
		crd.Spec.Versions = append(crd.Spec.Versions, extensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Schema: &extensionsv1.CustomResourceValidation{OpenAPIV3Schema: &extensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
		})
	}
	return crd
}

func testConversion(t *testing.T, env *envtest.Environment, admin client.Client) {
	crd := definition("Gadget", "v1", "v2")
	crd.Spec.Conversion = &extensionsv1.CustomResourceConversion{Strategy: extensionsv1.WebhookConverter, Webhook: &extensionsv1.WebhookConversion{
		ConversionReviewVersions: []string{"v1"},
		ClientConfig:             &extensionsv1.WebhookClientConfig{URL: new("https://" + webhookAddress(env) + "/convert"), CABundle: env.WebhookInstallOptions.LocalServingCAData},
	}}
	plane.Must(t, admin.Create(t.Context(), crd))
	plane.Eventually(t, func() error { return admin.Create(t.Context(), plane.Object("v1", "Gadget", "one")) })
	gadget := plane.Object("v2", "Gadget", "one")
	plane.Eventually(t, func() error { return admin.Get(t.Context(), client.ObjectKeyFromObject(gadget), gadget) })
	if gadget.Object["converted"] != true {
		t.Errorf("got %v", gadget.Object)
	}
}

// testUpdateAtOnce conflicts with anything that writes a CRD after it is established.
func testUpdateAtOnce(t *testing.T, admin client.WithWatch) {
	for i := range 5 {
		crd := definition(fmt.Sprint("Part", i), "v1")
		plane.Must(t, admin.Create(t.Context(), crd))
		changes, err := admin.Watch(t.Context(), &extensionsv1.CustomResourceDefinitionList{},
			client.MatchingFields{"metadata.name": crd.Name}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: crd.ResourceVersion}})
		plane.Must(t, err)
		for established := false; !established; {
			crd = (<-changes.ResultChan()).Object.(*extensionsv1.CustomResourceDefinition)
			for _, condition := range crd.Status.Conditions {
				established = established || condition.Type == extensionsv1.Established && condition.Status == extensionsv1.ConditionTrue
			}
		}
		changes.Stop()
		time.Sleep(time.Duration(i) * 30 * time.Millisecond)
		crd.Labels = map[string]string{"updated": "true"}
		plane.Must(t, admin.Update(t.Context(), crd))
	}
}
