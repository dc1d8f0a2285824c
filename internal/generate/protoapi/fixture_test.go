package protoapi_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctrldev/ctrldev/internal/generate/protoapi"
	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

const (
	header = `syntax = "proto3";
// +groupName=example.com
package things.v1;
`
	widgetFile = "api/v1/widget.proto"
	widgetCRD  = "config/crd/bases/example.com_widgets.yaml"
)

// widget returns a file whose kind has more markers, and the given fields.
func widget(markers, fields string) string {
	return header + `import "google/protobuf/any.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";

// +ctrldev:kind=Widget
` + markers + "\nmessage WidgetSpec {\n" + fields + "\n}\n"
}

type fixture struct {
	*testing.T
	root   string
	plugin func() (string, error)
}

// newFixture writes the text of widgetFile, and any files that follow it in txtar's format.
func newFixture(t *testing.T, files string) *fixture {
	f := &fixture{T: t, root: t.TempDir()}
	f.must(txtar.Write(txtar.Parse([]byte("-- go.mod --\nmodule example.com/m\n-- "+widgetFile+" --\n"+files)), f.root))
	f.plugin = sync.OnceValues(func() (string, error) {
		path := filepath.Join(t.TempDir(), "protoc-gen-go")
		return path, proc.Run(proc.Command(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path, "google.golang.org/protobuf/cmd/protoc-gen-go"))
	})
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) project() protoapi.Input {
	tree, err := gosource.Scan(f.Context(), f.root, nil)
	f.must(err)
	return protoapi.Input{Tree: tree, Sources: protosource.Find(tree), CRDDir: "config/crd/bases"}
}

func (f *fixture) generate() error {
	output, err := f.project().Generate(f.Context(), f.plugin)
	if err != nil {
		return err
	}
	return output.Write(f.root)
}

// read returns "" if there is no such file.
func (f *fixture) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.root, name))
	return string(text)
}

func (f *fixture) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(filepath.Join(f.root, name)), 0o755))
	f.must(os.WriteFile(filepath.Join(f.root, name), []byte(text), 0o644))
}

func (f *fixture) contains(name string, texts ...string) {
	f.Helper()
	for _, text := range texts {
		if !strings.Contains(f.read(name), text) {
			f.Errorf("%s lacks %q:\n%s", name, text, f.read(name))
		}
	}
}

func (f *fixture) remove(names ...string) {
	for _, name := range names {
		f.must(os.Remove(filepath.Join(f.root, name)))
	}
}
