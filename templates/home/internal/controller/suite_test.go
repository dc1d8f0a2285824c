package controller_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	homev1 "example.com/home/api/v1"
	"example.com/home/internal/bulb"
	"example.com/home/internal/controller"
	"example.com/home/internal/testenv"
)

var (
	bulbs bulb.Client
	// outage makes the bulb service fail, and refusedRemovals counts the removals that it then refuses.
	outage          atomic.Bool
	refusedRemovals atomic.Int32
)

var env = &testenv.Environment{
	APIs: []func(*runtime.Scheme) error{homev1.AddToScheme},
	Setup: func(mgr ctrl.Manager) error {
		if err := (&controller.RoomReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr); err != nil {
			return err
		}
		return (&controller.LightReconciler{Client: mgr.GetClient(), Bulbs: bulbs, PollInterval: 100 * time.Millisecond}).SetupWithManager(mgr)
	},
}

func TestMain(m *testing.M) {
	simulator := bulb.NewSimulator()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !outage.Load() {
			simulator.ServeHTTP(w, r)
			return
		}
		if r.Method == http.MethodDelete {
			refusedRemovals.Add(1)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	bulbs.URL = service.URL
	status := env.Run(m)
	service.Close()
	os.Exit(status)
}

// edit patches object with what change does to it.
func edit(t *testing.T, object client.Object, change func()) {
	t.Helper()
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	testenv.Must(t, env.Client.Patch(t.Context(), object, patch))
}

// await refreshes object until done.
func await(t *testing.T, object client.Object, what string, done func() bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil || done() {
			return err
		}
		return fmt.Errorf("want %s, got %+v", what, object)
	})
}

func awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there, with the finalizers %v", object.GetName(), object.GetFinalizers())
		}
		return nil
	})
}

// hasReason reports whether Ready describes the object's current spec, for the given reason.
func hasReason(object client.Object, conditions []metav1.Condition, reason string) bool {
	ready := meta.FindStatusCondition(conditions, homev1.ConditionReady)
	return ready != nil && ready.ObservedGeneration == object.GetGeneration() && ready.Reason == reason
}
