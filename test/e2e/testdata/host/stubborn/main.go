// This manager makes no concession to running outside a pod. It has no flags, knows only the in-cluster
// configuration, always elects a leader, and issues its own certificate, which it awaits in the default directory.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const port = 9443

func main() {
	config, err := rest.InClusterConfig()
	must(err)
	ctx := ctrl.SetupSignalHandler()
	issueCertificate(ctx, kubernetes.NewForConfigOrDie(config))

	mgr, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection:   true,
		LeaderElectionID: "stubborn",
		Metrics:          metricsserver.Options{BindAddress: "0"},
		WebhookServer:    webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: port}),
	})
	must(err)
	mgr.GetWebhookServer().Register("/deny", &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.Denied("the stubborn manager says no")
		}),
	})
	go func() {
		<-mgr.Elected()
		fmt.Println("leading")
	}()
	must(mgr.Start(ctx))
}

func issueCertificate(ctx context.Context, client kubernetes.Interface) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("stubborn.stubborn.svc", nil, nil)
	must(err)
	secrets := client.CoreV1().Secrets("stubborn")
	secret, err := secrets.Get(ctx, "stubborn", metav1.GetOptions{})
	must(err)
	secret.Data = map[string][]byte{"tls.crt": certificate, "tls.key": key}
	_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	must(err)

	configurations := client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configuration, err := configurations.Get(ctx, "stubborn", metav1.GetOptions{})
	must(err)
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig.CABundle = certificate
	}
	_, err = configurations.Update(ctx, configuration, metav1.UpdateOptions{})
	must(err)

	for ; ; time.Sleep(20 * time.Millisecond) {
		mounted, _ := os.ReadFile(filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs", "tls.crt"))
		if string(mounted) == string(certificate) {
			return
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
