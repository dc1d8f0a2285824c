package state

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/quick"
)

func TestProjectNamesAreValidAndDistinct(t *testing.T) {
	home := HomeAt("/home")
	valid := regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)
	property := func(base string) bool {
		one, other := home.Project("/a/"+base), home.Project("/b/"+base)
		return valid.MatchString(one.Name) && one.Name != other.Name
	}
	for _, base := range []string{"My Operator", "café", "-", "日本語", strings.Repeat("long-", 40)} {
		if !property(base) {
			t.Errorf("%q gives %q", base, home.Project("/a/"+base).Name)
		}
	}
	if err := quick.Check(property, nil); err != nil {
		t.Error(err)
	}
}

func TestLoad(t *testing.T) {
	for name, test := range map[string]struct{ text, cluster, problem string }{
		"version 1":       {text: `{"version": 1, "data": {"root": "/p", "cluster": "kind", "run": "pod"}}`, cluster: "kind"},
		"a later version": {text: `{"version": 2, "data": {}}`, problem: "has format 2"},
		"cut short":       {text: `{"version": 1, "da`, problem: "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			project := HomeAt(t.TempDir()).Project("/p")
			if err := WriteFile(project.Path("project.json"), []byte(test.text), 0o600); err != nil {
				t.Fatal(err)
			}
			record, err := project.Record()
			if record.Cluster != test.cluster || (err == nil) != (test.problem == "") || err != nil && !strings.Contains(err.Error(), test.problem) {
				t.Errorf("got %+v, %v", record, err)
			}
		})
	}
}

func TestLockNamesItsHolder(t *testing.T) {
	project := HomeAt(t.TempDir()).Project("/p")
	unlock, err := project.Lock(t.Context(), "dev")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := project.Lock(t.Context(), "up"); err == nil || !strings.Contains(err.Error(), "`ctrldev dev`") {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	if unlock, err = project.Lock(t.Context(), "up"); err != nil {
		t.Fatal(err)
	}
	unlock()
}

func TestSocketDirRefusesOneThatOthersCanEnter(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "project")
	sockets, err := SocketDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(sockets) })
	if err := os.Chmod(sockets, 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := SocketDir(dir); err == nil {
		t.Error("it was accepted")
	}
}
