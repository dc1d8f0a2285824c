// The webhook lets every pod in, with a warning that shows which code has answered.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/fixture/internal/app"
)

func main() {
	port, certs := flag.Int("webhook-port", 9443, "the port to serve on"), flag.String("certs", "", "the certificate's directory")
	flag.Parse()
	go app.Lead("webhook", func(ctx context.Context, client kubernetes.Interface) {
		_, err := client.CoreV1().Secrets(app.Namespace).List(ctx, metav1.ListOptions{})
		log.Print("listing Secrets: ", err)
	})
	log.Fatal(http.ListenAndServeTLS(fmt.Sprint(":", *port), *certs+"/tls.crt", *certs+"/tls.key", http.HandlerFunc(admit)))
}

func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if json.NewDecoder(r.Body).Decode(&review) == nil && review.Request != nil {
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Warnings: []string{"webhook one"}}
		_ = json.NewEncoder(w).Encode(review)
	}
}
