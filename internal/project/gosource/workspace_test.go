package gosource_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

func TestForeignWorkspace(t *testing.T) {
	for _, test := range []struct {
		name, work      string
		chosen, foreign bool
	}{
		{name: "lists others", work: "use ./other", foreign: true},
		{name: "lists only a module inside", work: "use ./operator/api", foreign: true},
		{name: "lists it", work: "use (\n./other\n./operator/\n)"},
		{name: "lists a link to it", work: "use ./link"},
		{name: "broken", work: "use ("},
		{name: "chosen by GOWORK", work: "use ./other", chosen: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			root, work := filepath.Join(dir, "operator"), filepath.Join(dir, "go.work")
			for _, err := range []error{
				os.MkdirAll(filepath.Join(root, "api"), 0o700), os.Symlink(root, filepath.Join(dir, "link")),
				os.WriteFile(filepath.Join(root, "go.mod"), []byte("module operator\n"), 0o600), os.WriteFile(work, []byte("go 1.22\n"+test.work+"\n"), 0o600),
			} {
				if err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("GOWORK", "")
			if test.chosen {
				t.Setenv("GOWORK", work)
			}
			if got := gosource.ForeignWorkspace(root); (got == work) != test.foreign {
				t.Errorf("got %q", got)
			}
		})
	}
}
