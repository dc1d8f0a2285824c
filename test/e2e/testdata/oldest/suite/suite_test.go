package suite

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestOnlyTheAdministratorCreates(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	create := func(config *rest.Config) error {
		c, err := client.New(config, client.Options{})
		must(err)
		widget := &unstructured.Unstructured{}
		widget.SetAPIVersion("example.com/v1")
		widget.SetKind("Widget")
		widget.SetNamespace("default")
		widget.SetName("first")
		return c.Create(context.Background(), widget)
	}

	env := &envtest.Environment{CRDDirectoryPaths: []string{"../crds"}, ErrorIfCRDPathMissing: true}
	admin, err := env.Start()
	must(err)
	defer func() { must(env.Stop()) }()
	stranger, err := env.AddUser(envtest.User{Name: "stranger"}, nil)
	must(err)
	if err := create(stranger.Config()); !apierrors.IsForbidden(err) {
		t.Errorf("without a role: %v", err)
	}
	must(create(admin))
}
