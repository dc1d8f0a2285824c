package fixedpath

import (
	"context"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Launcher returns the program that enters a View, building it on first use.
// It is not ctrldev itself, whose start would be added to every reload.
func Launcher(ctx context.Context, home state.Home) (string, error) {
	return BuildLauncher(ctx, home, build.Host())
}

// isolate gives a child mounts of its own. It keeps its user, and may mount only inside its namespace.
func isolate(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
}
