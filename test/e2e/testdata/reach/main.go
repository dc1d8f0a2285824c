// This operator serves each Book with mdBook, and calls that Ready once it has read it by every name and address.
// It also registers a webhook by itself, and serves an API of its own.
package main

import (
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var (
	//go:embed book.yaml.txt
	bookObjects string
	//go:embed webhook.yaml.txt
	webhookObjects string
)

func newBook() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Book"}}
}

func apply(ctx context.Context, c client.Client, objects string, owner client.Object) error {
	for text := range strings.SplitSeq(objects, "---\n") {
		object := &unstructured.Unstructured{}
		must(yaml.Unmarshal([]byte(text), &object.Object))
		if owner != nil {
			object.SetNamespace(owner.GetNamespace())
			must(ctrl.SetControllerReference(owner, object, c.Scheme()))
		}
		if err := c.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	book, pod := newBook(), &corev1.Pod{}
	if err := r.Get(ctx, req.NamespacedName, book); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	if book.Object["status"] == nil {
		if err := apply(ctx, r, strings.NewReplacer("NAME", req.Name, "IMAGE", os.Getenv("VIEWER_IMAGE")).Replace(bookObjects), book); err != nil {
			return result, err
		}
	}
	err = r.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: req.Name + "-0"}, pod)
	for _, host := range []string{"NAME.SPACE.svc", "NAME.SPACE", pod.Status.PodIP + ":3000", "NAME-all.SPACE.svc.cluster.local:3000", "NAME-0.NAME-all.SPACE.svc:3000"} {
		if err == nil {
			err = read(strings.NewReplacer("NAME", req.Name, "SPACE", req.Namespace).Replace(host))
		}
	}
	condition := map[string]any{"type": "Ready", "status": "True", "reason": "Read"}
	// The error goes nowhere that ctrldev reads.
	if err != nil {
		condition["status"], condition["reason"], result.RequeueAfter = "False", "Unread", 300*time.Millisecond
	}
	if status := map[string]any{"conditions": []any{condition}}; !reflect.DeepEqual(book.Object["status"], status) {
		book.Object["status"] = status
		return result, r.Status().Update(ctx, book)
	}
	return result, nil
}

func read(host string) error {
	var page strings.Builder
	if err := fetch(&page, "http://"+host); err != nil || strings.Contains(page.String(), "Once upon a time") {
		return err
	}
	return errors.New("this is another book")
}

// fetch makes a new connection each time.
func fetch(to io.Writer, url string) error {
	config := ctrl.GetConfigOrDie()
	secure, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: config.CAFile}})
	must(err)
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure}}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(to, response.Body)
	return err
}

type counter int

func (c *counter) Write(p []byte) (int, error) { *c += counter(len(p)); return len(p), nil }

func serveAPI(address string) {
	http.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello from the librarian") })
	http.HandleFunc("/fetch", func(w http.ResponseWriter, r *http.Request) {
		var size counter
		began := time.Now()
		if err := fetch(&size, r.FormValue("url")); err != nil {
			fmt.Fprint(w, err)
			return
		}
		fmt.Fprintf(w, "fetched %d bytes in %d ns", size, time.Since(began))
	})
	must(http.ListenAndServe(address, nil))
}

func serveWebhook(ctx context.Context, c client.Client, address string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("hooks.library.svc", nil, nil)
	must(err)
	pair, err := tls.X509KeyPair(certificate, key)
	must(err)
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{pair}})
	must(err)
	must(apply(ctx, c, webhookObjects, nil))
	var own admissionv1.ValidatingWebhookConfigurationList
	must(c.List(ctx, &own, client.MatchingLabels{"app": "librarian"}))
	for _, configuration := range own.Items {
		patch := client.StrategicMergeFrom(configuration.DeepCopy())
		configuration.Webhooks[0].ClientConfig.CABundle = certificate
		must(c.Patch(ctx, &configuration, patch))
	}
	hooks := http.NewServeMux()
	hooks.Handle("/deny", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Denied("the librarian says no")
	})})
	must(http.Serve(listener, hooks))
}

func main() {
	api, webhook := flag.String("api-bind-address", ":8090", ""), flag.String("webhook-bind-address", ":9443", "")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	must(err)
	direct, err := client.New(mgr.GetConfig(), client.Options{})
	must(err)
	go serveAPI(*api)
	go serveWebhook(ctx, direct, *webhook)
	must(ctrl.NewControllerManagedBy(mgr).For(newBook()).Complete(reconciler{direct}))
	must(mgr.Start(ctx))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
