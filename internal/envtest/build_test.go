package envtest

import (
	"debug/buildinfo"
	"os"
	"strings"
	"testing"
)

func TestBuildSharesWithCtrldev(t *testing.T) {
	s := newSite(t).store(t)
	serveModules(t, "1.37.1", "1.37.2", "1.38.0")
	s.ownGoMod = "require k8s.io/client-go v0.37.1\nrequire " + sharedModule + " v1.1.0\n"
	for _, test := range []struct{ selector, release, shared string }{
		{"1.37", "1.37.1", "v1.1.0"},
		{"1.37!", "1.37.2", "v1.0.0"},
	} {
		info, err := buildinfo.ReadFile(use(t, s, test.selector, test.release).Path(APIServer))
		must(t, err)
		if !strings.Contains(info.String(), sharedModule+"\t"+test.shared) {
			t.Errorf("%s was built without %s %s:\n%s", test.release, sharedModule, test.shared, info)
		}
	}
	if module, err := s.FetchModules(t.Context(), t.TempDir(), "", Etcd); err != nil || module.Release.Minor != 38 {
		t.Errorf("with no version asked for, got %s (%v)", module.Release, err)
	}
}

func TestServersAreLinkedOnce(t *testing.T) {
	s := newSite(t).store(t)
	serveModules(t, "1.37.2")
	assets := use(t, s, "1.37", "1.37.2", ControllerManager, Scheduler)
	size := func(program Program) int64 {
		info, err := os.Lstat(assets.Path(program))
		must(t, err)
		return info.Size()
	}
	for _, program := range []Program{APIServer, ControllerManager, Scheduler} {
		if got := output(t, assets.Path(program)); got != string(program)+" v1.37.2" {
			t.Errorf("%s says %q", program, got)
		}
	}
	if got, want := wantStored(t, s, "1.37.2")[0].Bytes, size(Etcd)+size(APIServer)+size(Kubectl); got != want {
		t.Errorf("the version takes %d bytes, want %d", got, want)
	}
	if files, err := os.ReadDir(assets.Dir); len(files) != len(AllPrograms()) {
		t.Errorf("the version has %v (%v)", files, err)
	}
}
