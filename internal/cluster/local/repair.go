package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// With less than leastRoom on its disk, a server could not even say why it ended.
const leastRoom = 64 << 10

var (
	loggedVersion = regexp.MustCompile(`\] Version: v(\d+\.\d+\.\d+)`)
	serverPort    = regexp.MustCompile(`server: https://[\d.]+:(\d+)\n`)
)

func present(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (d directory) hasObjects() bool { return present(d.path(etcdDataDir, "member")) }

// rebuildRecord reads what it can from the files of the last run. etcd's are the only ones that cannot be made again.
func (d directory) rebuildRecord() record {
	r := record{Served: true, rebuilt: true}
	for _, name := range []string{apiServer + ".previous", apiServer} {
		if match := loggedVersion.FindSubmatch(startOf(d.server(name).Log())); match != nil {
			r.Assets.Version = string(match[1])
		}
	}
	if match := serverPort.FindSubmatch(startOf(d.kubeconfig(scheduler))); match != nil {
		r.Port, _ = strconv.Atoi(string(match[1]))
	}
	return r
}

// renewCredentials replaces those that are missing, damaged or about to expire, and says whether any key or certificate was.
func (c *Cluster) renewCredentials(ctx context.Context, r record) (renewed bool, err error) {
	before := c.dir.digestOfKeys()
	if err := c.writeCredentials(r); err != nil || c.dir.digestOfKeys() == before {
		return false, err
	}
	if !r.Served {
		return true, nil
	}
	// The manager and the recorder hold the old ones. The command goes on to start them again.
	return true, proc.StopDaemons(ctx, c.project.Dir)
}

func (d directory) digestOfKeys() string {
	var contents []string
	files, _ := os.ReadDir(d.pki(""))
	for _, file := range files {
		contents = append(contents, string(startOf(d.pki(file.Name()))))
	}
	return state.Digest(contents...)
}

// orphans finds the servers without the help of their records, by the files that their flags name.
func (d directory) orphans() []proc.ID {
	return proc.FindFunc(func(args []string) bool {
		name := filepath.Base(args[0])
		if len(args) > 2 && args[1] == proc.ToolCommand {
			name = args[2]
		}
		return slices.Contains(servers(), name) &&
			slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "="+string(d)+"/") })
	})
}

func (d directory) checkRoom() error {
	if free, err := machine.FreeSpace(string(d)); err == nil && free < leastRoom {
		return d.diskFull()
	}
	return nil
}

func (d directory) diskFull() error {
	free, _ := machine.FreeSpace(string(d))
	return state.Unwritable(fmt.Errorf("%w: the local cluster needs about 200 MB in %s, where %d MB are free", syscall.ENOSPC, d, free/1e6))
}
