package fixedpath

import (
	"context"
	"errors"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Launcher always fails on macOS.
func Launcher(context.Context, state.Home) (string, error) {
	return "", errors.New("macOS has no mount namespaces")
}

func isolate(*syscall.SysProcAttr) {}
