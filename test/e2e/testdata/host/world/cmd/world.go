package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
)

// addWorld converts Distances, and prints the variables and files that the manager finds.
func addWorld(mgr ctrl.Manager) {
	mgr.GetWebhookServer().Register("/convert", http.HandlerFunc(convert))
	for _, variable := range os.Environ() {
		fmt.Println("variable", variable)
	}
	go printChanges("named", os.Getenv("GREETING_FILE"))
	go printChanges("fixed", "/etc/world/greeting")
	go printChanges("subPath", "/greeting.txt")
	go printChanges("namespace", "/var/run/secrets/kubernetes.io/serviceaccount/namespace")
}

func printChanges(label, path string) {
	for last := ""; ; time.Sleep(100 * time.Millisecond) {
		if text, _ := os.ReadFile(path); string(text) != last {
			last = string(text)
			fmt.Printf("file %s: %s\n", label, last)
		}
	}
}

// convert turns the metres of v1 into the centimetres of v2, and back.
func convert(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not a ConversionReview", http.StatusBadRequest)
		return
	}
	request := review.Request
	review.Request, review.Response = nil, &apiextensionsv1.ConversionResponse{UID: request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range request.Objects {
		distance := &unstructured.Unstructured{}
		if err := distance.UnmarshalJSON(raw.Raw); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		metres, _, _ := unstructured.NestedInt64(distance.Object, "spec", "metres")
		centimetres, _, _ := unstructured.NestedInt64(distance.Object, "spec", "centimetres")
		if strings.HasSuffix(request.DesiredAPIVersion, "/v1") {
			distance.Object["spec"] = map[string]any{"metres": centimetres / 100}
		} else {
			distance.Object["spec"] = map[string]any{"centimetres": metres * 100}
		}
		distance.SetAPIVersion(request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: distance})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
