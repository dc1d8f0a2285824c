// Package fixedpath shows files to a program at paths that are fixed in its code, such as the
// service account directory. It needs no root and changes nothing on the machine.
package fixedpath

import (
	"context"
	"embed"
	"io/fs"
	"os/exec"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

//go:embed enter/*.go
var source embed.FS

// BuildLauncher is Launcher for any Linux.
func BuildLauncher(ctx context.Context, home state.Home, platform build.Platform) (string, error) {
	files, err := fs.Sub(source, "enter")
	if err != nil {
		return "", err
	}
	return build.Program(ctx, home, "enter", files, platform)
}

// View is the machine's files with some paths added or replaced.
type View struct {
	// Launcher is the program that Launcher returned.
	Launcher string `json:"launcher"`
	// Stage is an empty directory, on which the view is put together.
	Stage string `json:"stage"`
	// Tree holds the files: each of Paths shows what is at that path below Tree.
	Tree string `json:"tree"`
	// Paths are absolute, and none is inside another.
	Paths []string `json:"paths"`
}

// Apply makes cmd, which comes from package proc, and all its children run in the view.
func (v *View) Apply(cmd *exec.Cmd) {
	v.launch(cmd, append([]string{cmd.Path}, cmd.Args[1:]...))
}

// Check reports whether this system lets the view be made.
func (v *View) Check(ctx context.Context) error {
	cmd := proc.Command(ctx, v.Launcher)
	v.launch(cmd, nil)
	return proc.Run(cmd)
}

func (v *View) launch(cmd *exec.Cmd, program []string) {
	cmd.Path = v.Launcher
	cmd.Args = append([]string{v.Launcher, v.Stage, v.Tree}, v.Paths...)
	cmd.Args = append(append(cmd.Args, "--"), program...)
	isolate(cmd.SysProcAttr)
}
