package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteWithoutACluster(t *testing.T) {
	project := state.HomeAt(t.TempDir()).Project("/app")
	for name, text := range map[string]string{
		"local/etcd.log":  strings.Repeat("filler\n", maxLogSize/5) + "the last words, with hunter2",
		"local/audit.log": "whole objects",
		"local/ca.key":    "a key",
	} {
		must(t, state.WriteFile(project.Path(name), []byte(text), 0o600))
	}
	must(t, Conceal(project, []string{"PASSWORD=hunter2"}))

	dir := t.TempDir()
	must(t, Write(t.Context(), dir, Sources{
		Project: project,
		Status:  struct{ State string }{"stopped"},
		ManagerLog: func(_ context.Context, to io.Writer) error {
			_, _ = io.WriteString(to, "started with hunter2\n")
			return errors.New("the pod went")
		},
	}))

	want := map[string]string{
		"status.json":            `"State": "stopped"`,
		"manager.log":            "started with REDACTED",
		"ctrldev/local/etcd.log": "the last words, with REDACTED",
		"problems.txt":           "manager.log: the pod went",
	}
	files := os.DirFS(dir)
	must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		if wanted, ok := want[path]; !ok || !strings.Contains(string(text), wanted) || len(text) > maxLogSize+100 {
			t.Errorf("%s has %d bytes, and should have %q", path, len(text), wanted)
		}
		delete(want, path)
		return err
	}))
	if len(want) > 0 {
		t.Errorf("missing: %v", want)
	}
}
