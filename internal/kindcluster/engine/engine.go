// Package engine drives the container engine's command line: Docker, Podman or nerdctl.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// The engines that are looked for, in this order.
const (
	Docker  = "docker"
	Podman  = "podman"
	Nerdctl = "nerdctl"
)

// ProviderVariable is kind's way to choose an engine. ctrldev honours it too.
const ProviderVariable = "KIND_EXPERIMENTAL_PROVIDER"

// ErrNotInstalled says that no engine is on PATH, as opposed to one that is there and does not answer.
var ErrNotInstalled = errors.New("no container engine is installed")

// Engine is one container engine. It is safe for concurrent use.
type Engine struct {
	// Name is its program.
	Name string
	// Context is one of Docker's, to use in place of the user's current one.
	Context string

	mu   sync.Mutex
	info *Info
}

// Named returns the engine with that program, without asking whether it runs.
func Named(name string) *Engine { return &Engine{Name: name} }

// Detect returns the first engine that answers. If none does, the error is about the first that is installed.
func Detect(ctx context.Context) (*Engine, error) {
	names := []string{Docker, Podman, Nerdctl}
	if chosen := os.Getenv(ProviderVariable); chosen != "" {
		if !slices.Contains(append(names, "finch", "nerdctl.lima"), chosen) {
			return nil, failure.Usage("%s is %q; it must be one of %s", ProviderVariable, chosen, strings.Join(names, ", "))
		}
		names = []string{chosen}
	}
	var firstErr error
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		engine := Named(name)
		info, err := engine.Info(ctx)
		// Some systems install a `docker` that runs Podman, which kind must drive by its own name.
		if err == nil && info.podman == (name == Podman) {
			return engine, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or(firstErr, notInstalled(names...))
}

func notInstalled(names ...string) error {
	return failure.Hint(fmt.Errorf("%w: looked for %s on PATH", ErrNotInstalled, strings.Join(names, ", ")),
		"install one, or use `--cluster local`, which needs none")
}

// Command returns a child that runs the engine's program.
func (e *Engine) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := proc.Command(ctx, e.Name, args...)
	cmd.Env = e.Environ(os.Environ())
	return cmd
}

// Environ adapts the environment of a child that runs the engine's program, or has another run it.
func (e *Engine) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		// Nodes and their images are of the engine's own platform; kind fails on any other.
		return strings.HasPrefix(variable, "DOCKER_DEFAULT_PLATFORM=") || e.Context != "" && strings.HasPrefix(variable, "DOCKER_HOST=")
	})
	if e.Context != "" {
		env = append(env, "DOCKER_CONTEXT="+e.Context)
	}
	// With the containerd image store, a fresh attestation would give each build a new ID.
	return append(env, "BUILDX_NO_DEFAULT_ATTESTATIONS=1")
}

// CurrentContext returns the name of the Docker context in use. It is empty for other engines, and if that context does not exist.
func (e *Engine) CurrentContext(ctx context.Context) string {
	if e.Name != Docker {
		return ""
	}
	out, err := proc.Output(e.Command(ctx, "context", "inspect", "--format", "{{.Name}}"))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Pipe makes a stream reach a child through a pipe even if it is a file. An engine that is confined,
// as Docker's snap is, may not touch ctrldev's files, not even those that it is handed open.
func Pipe(stream io.Reader) io.Reader { return struct{ io.Reader }{stream} }

// Output runs the engine's program and returns its stdout. If it fails because the engine is down, the error says so.
func (e *Engine) Output(ctx context.Context, args ...string) ([]byte, error) {
	out, err := proc.Output(e.Command(ctx, args...))
	return out, e.Explain(ctx, err)
}

// Explain replaces the failure of a Command with its cause, if that is an interruption or an engine that is down.
func (e *Engine) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	_, down := e.ask(ctx)
	return cmp.Or(down, err)
}
