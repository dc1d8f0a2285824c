package e2e_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestProto adds APIs with every type and marker to the proto template. The tests
// in testdata/proto/roundtrip send their generated types through the API server.
func TestProto(t *testing.T) {
	harness.HostPorts.Enter(t)
	const (
		enclosures = "config/crd/bases/zoo.example.com_enclosures.yaml"
		imported   = "proto/shared/shared.proto"
	)
	p := harness.New(t)
	p.Run(t, "init", "--template", "proto", "--name", "proto")
	harness.Must(t, os.CopyFS(p.Dir, os.DirFS("testdata/proto")))
	p.Commit(t)

	p.Run(t, "inspect").Contains(t, "proto/zoo/v1/specimen.proto", "read from buf.yaml", "protoc-gen-go").Lacks(t, "service.proto")
	p.MustFail(t, 1, "generate", "--check").
		Contains(t, "api/shared/shared.pb.go", "api/zoo/v1/specimen.pb.go", enclosures+" is not deployed until").
		Lacks(t, "api/v1/", "repositories", "service")
	if changes := p.Changes(t); changes != "" {
		t.Fatalf("the check changed the project:\n%s", changes)
	}

	p.Edit(t, "config/crd/kustomization.yaml", "- bases/", "- bases/zoo.example.com_enclosures.yaml\n- bases/zoo.example.com_specimens.yaml\n- bases/")
	dev := p.Start(t, "dev", "--cluster=local", "-v")
	dev.WaitFor(t, "Watching")

	t.Run("the generated types go through the API server unchanged", func(t *testing.T) {
		p.With("KUBECONFIG="+p.Cluster(t).Kubeconfig).Exec(t, "go", "test", "-v", "-count=1", "-vet=off", "-ldflags=-s -w", "./roundtrip").
			Contains(t, "PASS: TestRandomMessagesComeBackEqual")
	})

	t.Run("subresources and columns work", func(t *testing.T) {
		p.Write(t, "pen.json", `{"apiVersion": "zoo.example.com/v1", "kind": "Enclosure", "metadata": {"name": "pen"}, "spec": {"name": "north", "sand": ""}}`)
		p.Run(t, "kubectl", "create", "-f", "pen.json")
		p.Run(t, "kubectl", "scale", "cage/pen", "--replicas=7")
		p.Run(t, "kubectl", "get", "zoo", "--field-selector=spec.name=north").Contains(t, "AREA, M2", "100")
		awaitField(t, p, "enclosure/pen", ".spec.animals", "7")
	})

	t.Run("dev follows an imported file, through a mistake", func(t *testing.T) {
		const latitude = "  double latitude = 2;\n"
		dev.Discard()
		undo := p.Edit(t, imported, latitude, latitude+"  repeated Place within = 3;\n")
		dev.WaitFor(t, fmt.Sprintf("%s:%d: Place contains itself through Place.within", imported, p.Line(t, imported, "within")))
		undo()
		p.Edit(t, imported, latitude, latitude+"  // How high it is.\n  float height = 3;\n")
		awaitField(t, p, "crd/enclosures.zoo.example.com", "..spec.properties.place.properties.height.description", "How high it is.")
	})

	t.Run("dev rebuilds the manager with a new field", func(t *testing.T) {
		p.Edit(t, "proto/source/v1/repository.proto", "paths = 7;\n", "paths = 7;\n  // +kubebuilder:default=3\n  optional int64 retries = 8;\n")
		p.Edit(t, "internal/controller/settings.go", `"REPOSITORY_URL":`, `"RETRIES": fmt.Sprint(spec.GetRetries()), "REPOSITORY_URL":`)
		awaitField(t, p, "configmap/sample", ".data.RETRIES", "3")
	})

	dev.Interrupt(t)

	t.Run("up restores a lost file, and runs nothing after that", func(t *testing.T) {
		up := func() harness.Result { return p.Run(t, "up", "-v", "--run=none", "--no-samples") }
		harness.Must(t, os.Remove(p.Path("config/crd/bases/zoo.example.com_specimens.yaml")))
		up().Contains(t, "Compiling the .proto files")
		up().Lacks(t, "Compiling the .proto files", "Running controller-gen")
	})
}
