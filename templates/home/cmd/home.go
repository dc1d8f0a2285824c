package main

import (
	"errors"
	"flag"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/home/internal/bulb"
	"example.com/home/internal/controller"
	webhookv1 "example.com/home/internal/webhook/v1"
)

var bulbService = flag.String("bulb-service", "", "URL of the bulb service; by default the manager simulates one")

const pollInterval = 5 * time.Second

// setUpHome adds both controllers and the conversion webhook.
func setUpHome(mgr ctrl.Manager) (err error) {
	bulbs := bulb.Client{URL: strings.TrimSuffix(*bulbService, "/")}
	if bulbs.URL == "" {
		if bulbs.URL, err = simulateBulbs(mgr); err != nil {
			return err
		}
	}
	setupLog.Info("Using the bulb service", "url", bulbs.URL+"/bulbs/")

	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		err = webhookv1.SetupLightWebhookWithManager(mgr)
	}
	return errors.Join(err,
		(&controller.RoomReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr),
		(&controller.LightReconciler{Client: mgr.GetClient(), Bulbs: bulbs, PollInterval: pollInterval}).SetupWithManager(mgr),
	)
}

// simulateBulbs serves bulbs on loopback for as long as the manager runs, and returns their URL.
// They are forgotten at a restart, as in a power cut, and the Light controller sets them again.
func simulateBulbs(mgr ctrl.Manager) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &manager.Server{Name: "bulbs", Server: &http.Server{Handler: bulb.NewSimulator()}, Listener: listener}
	return "http://" + listener.Addr().String(), mgr.Add(server)
}
