package pod

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// TestMain stands in for the linked Skaffold, as one that fails with its arguments.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, proc.ToolCommand) {
		log.Fatal(strings.Join(os.Args, "\n"))
	}
	m.Run()
}

// withEngine returns an image whose engine is on arm64, and is otherwise a script.
func withEngine(t *testing.T, name, script string, recipe Recipe) *Image {
	t.Helper()
	dir := t.TempDir()
	script = "#!/bin/sh\n" + `if [ "$1" = info ]; then echo '{"Architecture":"aarch64"}'; exit; fi` + "\n" + script
	if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv(engine.ProviderVariable, name)
	files := state.HomeAt(t.TempDir()).Project(dir)
	recipe.Programs = []project.Program{{Package: ".", Paths: []string{"/manager"}}}
	return NewImage(files, term.Discard(), kindcluster.New(files, term.Discard(), kindcluster.Options{}), recipe)
}

func TestSkaffoldBuildsForTheNodes(t *testing.T) {
	r := withEngine(t, engine.Docker, "", Recipe{SkaffoldConfig: filepath.Join(t.TempDir(), "skaffold.yaml")})
	if err := r.prepare(t.Context(), ".", build.Binary{}); !strings.Contains(fmt.Sprint(err), "--platform=linux/arm64") {
		t.Errorf("got %v", err)
	}
}

func TestTheEngineGetsTheImageThroughAPipe(t *testing.T) {
	r := withEngine(t, engine.Nerdctl, `[ "$*" = load ] && [ -p /dev/stdin ] && tar -tf - manifest.json`, Recipe{})
	if err := r.prepare(t.Context(), ".", build.Binary{ID: "a", Path: "/bin/sh"}); err != nil {
		t.Error(err)
	}
}

func TestASwapWithoutAPodIsNoRestart(t *testing.T) {
	var s session
	if err := s.swap(t.Context(), build.Binary{ID: "new"}, false); !errors.Is(err, manager.ErrPostponed) || s.binary.ID != "new" {
		t.Errorf("got %v, and the next pod gets %q", err, s.binary.ID)
	}
}
