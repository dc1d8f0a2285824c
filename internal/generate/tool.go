package generate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
)

const (
	// FirstSoundVersion is the first controller-gen whose own package loader works with today's Go.
	FirstSoundVersion = "v0.17.0"
	soundLoader       = "golang.org/x/tools@v0.30.0"
)

// unavailable is the failure of a generator that cannot run here, whatever the project's code says.
type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

// tool returns the pinned controller-gen, or "" if none is pinned.
func (g *Generator) tool(ctx context.Context, generators project.Generators, progress func(string, ...any)) (string, error) {
	version := generators.ControllerGen
	if version == "" {
		return "", nil
	}
	if !semver.IsValid(version) {
		return "", failure.Hint(failure.Usage("%q is not a version of controller-gen", version), "give one such as %s", FirstSoundVersion)
	}
	var upgrades []string
	if semver.Compare(version, FirstSoundVersion) < 0 {
		upgrades = []string{soundLoader}
	}
	progress("building controller-gen %s", version)
	defer progress("")
	path, err := build.HostTool(ctx, g.home, project.ControllerTools+"/cmd/"+controllerGen, version, upgrades...)
	var child *proc.Error
	switch {
	case err == nil:
		return path, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.As(err, &child) && strings.HasPrefix(child.Command, "go build"):
		return "", tooOld(ctx, generators, err)
	}
	err = fmt.Errorf("controller-gen %s (%s) cannot be fetched: %w", version, generators.Pin, err)
	return "", unavailable{failure.Hint(err, "check the version, the network and GOPROXY, or choose another with --controller-gen")}
}

// blameTool returns the error of a controller-gen that broke down rather than found fault with the code, or nil.
func blameTool(ctx context.Context, generators project.Generators, output string, err error) error {
	old := generators.ControllerGen != "" && semver.Compare(generators.ControllerGen, FirstSoundVersion) < 0
	if strings.Contains(output, "panic: ") && strings.Contains(output, "go/types") ||
		old && (strings.Contains(output, "/pkg/mod/") || strings.Contains(output, "/src/internal/")) {
		return tooOld(ctx, generators, err)
	}
	return nil
}

func tooOld(ctx context.Context, generators project.Generators, err error) error {
	// Without the version, the message is still right.
	goVersion, _ := proc.Output(proc.Command(ctx, "go", "env", "GOVERSION"))
	err = fmt.Errorf("controller-gen %s (%s) does not work with this Go, %s: %w",
		generators.ControllerGen, generators.Pin, strings.TrimSpace(string(goVersion)), err)
	return unavailable{failure.Hint(err, "pin a newer controller-gen or try one with --controller-gen, or use an older Go through GOTOOLCHAIN")}
}

// newCommand returns a generator, or make, with tool first on PATH if it is not empty.
func newCommand(ctx context.Context, root, tool string, argv []string) *exec.Cmd {
	name := argv[0]
	if name == controllerGen {
		name = tool
	}
	cmd := proc.Command(ctx, name, argv[1:]...)
	cmd.Dir = root
	// No recipe gets to see the user's cluster, nor the flags of a make that runs ctrldev.
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+os.DevNull, "MAKEFLAGS=", "MAKELEVEL=")
	if tool != "" {
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tool)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if argv[0] == controllerGen {
		// Listing packages with cgo runs the C compiler, and collecting garbage is a third of so short a run.
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOGC=off", "GOMEMLIMIT=1GiB")
	}
	return cmd
}
