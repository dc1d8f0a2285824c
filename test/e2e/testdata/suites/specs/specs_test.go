package specs

import (
	"context"
	"os"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/suites/plane"
)

var admin client.Client

// The control plane starts before m.Run, where Go's test cache does not look.
func TestMain(m *testing.M) {
	env := plane.New()
	config, err := env.Start()
	if err == nil {
		admin, err = client.New(config, client.Options{})
	}
	if err == nil {
		m.Run()
		err = env.Stop()
	}
	if err != nil {
		panic(err)
	}
}

func TestSpecs(t *testing.T) { ginkgo.RunSpecs(t, "Widgets") }

var _ = ginkgo.Describe("A Widget", func() {
	ginkgo.It("can be created", func(ctx context.Context) {
		if err := admin.Create(ctx, plane.Object("v1", "Widget", "one")); err != nil {
			ginkgo.Fail(err.Error())
		}
	})
	ginkgo.It("is round", func() {
		if os.Getenv("SHAPE") != "round" {
			ginkgo.Fail("it has corners")
		}
	})
	ginkgo.It("can fly", func() { ginkgo.Skip("no wings") })
})
