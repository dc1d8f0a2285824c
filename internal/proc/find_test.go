package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestStraysAreDaemonsWithoutARecord(t *testing.T) {
	dir := t.TempDir()
	// The shell takes the word "internal" for its script.
	if err := os.WriteFile(filepath.Join(dir, "internal"), []byte("while sleep 1; do :; done\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	command := func(of string) *exec.Cmd {
		cmd := Command(t.Context(), "sh", "internal", "serve", filepath.Join(dir, of))
		cmd.Dir = dir
		return cmd
	}
	start := func(of, name string, damage func(pidFile string) error) ID {
		daemon := Daemon(filepath.Join(dir, of, "sub", name))
		id, err := daemon.Start(command(of))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = id.Stop(t.Context(), 0) })
		if err := damage(daemon.pidFile()); err != nil {
			t.Fatal(err)
		}
		return id
	}
	recorded := start("a", "recorded", func(string) error { return nil })
	emptied := start("a", "emptied", func(file string) error { return os.Truncate(file, 0) })
	missing := start("a", "missing", os.Remove)
	others := start("b", "missing", os.Remove)
	child := command("a")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	noDaemon, _ := Identify(child.Process.Pid)

	if err := StopStrays(t.Context(), func(of string) bool { return of == filepath.Join(dir, "a") }); err != nil {
		t.Fatal(err)
	}
	for id, want := range map[ID]bool{recorded: true, emptied: false, missing: false, others: true, noDaemon: true} {
		if id.Alive() != want {
			t.Errorf("process %d: alive is not %v", id.PID, want)
		}
	}
}
