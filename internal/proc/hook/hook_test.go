package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc/hook"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

func TestRunStopsAtTheFirstFailure(t *testing.T) {
	t.Setenv("KUBECONFIG", "the user's")
	project := state.HomeAt(t.TempDir()).Project(t.TempDir())
	err := hook.Run(t.Context(), term.Discard(), project, "before-up", []string{
		`printf %s "$KUBECONFIG" >log`, "echo no $((1+1))nd emulator >&2; false", "echo too far >log",
	})
	if message := fmt.Sprint(err); !strings.Contains(message, "before-up") || !strings.Contains(message, "no 2nd emulator") {
		t.Errorf("got %v", err)
	}
	if log, _ := os.ReadFile(filepath.Join(project.Root, "log")); string(log) != project.Kubeconfig() {
		t.Errorf("the hooks wrote %q, want the project's kubeconfig", log)
	}
}
