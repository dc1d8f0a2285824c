package config

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestMovePaths(t *testing.T) {
	from, to, outside := t.TempDir(), filepath.Join(t.TempDir(), "deeper", "checkout"), t.TempDir()
	if err := os.MkdirAll(filepath.Join(to, "deploy"), 0o700); err != nil {
		t.Fatal(err)
	}
	own := Config{Operator: Operator{
		Overlay: "deploy", Main: "cmd/new", Dockerfile: outside, Samples: []string{"deploy", "new.yaml"}, Manifests: []string{"https://example.com/a.yaml"},
	}}
	own.ResolvePaths(from)
	moved := own
	moved.MovePaths(from, to)
	want := Operator{
		Overlay: filepath.Join(to, "deploy"), Dockerfile: outside, Samples: []string{filepath.Join(to, "deploy"), filepath.Join(from, "new.yaml")}, Manifests: own.Manifests,
	}
	if !reflect.DeepEqual(moved.Operator, want) || own.Samples[0] != filepath.Join(from, "deploy") {
		t.Errorf("got %+v, and left %v", moved.Operator, own.Samples)
	}
}
