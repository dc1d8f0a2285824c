// Package plane holds what the suites share.
package plane

import (
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// New returns an Environment that serves Widgets.
func New() *envtest.Environment {
	return &envtest.Environment{CRDDirectoryPaths: []string{"../crds"}, ErrorIfCRDPathMissing: true}
}

// Start starts env until the test ends, and returns an administrator's client.
func Start(t *testing.T, env *envtest.Environment) client.WithWatch {
	t.Helper()
	config, err := env.Start()
	Must(t, err)
	t.Cleanup(func() { Must(t, env.Stop()) })
	return Client(t, config)
}

func Client(t *testing.T, config *rest.Config) client.WithWatch {
	t.Helper()
	c, err := client.NewWithWatch(config, client.Options{})
	Must(t, err)
	return c
}

func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func Eventually(t *testing.T, check func() error) {
	t.Helper()
	err := check()
	for deadline := time.Now().Add(2 * time.Minute); err != nil && time.Now().Before(deadline); err = check() {
		time.Sleep(20 * time.Millisecond)
	}
	Must(t, err)
}

func Meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

// Object returns an object of the group example.com.
func Object(version, kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("example.com/" + version)
	object.SetKind(kind)
	object.SetNamespace("default")
	object.SetName(name)
	return object
}

// Token returns a token of a new service account.
func Token(t *testing.T, c client.Client, name string) string {
	t.Helper()
	account, request := &corev1.ServiceAccount{ObjectMeta: Meta(name)}, &authenticationv1.TokenRequest{}
	Must(t, c.Create(t.Context(), account))
	Must(t, c.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}
