package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/nonroot"
)

// withEmptyStore leaves p with no source of programs but Go modules.
func withEmptyStore(t *testing.T, p *harness.Project) *harness.Project {
	t.Helper()
	p.UseEmptyCache(t)
	return p.With("KUBEBUILDER_ASSETS=", "CTRLDEV_ENVTEST_INDEX=off", "CTRLDEV_K8S_MIRROR=off")
}

// storeDummy puts a version into the store as setup-envtest used to, in a read-only directory.
func storeDummy(t *testing.T, p *harness.Project, version string) (dir string) {
	t.Helper()
	dir = filepath.Join(state.HomeAt(p.Home).Cache, "envtest", "k8s", version+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl"} {
		p.Write(t, filepath.Join(dir, program), "#!/bin/sh\necho Kubernetes v"+version+"\n")
	}
	harness.Must(t, os.Chmod(dir, 0o555))
	t.Cleanup(func() { _ = os.Chmod(dir, 0o755) })
	return dir
}

func wantStoredVersions(t *testing.T, p *harness.Project, want ...string) {
	t.Helper()
	var list struct{ Versions []struct{ Version string } }
	p.JSON(t, &list, "envtest", "list")
	var got []string
	for _, entry := range list.Versions {
		got = append(got, entry.Version)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the store holds %q, want %q", got, want)
	}
}

func TestEnvtestStore(t *testing.T) {
	harness.Others.Enter(t)
	// No directory is read-only for root.
	if nonroot.Rerun(t, []string{"E2E_BINARY=" + harness.Binary(t)}, harness.Root(t), harness.Binary(t)) {
		return
	}
	p := withEmptyStore(t, harness.New(t)).With("GOPROXY=off")
	wantStoredVersions(t, p)
	oldest, older, newest := storeDummy(t, p, "1.30.0"), storeDummy(t, p, "1.31.4"), storeDummy(t, p, "1.32.1")
	wantDir := func(t *testing.T, p *harness.Project, want string, args ...string) {
		t.Helper()
		if result := p.Run(t, append([]string{"envtest", "use"}, args...)...); result.Stdout != want+"\n" {
			t.Errorf("want %s, but %s", want, result)
		}
	}

	t.Run("version", func(t *testing.T) {
		wantDir(t, p, newest)
		p.Write(t, "go.mod", "module example.com/operator\n\nrequire k8s.io/api v0.31.0\n")
		wantDir(t, p, older)
		wantDir(t, p, oldest, "1.30")
		wantDir(t, p.With("CTRLDEV_K8S=1.32"), newest)
	})

	t.Run("explicit directory", func(t *testing.T) {
		relative, err := filepath.Rel(p.Dir, oldest)
		harness.Must(t, err)
		wantDir(t, p.With("KUBEBUILDER_ASSETS="+relative), oldest, "1.32")
		p.MustFail(t, 1, "envtest", "use", "--assets", "missing").Contains(t, p.Path("missing"), "next:")
	})

	t.Run("bad version", func(t *testing.T) {
		p.MustFail(t, 2, "envtest", "use", "newest").Contains(t, "not a Kubernetes version")
		p.MustFail(t, 2, "envtest", "fetch")
		p.MustFail(t, 1, "envtest", "use", "1.99").Contains(t, "Kubernetes 1.99", "--k8s")
	})

	t.Run("mirror in ctrldev.yaml", func(t *testing.T) {
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
		defer mirror.Close()
		p.Write(t, "ctrldev.yaml", "envtest-index: "+mirror.URL+"/index.yaml\n")
		defer func() { harness.Must(t, os.Remove(p.Path("ctrldev.yaml"))) }()
		p.With("CTRLDEV_ENVTEST_INDEX=").MustFail(t, 1, "envtest", "use", "1.99").Contains(t, mirror.URL+"/index.yaml: 401")
	})

	t.Run("read-only store", func(t *testing.T) {
		root := filepath.Dir(filepath.Dir(newest))
		harness.Must(t, os.Chmod(root, 0o555))
		defer func() { harness.Must(t, os.Chmod(root, 0o755)) }()
		wantDir(t, p, newest, "1.32")
		p.MustFail(t, 1, "envtest", "use", "1.33").Contains(t, "permission denied", "CTRLDEV_HOME")
	})

	t.Run("prune", func(t *testing.T) {
		p.Run(t, "envtest", "prune", "1.30").Contains(t, "Removed 1.30.0")
		wantStoredVersions(t, p, "1.32.1", "1.31.4")
		p.Run(t, "envtest", "prune").Contains(t, "Removed 1.32.1", "Kept 1.31.4")
		wantStoredVersions(t, p, "1.31.4")
	})
}
