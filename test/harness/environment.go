package harness

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// allowedPrograms are all that a test finds on PATH: what ctrldev says it needs, and the base system.
const allowedPrograms = `go gofmt git make docker docker-credential-desktop docker-credential-osxkeychain
	awk basename bash cat chmod cmp cp cut date diff dirname echo env false find grep gzip head id kill
	ln ls mkdir mktemp mv printf ps pwd readlink rm sed sh sleep sort tail tar tee test touch tr true
	uname wc which xargs xcode-select xcrun`

// inherited returns this process's environment without what would steer ctrldev or the tools it runs.
func inherited() []string {
	steering := []string{
		"CTRLDEV_", "KUBE", "KIND_", "SKAFFOLD_", "ENVTEST_", "TEST_ASSET_", "USE_EXISTING_CLUSTER=",
		"XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "XDG_STATE_HOME=", "GIT_", "MAKE", "MFLAGS=",
		"CI=", "GITHUB_ACTIONS=",
	}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(steering, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

// isolate gives p the environment of a new user, who shares only Go's caches and Docker with the real one.
func (p *Project) isolate(t testing.TB) {
	t.Helper()
	realHome, err := os.UserHomeDir()
	Must(t, err)
	goSettings, err := goEnv()
	Must(t, err)

	p.Env = append(inherited(),
		"HOME="+p.UserHome,
		"CTRLDEV_HOME="+p.Home,
		"PATH="+p.Bin,
		"KUBECONFIG="+decoyKubeconfig(t, p.UserHome),
		"CGO_ENABLED=0",
		"DOCKER_CONFIG="+cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(realHome, ".docker")),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
	for _, name := range []string{"GOENV", "GOCACHE", "GOMODCACHE", "GOPATH"} {
		p.Setenv(name, goSettings[name])
	}
	if setting("BIN") != "" {
		p.Setenv("KUBEBUILDER_ASSETS", Assets(t))
	}

	for name := range strings.FieldsSeq(allowedPrograms) {
		if path, err := exec.LookPath(name); err == nil {
			Must(t, os.Symlink(path, filepath.Join(p.Bin, name)))
		}
	}
}

// decoyKubeconfig writes the user's own kubeconfig. The test fails if anything edits it or calls its server.
func decoyKubeconfig(t testing.TB, home string) string {
	t.Helper()
	var (
		mu       sync.Mutex
		requests []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.Method+" "+r.URL.Path+" by "+r.UserAgent())
		http.Error(w, "this is the user's own cluster", http.StatusForbidden)
	}))
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"decoy": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"decoy": {Cluster: "decoy"}},
		CurrentContext: "decoy",
	})
	Must(t, err)
	path := filepath.Join(home, ".kube", "config")
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, text, 0o600))

	t.Cleanup(func() {
		server.Close()
		if len(requests) > 0 {
			t.Errorf("the user's own cluster was called:\n%s", strings.Join(requests, "\n"))
		}
		if now, err := os.ReadFile(path); err != nil || !slices.Equal(now, text) {
			t.Errorf("the user's kubeconfig was changed (%v):\n%s", err, now)
		}
	})
	return path
}
