// The manager runs the operator's controllers and webhooks.
package main

import (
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

	"example.com/PROJECTNAME/internal/controller"
	// +kubebuilder:scaffold:imports
)

var setupLog = ctrl.Log.WithName("setup")

func main() {
	var (
		metricsAddress = flag.String("metrics-bind-address", "0", "address of the HTTPS metrics endpoint, or 0 for none")
		metricsCerts   = flag.String("metrics-cert-path", "", "directory with the metrics endpoint's tls.crt and tls.key")
		webhookAddress = flag.String("webhook-bind-address", ":9443", "address of the webhook server")
		webhookCerts   = flag.String("webhook-cert-path", "", "directory with the webhook server's tls.crt and tls.key")
		probeAddress   = flag.String("health-probe-bind-address", ":8081", "address of /healthz and /readyz")
		leaderElect    = flag.Bool("leader-elect", false, "reconcile only while this replica holds the Lease")
		logOptions     zap.Options
	)
	logOptions.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logOptions)))

	webhookHost, webhookPort, err := splitAddress(*webhookAddress)
	exitOn(err, "Cannot use --webhook-bind-address")

	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	// +kubebuilder:scaffold:scheme

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme,
		Metrics: metricsserver.Options{
			BindAddress:    *metricsAddress,
			CertDir:        *metricsCerts,
			SecureServing:  true,
			FilterProvider: controller.MetricsFilter,
		},
		WebhookServer:          webhook.NewServer(webhook.Options{Host: webhookHost, Port: webhookPort, CertDir: *webhookCerts}),
		HealthProbeBindAddress: *probeAddress,
		LeaderElection:         *leaderElect,
		LeaderElectionID:       "PROJECTNAME.example.com",
		// The next leader need not wait for the Lease to expire. This is safe
		// only because the process exits as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	})
	exitOn(err, "Cannot create the manager")

	// +kubebuilder:scaffold:builder

	ready := healthz.Ping
	if *webhookCerts != "" {
		// A ready pod is sent the API server's calls to webhooks, so it must be able to answer them.
		ready = mgr.GetWebhookServer().StartedChecker()
	}
	exitOn(mgr.AddHealthzCheck("ping", healthz.Ping), "Cannot add the liveness check")
	exitOn(mgr.AddReadyzCheck("serving", ready), "Cannot add the readiness check")

	setupLog.Info("Starting the manager")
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
