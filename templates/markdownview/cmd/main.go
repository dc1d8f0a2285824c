// The manager runs the MarkdownView controller and its webhooks.
package main

import (
	"cmp"
	"flag"
	"net"
	"os"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	viewv1 "example.com/markdownview/api/v1"
	"example.com/markdownview/internal/controller"
	webhookv1 "example.com/markdownview/internal/webhook/v1"
	// +kubebuilder:scaffold:imports
)

const defaultViewerImage = "peaceiris/mdbook:v0.5.0"

var setupLog = ctrl.Log.WithName("setup")

func main() {
	var (
		metricsAddress = flag.String("metrics-bind-address", "0", "address of the HTTPS metrics endpoint, or 0 for none")
		metricsCerts   = flag.String("metrics-cert-path", "", "directory with the metrics endpoint's tls.crt and tls.key")
		webhookAddress = flag.String("webhook-bind-address", ":9443", "address of the webhook server")
		webhookCerts   = flag.String("webhook-cert-path", "", "directory with the webhook server's tls.crt and tls.key")
		probeAddress   = flag.String("health-probe-bind-address", ":8081", "address of /healthz and /readyz")
		leaderElect    = flag.Bool("leader-elect", false, "reconcile only while this replica holds the Lease")
		viewerImage    = flag.String("viewer-image", cmp.Or(os.Getenv("VIEWER_IMAGE"), defaultViewerImage),
			"image for the views that name none; also read from VIEWER_IMAGE")
		logOptions zap.Options
	)
	logOptions.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logOptions)))

	webhookHost, webhookPort, err := splitAddress(*webhookAddress)
	exitOn(err, "Cannot use --webhook-bind-address")

	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(viewv1.AddToScheme(scheme))
	// +kubebuilder:scaffold:scheme

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme,
		Cache:  controller.CacheOptions(),
		Metrics: metricsserver.Options{
			BindAddress:    *metricsAddress,
			CertDir:        *metricsCerts,
			SecureServing:  true,
			FilterProvider: controller.MetricsFilter,
		},
		WebhookServer:          webhook.NewServer(webhook.Options{Host: webhookHost, Port: webhookPort, CertDir: *webhookCerts}),
		HealthProbeBindAddress: *probeAddress,
		LeaderElection:         *leaderElect,
		LeaderElectionID:       "markdownview.view.example.com",
		// The next leader need not wait for the Lease to expire. This is safe
		// only because the process exits as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	})
	exitOn(err, "Cannot create the manager")

	reconciler := &controller.MarkdownViewReconciler{
		Client:      mgr.GetClient(),
		APIReader:   mgr.GetAPIReader(),
		Recorder:    mgr.GetEventRecorder("markdownview"),
		ViewerImage: *viewerImage,
	}
	exitOn(reconciler.SetupWithManager(mgr), "Cannot set up the controller")

	ready := healthz.Ping
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		exitOn(webhookv1.SetupMarkdownViewWebhookWithManager(mgr, *viewerImage), "Cannot set up the webhooks")
		// A ready pod is sent admission requests, so it must be able to answer them.
		ready = mgr.GetWebhookServer().StartedChecker()
	}
	// +kubebuilder:scaffold:builder

	exitOn(mgr.AddHealthzCheck("ping", healthz.Ping), "Cannot add the liveness check")
	exitOn(mgr.AddReadyzCheck("serving", ready), "Cannot add the readiness check")

	setupLog.Info("Starting the manager", "viewerImage", *viewerImage)
	exitOn(mgr.Start(ctrl.SetupSignalHandler()), "The manager failed")
}

func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(digits)
	}
	return host, port, err
}

func exitOn(err error, message string) {
	if err != nil {
		setupLog.Error(err, message)
		os.Exit(1)
	}
}
