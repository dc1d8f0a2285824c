//go:build release

package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/test/harness"
)

const installVersion = "v0.1.2-test"

// cloneCheckout clones a repository that holds the checkout's files as they are, whatever git has recorded of them.
func cloneCheckout(t *testing.T, p *harness.Project) *harness.Project {
	t.Helper()
	origin := p.Path("origin.git")
	p.Exec(t, "git", "init", "--quiet", "--bare", origin)
	checkout := p.In(harness.Root(t)).With("GIT_DIR="+origin, "GIT_WORK_TREE=.")
	checkout.Exec(t, "git", "add", "--all")
	checkout.Exec(t, "git", "commit", "--quiet", "--message=Snapshot")
	p.Exec(t, "git", "clone", "--quiet", "file://"+origin, "clone")
	harness.Must(t, os.RemoveAll(origin))
	return p.In("clone")
}

// TestInstall gets ctrldev in each way that a user can, from a clone that is gone by the time that it runs.
func TestInstall(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.New(t)
	releases, installed, unpacked := p.Path("releases"), p.Path("installed"), p.Path("unpacked")
	dist := filepath.Join(releases, "download", installVersion)
	clone := cloneCheckout(t, p)
	clone.With("GOBIN="+installed).Exec(t, "make", "install")
	clone.Exec(t, "make", "dist", "PLATFORMS=host", "VERSION="+installVersion, "DIST="+dist)
	harness.Must(t, os.RemoveAll(clone.Dir))

	archive := filepath.Join(dist, "ctrldev-"+build.Host().String()+".tar.gz")
	harness.Must(t, os.Mkdir(unpacked, 0o755))
	p.Exec(t, "tar", "-xzf", archive, "-C", unpacked)

	t.Run("versions and licences", func(t *testing.T) {
		var report struct {
			Version string
			Tools   []struct{ Name, Module, Version string }
		}
		if p.Using(filepath.Join(unpacked, "ctrldev")).JSON(t, &report, "version"); report.Version != installVersion || len(report.Tools) == 0 {
			t.Errorf("the archive's ctrldev reports %+v", report)
		}
		licences := p.Read(t, "unpacked/THIRD_PARTY_LICENSES")
		for _, tool := range report.Tools {
			if !strings.Contains(licences, "\n"+tool.Module+" "+tool.Version+": ") {
				t.Errorf("the archive has no licence for %+v", tool)
			}
		}
	})

	for name, dir := range map[string]string{"archive": unpacked, "make install": installed} {
		t.Run(name, func(t *testing.T) {
			user := p.In("operator").Using(filepath.Join(dir, "ctrldev")).With("KUBEBUILDER_ASSETS=" + harness.Assets(t))
			harness.Must(t, os.Mkdir(user.Dir, 0o755))
			defer func() { harness.Must(t, os.RemoveAll(user.Dir)) }()
			user.Run(t, "init")
			user.Run(t, "up", "--cluster=local")
			user.Cluster(t).AwaitAvailable(t, "sample")
			user.Run(t, "kubectl", "version").Contains(t, "Client Version: v1.", "Server Version: v1.")
			testCompletionFromCluster(t, user)
			user.Run(t, "test", "./internal/webhook/...", "--", "-count=1").Contains(t, "passed")
			user.Run(t, "down")
			wantLocalState(t, user, "absent")
		})
	}

	t.Run("the archive needs no Go for another language", func(t *testing.T) {
		user := pythonProject(t).Using(filepath.Join(unpacked, "ctrldev")).With("KUBEBUILDER_ASSETS=" + harness.Assets(t))
		user.WithoutGo(t)
		user.UseEmptyCache(t)
		user.Write(t, "ctrldev.yaml", pythonCommand)
		user.Run(t, "up", "--cluster=local", "--ready")
		if found, _ := filepath.Glob(filepath.Join(user.Home, "cache/programs/enter-*/enter")); runtime.GOOS == "linux" && len(found) != 1 {
			t.Errorf("the launcher for fixed paths is at %q", found)
		}
	})
	t.Run("action", func(t *testing.T) { testActionScript(t, p, releases, filepath.Base(archive)) })
}

func testActionScript(t *testing.T, p *harness.Project, releases, archive string) {
	for _, program := range []string{"curl", map[string]string{"linux": "sha256sum", "darwin": "shasum"}[runtime.GOOS]} {
		harness.Must(t, os.Symlink(harness.NeedProgram(t, program), filepath.Join(p.Bin, program)))
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(releases)))
	mux.HandleFunc("/latest/download/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/download/"+installVersion+"/"+r.PathValue("file"), http.StatusFound)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	p.Write(t, filepath.Join(releases, "download/v6.0.0/checksums.txt"), p.Read(t, filepath.Join(releases, "download", installVersion, "checksums.txt")))
	p.Write(t, filepath.Join(releases, "download/v6.0.0", archive), "damaged")
	p.Write(t, filepath.Join(releases, "download/v7.0.0/checksums.txt"), "")

	hostSystem := map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS]
	for _, test := range []struct{ name, version, url, system, failure string }{
		{"the latest release", "latest", server.URL + "/", hostSystem, ""},
		{"a release on files", strings.TrimPrefix(installVersion, "v"), "file://" + releases, hostSystem, ""},
		{"a damaged archive", "v6.0.0", server.URL, hostSystem, "does not match its checksum"},
		{"no checksum", "v7.0.0", server.URL, hostSystem, "does not list " + archive},
		{"no such release", "v8.0.0", server.URL, hostSystem, "cannot download checksums.txt"},
		{"no version", "newest\n::warning::second line", server.URL, hostSystem, "'newest ::warning::second line'; it must be latest"},
		{"no URL", "latest", releases, hostSystem, "releases-url must be"},
		{"another system", "latest", server.URL, "Windows", "no release for Windows"},
	} {
		t.Run(test.name, func(t *testing.T) {
			temp := t.TempDir()
			runner := p.In(temp).With(
				"RUNNER_OS="+test.system, "RUNNER_ARCH="+map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH], "RUNNER_TEMP="+temp,
				"GITHUB_PATH=path", "GITHUB_ENV=env", "GITHUB_OUTPUT=output", "CTRLDEV_HOME=", "no_proxy=*",
			)
			result := runner.StartProgram(t, filepath.Join(harness.Root(t), "hack/action/install.sh"), test.version, test.url).Wait(t)
			if test.failure != "" {
				result.Exited(t, 1).Contains(t, "::error::", test.failure)
				if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
					t.Errorf("the failure left %v (%v)", left, err)
				}
				return
			}
			result.Exited(t, 0)
			runner.Exec(t, filepath.Join(strings.TrimSpace(runner.Read(t, "path")), "ctrldev"), "--version").Contains(t, installVersion)
			if got, want := runner.Read(t, "output")+runner.Read(t, "env"), "version="+installVersion+"\nCTRLDEV_HOME="+temp+"/ctrldev\n"; got != want {
				t.Errorf("later steps get %q, want %q", got, want)
			}
		})
	}
}
