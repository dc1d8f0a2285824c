package fixedpath

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/state"
)

//go:embed enter/*.go
var source embed.FS

// Launcher returns the program that enters a View, building it on first use.
// It is not ctrldev itself, whose start would be added to every reload.
func Launcher(ctx context.Context, home state.Home) (string, error) {
	files, err := fs.Sub(source, "enter")
	if err != nil {
		return "", err
	}
	return build.Program(ctx, home, "enter", files, build.Host())
}

// isolate gives a child mounts of its own. It keeps its user, and may mount only inside its namespace.
func isolate(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
}
