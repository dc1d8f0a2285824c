package protosource_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// write returns the module in op of a repository. A .proto file without text gets a kind.
func write(t *testing.T, files map[string]string) *gosource.Tree {
	t.Helper()
	archive := &txtar.Archive{Files: []txtar.File{{Name: ".git/HEAD"}, {Name: "op/go.mod", Data: []byte("module example.com/op\n")}}}
	for name, text := range files {
		if text == "" {
			text = "option go_package = \"example.com/op/api\";\n// +ctrldev:kind=Widget\n"
		}
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(text)})
	}
	top := t.TempDir()
	if err := txtar.Write(archive, top); err != nil {
		t.Fatal(err)
	}
	tree, err := gosource.Scan(t.Context(), filepath.Join(top, "op"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestFind(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"no buf.yaml": {map[string]string{"op/api/v1/w.proto": ""}, "[api/v1/w.proto] from [.]"},
		"v1": {map[string]string{
			"op/proto/buf.yaml": "version: v1\nbuild: {excludes: [old]}\ndeps: [x]", "op/proto/a/w.proto": "", "op/proto/old/w.proto": "",
		}, "[a/w.proto] from [proto]"},
		"v1beta1": {map[string]string{"op/buf.yaml": "version: v1beta1\nbuild: {roots: [a, b]}", "op/b/w.proto": ""}, "[w.proto] from [a b]"},
		"workspace": {map[string]string{
			"op/buf.work.yaml": "version: v1\ndirectories: [proto, vendor/protos]", "op/proto/buf.yaml": "version: v1", "op/proto/a/w.proto": "",
		}, "[a/w.proto] from [proto vendor/protos]"},
		"v2 without modules": {map[string]string{"op/proto/buf.yaml": "version: v2", "op/proto/a/w.proto": ""}, "[a/w.proto] from [proto]"},
		"v2": {map[string]string{
			"op/buf.yaml":        "version: v2\nmodules:\n- {path: proto, includes: [proto/a], excludes: [proto/a/old]}\n- path: third",
			"op/proto/a/w.proto": "", "op/proto/a/old/w.proto": "", "op/proto/b/w.proto": "",
		}, "[a/w.proto] from [proto third]"},
		"a root within a root": {map[string]string{
			"op/buf.yaml": "version: v2\nmodules:\n- {path: ., excludes: [inner]}\n- path: inner", "op/inner/w.proto": "",
		}, "[w.proto] from [. inner]"},
		"outside every root": {map[string]string{"op/grpc/buf.yaml": "version: v1", "op/api/w.proto": ""}, "[api/w.proto] from [grpc .]"},
		"beside the module": {map[string]string{
			"buf.yaml": "version: v2\nmodules: [{path: proto}]", "proto/a/w.proto": "",
			"proto/b/w.proto": "option go_package = \"example.com/operator/api\";\n// +ctrldev:kind=Other\n",
		}, "[a/w.proto] from [../proto]"},
		"around the module": {map[string]string{"buf.yaml": "version: v2", "op/api/w.proto": ""}, "[op/api/w.proto] from [..]"},

		"unrelated files": {map[string]string{
			"op/buf.yaml": "{broken", "buf.yaml": "{broken", "op/grpc/s.proto": "not even protobuf", "op/vendor/x/w.proto": "",
			"op/api/generated.proto": "// +kubebuilder:object:root=true\n// It has no +ctrldev:kind marker.\nmessage Widget {}",
		}, "nothing"},
		"a broken buf.yaml": {map[string]string{"op/buf.yaml": "modules: 1", "op/w.proto": ""}, "buf.yaml: yaml: unmarshal errors:\n  line 1"},
		"a later buf.yaml":  {map[string]string{"op/buf.yaml": "version: v3", "op/w.proto": ""}, `the version is "v3"`},
		"a broken buf.yaml that hides the sources of some output": {map[string]string{
			"buf.yaml": "modules: [{path: proto}", "proto/w.proto": "", "op/api/w.pb.go": "// " + protosource.Stamp("example.com/op", "api") + "\n\npackage api\n",
		}, "buf.yaml: yaml: "},
		"one name twice": {map[string]string{
			"op/buf.yaml": "version: v2\nmodules: [{path: a}, {path: b}]", "op/a/w.proto": "", "op/b/w.proto": "",
		}, "are both imported as w.proto"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := write(t, test.files)
			sources := protosource.Find(tree)
			var names, roots []string
			for _, file := range sources.Marked {
				names = append(names, file.Name)
			}
			for _, root := range sources.Roots {
				roots = append(roots, tree.Rel(root))
			}
			got := fmt.Sprint(names, " from ", roots)
			if !sources.Exist() {
				got = "nothing"
			} else if sources.Err != nil {
				got = sources.Err.Error()
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestInputsFollowImports(t *testing.T) {
	tree := write(t, map[string]string{
		"op/w.proto": "import public 'a.proto';\nimport \"google/protobuf/empty.proto\";\n// +ctrldev:kind=Widget\n",
		"op/a.proto": `import "b.proto"; import "w.proto";`, "op/b.proto": "// b", "op/unused.proto": "// unused",
	})
	digestAfter := func(name, text string) string {
		path := filepath.Join(tree.Module.Dir, name)
		if os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
		_, digest := protosource.Find(tree).Inputs()
		return digest
	}
	first := digestAfter("unused.proto", "// one")
	if digestAfter("unused.proto", "// another") != first {
		t.Error("a file that nothing imports counts")
	}
	second := digestAfter("b.proto", "// changed")
	if second == first {
		t.Error("a file that an import imports does not count")
	}
	if digestAfter("unused.proto", "// +ctrldev:kind=Gadget") == second {
		t.Error("a file that has gained a kind does not count")
	}
}
