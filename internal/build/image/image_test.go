package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestWrite(t *testing.T) {
	assembled := Image{Ref: "localhost/test:1", Arch: "arm64", Entrypoint: []string{"/a/b/run"}, Layers: [][]File{
		{{Path: "/tmp/", Mode: 0o1777}}, {{Path: "/a/b/run", Mode: 0o755, Content: []byte("code")}},
	}}
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	must(t, errors.Join(assembled.Write(first), assembled.Write(second)))
	one, err := os.ReadFile(first)
	must(t, err)
	other, err := os.ReadFile(second)
	must(t, err)
	if !bytes.Equal(one, other) {
		t.Error("equal images gave different archives")
	}

	img, err := tarball.ImageFromPath(first, nil)
	must(t, err)
	config, err := img.ConfigFile()
	must(t, err)
	if config.Architecture != "arm64" || config.Config.User != "65532:65532" {
		t.Errorf("the configuration is %+v", config)
	}
	modes := map[string]int64{}
	for files := tar.NewReader(mutate.Extract(img)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		modes[header.Name] = header.Mode
	}
	if want := (map[string]int64{"tmp": 0o1777, "a": 0o755, "a/b": 0o755, "a/b/run": 0o755}); !maps.Equal(modes, want) {
		t.Errorf("the files are %v, want %v", modes, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
