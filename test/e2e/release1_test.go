package e2e_test

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

const release1 = "testdata/release1/"

// unpackRelease1 puts the first release's state in p's home, and its other files in p.
func unpackRelease1(t *testing.T, p *harness.Project) {
	t.Helper()
	var assets struct{ Dir, Version string }
	p.JSON(t, &assets, "envtest", "use", "--assets", harness.Assets(t))
	files := state.HomeAt(p.Home).Project(p.Dir)
	fill := strings.NewReplacer("@STATE@", files.Dir, "@HOME@", p.Home, "@ROOT@", p.Dir, "@ASSETS@", assets.Dir, "@VERSION@", assets.Version)

	file, err := os.Open(release1 + "files.tar.gz")
	harness.Must(t, err)
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	harness.Must(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		harness.Must(t, err)
		content, err := io.ReadAll(archive)
		harness.Must(t, err)
		path := p.Path(header.Name)
		if name, isState := strings.CutPrefix(header.Name, "state/"); isState {
			path = files.Path(name)
		}
		if filepath.Ext(path) == ".json" {
			content = []byte(fill.Replace(string(content)))
		}
		harness.Must(t, state.WriteFile(path, content, 0o600))
	}
}

// holdsAll reports whether got has all that want has. It may have more keys, and a path may have become absolute.
func holdsAll(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			if !holdsAll(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := got.([]any)
		for i, value := range want {
			if len(list) != len(want) || !holdsAll(list[i], value) {
				return false
			}
		}
		return true
	case string:
		text, _ := got.(string)
		return text == want || filepath.IsAbs(text) && strings.HasSuffix(text, "/"+want)
	default:
		return reflect.DeepEqual(got, want)
	}
}

func TestSettingsOfTheFirstRelease(t *testing.T) {
	for _, name := range []string{"from-init.yaml", "every-key.yaml"} {
		text, err := os.ReadFile(release1 + name)
		harness.Must(t, err)
		root := t.TempDir()
		harness.Must(t, os.WriteFile(filepath.Join(root, config.FileName), text, 0o600))
		loaded, err := config.Load(root)
		harness.Must(t, err)
		again, err := yaml.Marshal(loaded)
		harness.Must(t, err)
		var got, want map[string]any
		harness.Must(t, errors.Join(yaml.Unmarshal(again, &got), yaml.Unmarshal(text, &want)))
		for key := range want {
			if !holdsAll(got[key], want[key]) {
				t.Errorf("%s: %s is %v, want %v", name, key, got[key], want[key])
			}
		}
	}
}

func TestStateOfTheFirstRelease(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := widgetProject(t)
	unpackRelease1(t, p)

	entries := map[any]any{}
	for line := range strings.Lines(p.Run(t, "trace", "--from", "saved.trace", "-o", "json").Stdout) {
		var entry map[string]any
		harness.Must(t, json.Unmarshal([]byte(line), &entry))
		entries[entry["id"]] = entry
	}
	for line := range strings.Lines(p.Read(t, "saved.json")) {
		var want map[string]any
		harness.Must(t, json.Unmarshal([]byte(line), &want))
		if id := want["id"]; id != nil && !holdsAll(entries[id], want) {
			t.Errorf("the saved trace has %v, want %s", entries[id], line)
		}
	}

	wantLocalState(t, p, "stopped")
	p.Run(t, "up").Contains(t, "resumed").Lacks(t, "damaged", "removed")
	// The inventory was read, or the sample would be back at the size in its file.
	p.Run(t, "kubectl", "get", "widgets", "-o", "jsonpath={range .items[*]}{.metadata.name}={.spec.size} {end}").Contains(t, "by-hand=4 sound=3")
	p.Run(t, "kubectl", "get", "configmap", "kept", "-o", "jsonpath={.data.made}").Contains(t, "by-hand")
	wantReconciled(t, p, "by-hand", 5)
	p.Run(t, "trace", "Widget/by-hand").Contains(t, "+ spec.size: 4", "status.size: 4 → 5")
}
