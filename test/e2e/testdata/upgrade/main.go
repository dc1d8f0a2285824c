// This operator keeps a Deployment and a ConfigMap for each Database, which has two versions.
// It is sound. Tests commit it, and then edit faults into it.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size   int32  `json:"size"`
		Zone   string `json:"zone,omitempty"`
		Backup struct {
			Daily  bool   `json:"daily,omitempty"`
			Bucket string `json:"bucket,omitempty"`
		} `json:"backup,omitzero"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	} `json:"status"`
}

func (d *Database) DeepCopyObject() runtime.Object {
	copied := *d
	d.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Database `json:"items"`
}

func (l *DatabaseList) DeepCopyObject() runtime.Object {
	copied := *l
	copied.Items = slices.Clone(l.Items)
	return &copied
}

// convert serves v1beta1, in which the size is called replicas.
func convert(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	from, to := "size", "replicas"
	if review.Request.DesiredAPIVersion == "example.com/v1" {
		from, to = to, from
	}
	for _, raw := range review.Request.Objects {
		var object map[string]any
		_ = json.Unmarshal(raw.Raw, &object)
		object["apiVersion"] = review.Request.DesiredAPIVersion
		if spec, _ := object["spec"].(map[string]any); spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		raw.Raw, _ = json.Marshal(object)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, raw)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func main() {
	metrics := flag.String("metrics-bind-address", "0", "address of the metrics")
	port := flag.Int("webhook-port", 9443, "port of the webhooks")
	certificates := flag.String("webhook-cert-path", "", "directory of the webhooks' certificate")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: *metrics}, WebhookServer: webhook.NewServer(webhook.Options{Port: *port, CertDir: *certificates}),
	})
	if err != nil {
		log.Fatal(err)
	}
	mgr.GetWebhookServer().Register("/convert", http.HandlerFunc(convert))
	err = ctrl.NewControllerManagedBy(mgr).For(&Database{}).Owns(&appsv1.Deployment{}).Owns(&corev1.ConfigMap{}).
		Complete(&reconciler{mgr.GetClient(), mgr.GetAPIReader()})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}
