package testrun

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// hideKubeconfig is for tests that ignore KUBECONFIG and open ~/.kube/config. It fills dir with links to all that
// is in the user's home except .kube, and returns the variables that make it theirs. kubeconfig may be empty.
func (r *Runner) hideKubeconfig(ctx context.Context, dir, kubeconfig string) ([]string, error) {
	home := os.Getenv("HOME")
	if _, err := os.Stat(filepath.Join(home, ".kube", "config")); home == "" || err != nil && kubeconfig == "" {
		return nil, nil
	}
	kube := filepath.Join(dir, ".kube")
	if err := errors.Join(os.RemoveAll(kube), state.MkdirAll(dir)); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if entry.Name() == ".kube" {
			continue
		}
		if err := os.Symlink(filepath.Join(home, entry.Name()), filepath.Join(dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	if kubeconfig != "" {
		if err := errors.Join(state.MkdirAll(kube), os.Symlink(kubeconfig, filepath.Join(kube, "config"))); err != nil {
			return nil, err
		}
	}
	// A go command that a test runs would compile everything again if the modules' paths changed.
	goPath, err := proc.Output(r.goCommand(ctx, "env", "GOPATH"))
	if err != nil {
		return nil, goError(err)
	}
	return []string{"HOME=" + dir, "GOPATH=" + strings.TrimSpace(string(goPath))}, nil
}
