package controller_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"example.com/markdownview/internal/controller"
	"example.com/markdownview/internal/testenv"
)

func TestMetricsGoWithTheView(t *testing.T) {
	t.Parallel()
	view := createView(t)
	await := func(want map[string]float64) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if got := gaugesOf(t, view.Namespace); !maps.Equal(got, want) {
				return fmt.Errorf("the gauges are %v, want %v", got, want)
			}
			return nil
		})
	}

	reportRollout(t, view, 1)
	await(map[string]float64{"markdownview_available": 1, "markdownview_degraded": 0, "markdownview_ready_replicas": 1})

	testenv.Must(t, env.Client.Delete(t.Context(), view))
	await(nil)
}

func TestMetricsNeedAnAllowedToken(t *testing.T) {
	t.Parallel()
	namespace := env.Namespace(t)
	reader, stranger := bearer(t, namespace, "reader"), bearer(t, namespace, "stranger")
	testenv.Must(t, env.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:monitoring"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: "reader"}},
	}))

	httpClient, err := rest.HTTPClientFor(env.Config)
	testenv.Must(t, err)
	filter, err := controller.MetricsFilter(env.Config, httpClient)
	testenv.Must(t, err)
	endpoint, err := filter(logr.Discard(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	testenv.Must(t, err)

	for authorization, want := range map[string]int{
		"":               http.StatusUnauthorized,
		"Bearer made-up": http.StatusUnauthorized,
		stranger:         http.StatusForbidden,
		reader:           http.StatusOK,
	} {
		// The API server takes a moment to learn of a new binding.
		testenv.Eventually(t, func() error {
			request, response := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
			request.Header.Set("Authorization", authorization)
			if endpoint.ServeHTTP(response, request); response.Code != want {
				return fmt.Errorf("got the status %d, want %d", response.Code, want)
			}
			return nil
		})
	}
}

// bearer returns the Authorization header of a new ServiceAccount.
func bearer(t *testing.T, namespace, name string) string {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	testenv.Must(t, env.Client.Create(t.Context(), account))
	request := &authenticationv1.TokenRequest{}
	testenv.Must(t, env.Client.SubResource("token").Create(t.Context(), account, request))
	return "Bearer " + request.Status.Token
}

func gaugesOf(t *testing.T, namespace string) map[string]float64 {
	t.Helper()
	families, err := metrics.Registry.Gather()
	testenv.Must(t, err)
	gauges := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if label.GetName() == "namespace" && label.GetValue() == namespace {
					gauges[family.GetName()] = series.GetGauge().GetValue()
				}
			}
		}
	}
	return gauges
}
