package kindcluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const configHex = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

func tarOf(t *testing.T, name, text string) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	must(t, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
	_, err := writer.Write([]byte(text))
	must(t, errors.Join(err, writer.Close()))
	return archive.Bytes()
}

func TestArchiveImages(t *testing.T) {
	docker := tarOf(t, "manifest.json", `[{"Config":"blobs/sha256/`+configHex+`","RepoTags":["app:1"]}]`)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write(docker)
	must(t, errors.Join(err, zipper.Close()))
	known := namedImages{"docker.io/library/app:1": {"sha256:" + configHex}}

	tests := []struct {
		name    string
		archive []byte
		want    namedImages
		wantErr string
	}{
		{name: "docker", archive: docker, want: known},
		{name: "compressed", archive: zipped.Bytes(), want: known},
		{
			name:    "OCI",
			archive: tarOf(t, "./index.json", `{"manifests":[{"annotations":{"org.opencontainers.image.ref.name":"example.com/app:1"}}]}`),
			want:    namedImages{"example.com/app:1": nil},
		},
		{name: "another tar", archive: tarOf(t, "README", "hello"), wantErr: "neither manifest.json nor index.json"},
		{name: "cut short", archive: docker[:520], wantErr: "not an image archive"},
		{name: "empty", wantErr: "not an image archive"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "image")
			must(t, os.WriteFile(path, test.archive, 0o600))
			got, err := archiveImages(path)
			if checkError(t, err, test.wantErr); !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestSuperseded(t *testing.T) {
	got := superseded([]nodeImage{
		{ID: "old", RepoTags: []string{"dev.local/app:1"}},
		{ID: "kept", RepoTags: []string{"dev.local/app:2", "dev.local/app:3"}},
		{ID: "shared", RepoTags: []string{"dev.local/app:4", "docker.io/library/other:1"}},
		{ID: "longer name", RepoTags: []string{"dev.local/app-tools:1"}},
		{ID: "nameless"},
	}, "dev.local/app", []string{"dev.local/app:3"})
	if !slices.Equal(got, []string{"old"}) {
		t.Errorf("got %q", got)
	}
}

// podmanStandIn has one image, saved under localhost/ and with an ID that differs from the nodes'.
// A node lists it once it has been imported there and tagged.
const podmanStandIn = `#!/bin/sh
cd "${0%%/*}"
echo "$*" >>calls
case "$*" in
info*) echo '{"host":{"arch":"amd64"}}' ;;
"image inspect -- app:1") echo '[{"Id":"bbbb","Architecture":"amd64"}]' ;;
"image inspect"*) echo 'Error: image not known' >&2; exit 125 ;;
save*) /bin/cat saved.tar ;;
exec*import*) /bin/cat >"$3.imported" ;;
"exec $2 ctr --namespace=k8s.io images tag --force localhost/app:1 docker.io/library/app:1") [ -s "$2.imported" ] && : >"$2.tagged" ;;
"exec $2 crictl images"*)
	if [ -e "$2.tagged" ]; then echo '{"images":[{"id":"sha256:%s","repoTags":["docker.io/library/app:1"]}]}'; else echo '{}'; fi ;;
*) exit 1 ;;
esac
`

func TestLoadWithPodmanAndNoDocker(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	must(t, os.WriteFile(filepath.Join(bin, "podman"), fmt.Appendf(nil, podmanStandIn, configHex), 0o755))
	saved := tarOf(t, "manifest.json", `[{"Config":"`+configHex+`.json","RepoTags":["localhost/app:1"]}]`)
	must(t, os.WriteFile(filepath.Join(bin, "saved.tar"), saved, 0o600))
	cluster := New(state.HomeAt(t.TempDir()).Project("/app"), term.Discard(), Options{})
	checkError(t, cluster.LoadImages(t.Context(), "app:1"), "has no kind cluster")
	must(t, cluster.updateRecord(func(rec *record) {
		*rec = record{Engine: engine.Podman, Arch: "amd64", Finished: true, Nodes: []string{"one", "two"}}
	}))

	wantImports := func(want int) {
		t.Helper()
		must(t, cluster.LoadImages(t.Context(), "app:1"))
		calls, err := os.ReadFile(filepath.Join(bin, "calls"))
		must(t, err)
		if got := strings.Count(string(calls), "images import"); got != want {
			t.Fatalf("got %d imports, want %d:\n%s", got, want, calls)
		}
	}
	wantImports(2)
	wantImports(2)
	must(t, os.Remove(filepath.Join(bin, "two.tagged")))
	wantImports(3)

	checkError(t, cluster.LoadImages(t.Context(), "other:1"), "podman has no image other:1")
	checkError(t, cluster.LoadImages(t.Context(), "app@sha256:"+configHex), "by its digest")
}
