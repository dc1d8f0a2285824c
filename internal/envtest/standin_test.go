package envtest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/remote"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	indexPath = "/index.yaml"
	// sharedModule is one that both Kubernetes and ctrldev might require.
	sharedModule = "example.com/shared"
)

// site stands in for the release index and the Kubernetes downloads.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	hits     map[string]int
}

func newSite(t *testing.T, releases ...string) *site {
	t.Helper()
	s := &site{handlers: map[string]http.HandlerFunc{}, hits: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.hits[r.URL.Path]++
		handler := s.handlers[r.URL.Path]
		s.mu.Unlock()
		if handler == nil {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	t.Cleanup(s.Close)

	index := remote.Index{Releases: map[string]remote.Release{}}
	for _, release := range releases {
		archive := archiveOf(t, release)
		s.serve(archivePath(release), archive)
		name := path.Base(archivePath(release))
		index.Releases["v"+release] = remote.Release{name: {Hash: fmt.Sprintf("%x", sha512.Sum512(archive)), SelfLink: name}}
		for _, program := range []Program{APIServer, ControllerManager, Scheduler} {
			s.serve(downloadPath(release, program), script(release))
			s.serve(downloadPath(release, program)+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(script(release))))
		}
	}
	text, err := yaml.Marshal(index)
	must(t, err)
	s.serve(indexPath, text)
	return s
}

func (s *site) handle(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
}

func (s *site) serve(path string, body []byte) {
	s.handle(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
}

func (s *site) requests(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hits[path]
}

// store returns an empty store whose only sources are the site.
func (s *site) store(t *testing.T) *Store {
	t.Helper()
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv(AssetsVariable, "")
	store := New(state.HomeAt(t.TempDir()), term.Discard(), Options{Index: s.URL + indexPath, Mirror: s.URL})
	store.firstBackOff, store.published, store.ownGoMod = 0, s.URL, ""
	return store
}

func archivePath(release string) string {
	return fmt.Sprintf("/envtest-v%s-%s-%s.tar.gz", release, hostPlatform().OS, hostPlatform().Arch)
}

func downloadPath(release string, program Program) string {
	return fmt.Sprintf("/release/v%s/bin/%s/%s", release, hostPlatform(), program)
}

// script is a program that only tells its version.
func script(release string) []byte { return []byte("#!/bin/sh\necho Kubernetes v" + release + "\n") }

func archiveOf(t *testing.T, release string) []byte {
	t.Helper()
	return archiveWith(t, release, Etcd, APIServer, Kubectl)
}

func archiveWith(t *testing.T, release string, programs ...Program) []byte {
	t.Helper()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	for _, program := range programs {
		must(t, files.WriteHeader(&tar.Header{Name: "controller-tools/envtest/" + string(program), Mode: 0o755, Size: int64(len(script(release)))}))
		_, err := files.Write(script(release))
		must(t, err)
	}
	must(t, files.Close())
	must(t, compressed.Close())
	return archive.Bytes()
}

func writePrograms(t *testing.T, dir, release string, programs ...Program) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	for _, program := range programs {
		must(t, os.WriteFile(filepath.Join(dir, string(program)), script(release), 0o555))
	}
}

// serveModules makes GOPROXY a directory with a miniature Kubernetes: one staging module, etcd, and
// programs that print their name and the version they were stamped with.
func serveModules(t *testing.T, releases ...string) (proxy string) {
	t.Helper()
	proxy = t.TempDir()
	publish(t, proxy, "go.etcd.io/etcd/server/v3", "v3.7.0", "", map[string]string{
		"etcdmain/main.go": "package etcdmain\nfunc Main([]string) { println(\"etcd\") }",
	})
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		publish(t, proxy, sharedModule, version, "", map[string]string{"shared.go": "package shared"})
	}
	programs := map[string]string{}
	for program, constructor := range newCommand {
		dir := "cmd/" + string(program)
		programs[dir+"/app/app.go"] = fmt.Sprintf("package app\nimport _ %q\nfunc %s() string { return %q }", sharedModule, constructor, program)
		programs[dir+"/main.go"] = fmt.Sprintf("package main\nimport (\"k8s.io/component-base/cli\"; %q)\nfunc main() { cli.Run(app.%s()) }", kubernetesModule+"/"+dir+"/app", constructor)
	}
	for _, release := range releases {
		publish(t, proxy, "k8s.io/component-base", "v0"+strings.TrimPrefix(release, "1"), "", map[string]string{
			"version/base.go":                      "package version\nvar gitVersion = \"v0.0.0\"\nfunc Get() string { return gitVersion }",
			"cli/cli.go":                           "package cli\nimport \"k8s.io/component-base/version\"\nfunc Run(name string) int { println(name, version.Get()); return 0 }",
			"logs/json/register/empty.go":          "package register",
			"metrics/prometheus/clientgo/empty.go": "package clientgo",
			"metrics/prometheus/version/empty.go":  "package version",
		})
		publish(t, proxy, kubernetesModule, "v"+release, `
require go.etcd.io/etcd/server/v3 v3.7.0
require example.com/shared v1.0.0
require k8s.io/component-base v0.0.0
replace k8s.io/component-base => ./staging/src/k8s.io/component-base
`, programs)
	}
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	// Go makes its module cache read-only, and the test has to remove it.
	cache := os.Getenv("GOMODCACHE")
	t.Cleanup(func() {
		must(t, filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o755) }))
	})
	return proxy
}

func publish(t *testing.T, proxy, module, version, directives string, files map[string]string) {
	t.Helper()
	files["go.mod"] = "module " + module + "\ngo 1.22\n" + directives
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	for name, content := range files {
		file, err := zipped.Create(module + "@" + version + "/" + name)
		must(t, err)
		_, err = file.Write([]byte(content))
		must(t, err)
	}
	must(t, zipped.Close())
	dir := filepath.Join(proxy, module, "@v")
	listed, _ := os.ReadFile(filepath.Join(dir, "list"))
	for name, content := range map[string]string{
		"list":            string(listed) + version + "\n",
		version + ".info": fmt.Sprintf(`{"Version": %q}`, version),
		version + ".mod":  files["go.mod"],
		version + ".zip":  archive.String(),
	} {
		must(t, state.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func output(t *testing.T, program string) string {
	t.Helper()
	text, err := exec.Command(program).CombinedOutput()
	must(t, err)
	return strings.TrimSpace(string(text))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
