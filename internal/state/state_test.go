package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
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

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestLoad(t *testing.T) {
	type value struct{ A, B string }
	before := value{"old", "old"}
	for name, test := range map[string]struct {
		text    string
		want    value
		damaged bool
		problem string
	}{
		"version 1":       {text: `{"version": 1, "data": {"A": "new"}}`, want: value{"new", "old"}},
		"a later version": {text: `{"version": 2, "data": {}}`, want: before, problem: "has format 2"},
		"emptied":         {want: before, damaged: true},
		"cut short":       {text: `{"version": 1, "da`, want: before, damaged: true},
		"zeros":           {text: "\x00\x00\x00", want: before, damaged: true},
		"other JSON":      {text: `{}`, want: before, damaged: true},
		"half right":      {text: `{"version": 1, "data": {"A": "new", "B": 7}}`, want: before, damaged: true},
	} {
		t.Run(name, func(t *testing.T) {
			path, got := filepath.Join(t.TempDir(), "record.json"), before
			write(t, path, test.text)
			if err := Load(path, 1, &got); got != test.want || (err == nil) != (test.problem == "") || !strings.Contains(fmt.Sprint(err), test.problem) {
				t.Errorf("got %+v, %v", got, err)
			}
			if err := LoadIntact(path, 1, &got); errors.Is(err, ErrDamaged) != test.damaged {
				t.Errorf("LoadIntact gave %v", err)
			}
		})
	}
}

func TestLostRecordIsRebuilt(t *testing.T) {
	for files, want := range map[string]string{
		"rendered/x":                              " ",
		"local/etcd/x host/x":                     "local host",
		"local/etcd/x kind/create.log":            "local none",
		"local/supervisor.log kind/x":             "kind none",
		"kind/x host/x pod/deployed.json":         "kind pod",
		"kind/x host/x pod/skaffold/skaffold.log": "kind host",
	} {
		project := HomeAt(t.TempDir()).Project("/p")
		for _, name := range append(strings.Fields(files), "project.json") {
			write(t, project.Path(name), "")
		}
		if got, err := project.Record(); err != nil || got.Cluster+" "+got.Run != want || got.Rebuilt != (got.Cluster != "") {
			t.Errorf("from %s: got %+v, %v; want %s", files, got, err, want)
		}
	}
}

func TestOneRecordHidesNoProject(t *testing.T) {
	home := HomeAt(t.TempDir())
	write(t, home.Project("/a").Path("project.json"), "")
	write(t, home.Project("/b").Path("project.json"), `{"version": 2}`)
	write(t, home.Project("/c").Path("project.json"), `{"version": 1, "data": {"root": "/c", "cluster": "kind"}}`)
	projects, err := home.Projects()
	if err != nil || len(projects) != 3 || projects[0].Root != "" || projects[2].Root != "/c" {
		t.Errorf("got %+v, %v", projects, err)
	}
}

func TestOwns(t *testing.T) {
	home := HomeAt("/home")
	project := home.Project("/p")
	for dir, want := range map[string]bool{
		project.Dir: true, project.Path("local"): true, filepath.Join(home.State, "testpools", project.Name): true,
		home.Project("/q").Dir: false, home.Project("/q").Path(project.Name): false, home.State: false, "relative": false,
		filepath.Join("/other/state/projects", project.Name): false,
	} {
		if project.Owns(dir) != want {
			t.Errorf("Owns(%s) is not %v", dir, want)
		}
	}
}

func TestLocksExcludeAndLeaveNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.lock")
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 500 {
				unlock, err := tryLock(path)
				if err != nil {
					t.Error(err)
				} else if unlock != nil {
					if holders.Add(1) != 1 {
						t.Error("two hold the lock")
					}
					runtime.Gosched()
					holders.Add(-1)
					unlock()
				}
			}
		})
	}
	group.Wait()
	if _, err := os.Stat(path); err == nil {
		t.Error("the file is left")
	}
}

func TestSweepLocksSparesThoseThatAreHeld(t *testing.T) {
	home := HomeAt(t.TempDir())
	busy, killed, idle := home.Project("/busy"), home.Project("/killed"), home.Project("/idle")
	unlock, err := busy.Lock(t.Context(), "dev")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	write(t, killed.lockFile(), "`ctrldev up` (process 7)")
	home.SweepLocks()
	if !busy.Locked() || killed.Locked() || idle.Locked() {
		t.Error("the wrong projects are locked")
	}
	if left, _ := os.ReadDir(filepath.Dir(busy.Dir)); len(left) != 1 {
		t.Errorf("left: %v", left)
	}
}

func TestDebugPortsAreThoseOfTheProjectsLiveCommands(t *testing.T) {
	home := HomeAt(t.TempDir())
	project := home.Project("/p")
	withdraw, err := project.AnnounceDebugPort(t.Context(), 4000)
	if err != nil {
		t.Fatal(err)
	}
	// As a command leaves it that is killed.
	write(t, project.Dir+".debug-5000.lock", "")
	if own, others := project.DebugPorts(), home.Project("/other").DebugPorts(); len(own) != 1 || own[0] != 4000 || len(others) > 0 {
		t.Errorf("the project has %v, and another %v", own, others)
	}
	withdraw()
	if left := project.DebugPorts(); len(left) > 0 {
		t.Errorf("%v is left", left)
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
