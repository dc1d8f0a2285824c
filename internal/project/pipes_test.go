package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/project"
)

// A reader that opens one of these pipes waits until the test's time is up.
func TestNoNamedPipeIsOpened(t *testing.T) {
	t.Setenv("GOWORK", "")
	const files = "-- Makefile --\ninclude more.mk\ngenerate:\n\tcontroller-gen object paths=./...\n" +
		"-- api/a.proto --\nimport \"b.proto\";\n// ctrldev:kind\nmessage A {}\n"
	root := extract(t, txtar.Parse([]byte(managerMain+managerDeployment+files)), t.TempDir())
	for name := range strings.FieldsSeq("more.mk go.work mise.toml buf.yaml api/b.proto PROJECT Dockerfile skaffold.yaml .ko.yaml cmd/other.go") {
		must(t, syscall.Mkfifo(filepath.Join(root, name), 0o600))
	}
	p, err := project.Load(t.Context(), root, config.Operator{})
	must(t, err)
	p.Generators.Proto.Inputs()
	_, err = p.Render(t.Context())
	must(t, err)

	must(t, os.Rename(filepath.Join(root, "more.mk"), filepath.Join(root, "go.mod")))
	if _, err := project.Load(t.Context(), root, config.Operator{}); !strings.Contains(fmt.Sprint(err), "go.mod is not a regular file") {
		t.Errorf("got %v", err)
	}
}
