package build

import (
	"context"
	"os"
	"os/exec"
	"regexp"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// cToolsFailed matches how a build fails for want of a header, a library or a working C compiler.
var cToolsFailed = regexp.MustCompile(`# runtime/cgo|fatal error: .*\.h|pkg-config|link: running \S+ failed`)

// UsersGo is Go that leaves cgo as the user has it, for the host. Half of an operator's packages are compiled
// apart for each setting, so only this finds in Go's cache what the user's own commands have put there.
func UsersGo(ctx context.Context, dir string, platform Platform, args ...string) *exec.Cmd {
	// On macOS cgo brings in Apple's linker, whose programs are not known to take being diverted.
	if platform != Host() || platform.OS == "darwin" && os.Getenv("CGO_ENABLED") != "1" {
		return Go(ctx, dir, platform, args...)
	}
	cmd := proc.Command(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS="+platform.OS, "GOARCH="+platform.Arch)
	return cmd
}

// worthTryingWithoutCgo is true of a build that has failed in C code, which Go compiles merely because it has found a compiler.
func worthTryingWithoutCgo(err error) bool {
	return err != nil && os.Getenv("CGO_ENABLED") == "" && cToolsFailed.MatchString(err.Error())
}
