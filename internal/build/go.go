// Package build compiles the managers, pinned tools and ctrldev's own small programs with the user's Go.
package build

import (
	"context"
	"errors"
	"os/exec"
	"runtime"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Platform is an operating system and an architecture, as Go names them.
type Platform struct{ OS, Arch string }

// Host is the platform that ctrldev runs on.
func Host() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

func (p Platform) String() string { return p.OS + "-" + p.Arch }

// FindGo reports a machine without the go command.
func FindGo() error {
	if _, err := exec.LookPath("go"); err != nil {
		return failure.Hint(errors.New("there is no go command on PATH"), "install Go from https://go.dev/dl/")
	}
	return nil
}

// goCommand is Go or UsersGo.
type goCommand func(ctx context.Context, dir string, platform Platform, args ...string) *exec.Cmd

// Go returns a go command that compiles without cgo, so that its programs need no library.
func Go(ctx context.Context, dir string, platform Platform, args ...string) *exec.Cmd {
	cmd := proc.Command(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Arch)
	return cmd
}
