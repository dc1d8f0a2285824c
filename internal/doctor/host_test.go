package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

func TestHostChecks(t *testing.T) {
	tests := []struct {
		name       string
		got        Check
		want       Result
		wantRemedy string
	}{
		{"the usual inotify limits", checkInotify(machine.Inotify{Instances: 128, Watches: 65536}, 0), OK, ""},
		{"the same for a third node", checkInotify(machine.Inotify{Instances: 128, Watches: 65536}, 2), Warning, "max_user_instances=512"},
		{"no watches to speak of", checkInotify(machine.Inotify{Instances: 32, Watches: 100}, 0), Failed, "max_user_watches=524288"},
		{"a remedy lowers no limit", checkInotify(machine.Inotify{Instances: 8, Watches: 1000000}, 0), Failed, "max_user_watches=1000000"},
		{"a full disk", checkDisk("/", 100<<20, "make room"), Failed, "make room"},
		{"a disk that is nearly full", checkDisk("/", 2*gib, "make room"), Warning, "make room"},
		{"a roomy disk", checkDisk("/", 50*gib, "make room"), OK, ""},
		{"rootless on cgroup v1", checkCgroups(engine.Info{CgroupV1: true, Rootless: true}), Failed, "unified_cgroup_hierarchy"},
		{"root on cgroup v1", checkCgroups(engine.Info{CgroupV1: true}), OK, ""},
		{"a tiny virtual machine", checkMemory(engine.Info{Memory: gib / 2}), Failed, "2 GiB"},
		{"a home below a file", checkHome("/dev/null/home"), Failed, "CTRLDEV_HOME"},
	}
	for _, test := range tests {
		if got := test.got; got.Result != test.want || !strings.Contains(got.Remedy, test.wantRemedy) || (got.Remedy == "") != (test.want == OK) {
			t.Errorf("%s: got %+v, want %s with the remedy %q", test.name, got, test.want, test.wantRemedy)
		}
	}
}

func TestCheckProxy(t *testing.T) {
	tests := []struct {
		proxy, noProxy string
		want           Result
		wantDetail     string
	}{
		{"", "", OK, "none"},
		{"http://proxy:3128", "localhost, 127.0.0.0/8,.internal", OK, "HTTPS_PROXY is proxy:3128"},
		{"http://proxy:3128", "localhost", Warning, "NO_PROXY lacks 127.0.0.1, host.ctrldev.internal"},
		{"http://127.0.0.1:3128", "*", Warning, "cannot reach it"},
		{"http://someone:hunter2@proxy:3128", "*", OK, "is proxy:3128"},
		{"someone:hunter2@proxy", "*", OK, "is proxy"},
		{"http://someone:1/hunter2#@x@proxy/?hunter2", "*", OK, "is proxy"},
		{"http://someone:hunter2", "*", OK, "is not an address"},
	}
	for _, test := range tests {
		env := map[string]string{"https_proxy": test.proxy, "NO_PROXY": test.noProxy}
		got := checkProxy(func(name string) string { return env[name] })
		if got.Result != test.want || !strings.Contains(got.Detail, test.wantDetail) {
			t.Errorf("%v: got %+v, want %s with %q", env, got, test.want, test.wantDetail)
		}
		if shown := got.Detail + got.Remedy; strings.Contains(shown, "hunter2") || strings.Contains(shown, "someone") {
			t.Errorf("%s: credentials are shown in %q", test.proxy, shown)
		}
	}
}

func TestRootlessEngineNeedsItsControllers(t *testing.T) {
	for info, want := range map[engine.Info]Result{
		{Rootless: true}: OK, {Unlimited: true}: OK, {Rootless: true, Unlimited: true}: Failed, {Rootless: true, CgroupV1: true}: Failed,
	} {
		if got := checkCgroups(info); got.Result != want {
			t.Errorf("%+v: got %+v, want %s", info, got, want)
		}
	}
}

func TestAnEngineThatCannotRunKindIsNotUsable(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv(engine.ProviderVariable, "")
	for controllers, usable := range map[string]bool{`"cpu", "memory", "pids"`: true, `"memory", "pids"`: false} {
		script := "#!/bin/sh\n" + `echo '{"host": {"security": {"rootless": true}, "cgroupControllers": [` + controllers + `]}}'`
		if err := os.WriteFile(filepath.Join(dir, engine.Podman), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := UsableEngine(t.Context()); (err == nil) != usable || !usable && !strings.Contains(err.Error(), "cannot run kind") {
			t.Errorf("with %s: got %v", controllers, err)
		}
	}
}

func TestDebugserver(t *testing.T) {
	t.Setenv("DELVE_DEBUGSERVER_PATH", "")
	for remedy, answers := range map[string]map[string]string{
		"":                                 {"xcode-select": "/Library", "DevToolsSecurity": "Developer mode is currently enabled."},
		"xcode-select --install":           {"sysctl": "0\n"},
		"sudo DevToolsSecurity -enable":    {"xcode-select": "/Library", "DevToolsSecurity": "Developer mode is currently disabled."},
		"install the darwin-arm64 archive": {"sysctl": "1\n", "xcode-select": "/Library"},
	} {
		got := checkDebugserver(func(argv ...string) (string, error) {
			if answer, ok := answers[filepath.Base(argv[0])]; ok {
				return answer, nil
			}
			return "", errors.New("exit status 2")
		})
		if got.Remedy != remedy || (got.Result == OK) != (remedy == "") {
			t.Errorf("got %+v, want the remedy %q", got, remedy)
		}
	}
}
