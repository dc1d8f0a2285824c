// Package build compiles the manager, pinned tools and ctrldev's own small programs with the user's Go.
package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// divertedSuffix ends the name of a binary that was linked with divert's overlay.
const divertedSuffix = "-host"

// ErrCompile is behind the go command's refusal to build the manager.
var ErrCompile = errors.New("the manager does not compile")

// Platform is an operating system and an architecture, as Go names them.
type Platform struct{ OS, Arch string }

// Host is the platform that ctrldev runs on.
func Host() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

func (p Platform) String() string { return p.OS + "-" + p.Arch }

// Binary is a compiled manager.
type Binary struct {
	// Path is replaced by the next build, so a runner links or copies it.
	Path string
	// ID changes exactly when the code does.
	ID string
	// Diverted says that it heeds divert.Variable, and takes $HOSTNAME for the host's name.
	Diverted bool
}

// Options say which manager to compile, and how.
type Options struct {
	Root    string
	Package string
	Tags    []string
	// Ldflags follow ctrldev's own.
	Ldflags  string
	Platform Platform
	// Debug keeps symbols, file paths and variables, whatever GOFLAGS says.
	Debug bool
	// OnHost asks for a Binary that is Diverted, if that can be had.
	OnHost bool
	// Dir takes the binary. If it is up to date there, Go links nothing.
	Dir string
}

// Manager compiles the manager. A compile error lists the compiler's files and lines.
func Manager(ctx context.Context, opts Options) (Binary, error) {
	name, flags := "manager", []string{"-ldflags=-s -w " + opts.Ldflags}
	if opts.Debug {
		// Compressing the debug information costs more than copying it.
		name, flags = "manager-debug", []string{"-gcflags=all=-N -l", "-ldflags=-compressdwarf=false " + opts.Ldflags + " -s=false -w=false", "-trimpath=false"}
	}
	if len(opts.Tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(opts.Tags, ","))
	}
	path := filepath.Join(opts.Dir, name+"-"+opts.Platform.String())
	if err := state.MkdirAll(opts.Dir); err != nil {
		return Binary{}, err
	}
	// A cancelled go command leaves its work directory, and a half-linked binary in it.
	work := filepath.Join(opts.Dir, "work")
	if err := errors.Join(os.RemoveAll(work), state.MkdirAll(work)); err != nil {
		return Binary{}, err
	}

	// A second overlay would take the place of the user's.
	if opts.OnHost && !strings.Contains(os.Getenv("GOFLAGS"), "-overlay") {
		overlay, err := divert.Overlay(opts.Dir, opts.Package)
		if err != nil {
			return Binary{}, err
		}
		path, flags = path+divertedSuffix, append(flags, overlay)
	}

	// Stamping would relink after every commit, and runs git on each save.
	args := append(append([]string{"build", "-buildvcs=false", "-o", path}, flags...), opts.Package)
	cmd := Go(ctx, opts.Root, opts.Platform, args...)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+work)
	cmd.Env = append(cmd.Env, DeferGC(cmd.Env, machine.Granted())...)
	if opts.Platform == Host() && os.Getenv("CGO_ENABLED") == "1" {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	}
	if err := proc.Run(cmd); err != nil {
		if opts.OnHost && strings.Contains(err.Error(), divert.FileName) {
			opts.OnHost = false
			return Manager(ctx, opts)
		}
		return Binary{}, compileError(ctx, err)
	}
	return Identify(path)
}

// Identify returns the Binary that is now at path, and finishes one whose build was cancelled just after linking.
func Identify(path string) (Binary, error) {
	// A manager that cannot be diverted still runs, and its runner says what it lacks.
	diverted := strings.HasSuffix(path, divertedSuffix) && divert.Apply(path) == nil
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Binary{Path: path, ID: hex.EncodeToString(hash.Sum(nil)[:8]), Diverted: diverted}, err
}

func compileError(ctx context.Context, err error) error {
	var child *proc.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return cmp.Or(FindGo(), err)
	case errors.As(err, &child) && child.Output != "":
		return failure.Hint(fmt.Errorf("%w:\n%s", ErrCompile, proc.Indent(child.Output)), "fix the code above")
	}
	return err
}

// FindGo reports a machine without the go command.
func FindGo() error {
	if _, err := exec.LookPath("go"); err != nil {
		return failure.Hint(errors.New("there is no go command on PATH"), "install Go from https://go.dev/dl/")
	}
	return nil
}

// Go returns a go command with the one set of compile settings that lets every build share Go's cache.
func Go(ctx context.Context, dir string, platform Platform, args ...string) *exec.Cmd {
	cmd := proc.Command(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Arch)
	return cmd
}
