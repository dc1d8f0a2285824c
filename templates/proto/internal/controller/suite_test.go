package controller_test

import (
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	sourcev1 "example.com/proto/api/v1"
	"example.com/proto/internal/controller"
	"example.com/proto/internal/testenv"
)

var env = &testenv.Environment{
	APIs:  []func(*runtime.Scheme) error{sourcev1.AddToScheme},
	Cache: controller.CacheOptions(),
	Setup: func(mgr ctrl.Manager) error {
		return (&controller.RepositoryReconciler{Client: mgr.GetClient(), APIReader: mgr.GetAPIReader()}).SetupWithManager(mgr)
	},
}

func TestMain(m *testing.M) { os.Exit(env.Run(m)) }
