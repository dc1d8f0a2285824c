package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const answerTimeout = 20 * time.Second

// ErrDown says that an engine is installed and does not answer.
var ErrDown = errors.New("does not answer")

// Info is what an engine says about the machine that runs its containers, which may be a virtual one.
type Info struct {
	Version string
	// Arch is spelled as GOARCH.
	Arch     string
	CgroupV1 bool
	Rootless bool
	// Unlimited says that the engine lacks one of the cgroup controllers cpu, memory and pids.
	Unlimited bool
	// Memory is in bytes.
	Memory int64
	// DataDir is where it keeps images and containers.
	DataDir string

	podman bool
	// containerdStore is set where one name may stand for the images of several platforms.
	containerdStore bool
}

// Info asks the engine once and remembers its answer.
func (e *Engine) Info(ctx context.Context) (Info, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.info == nil {
		info, err := e.ask(ctx)
		if err != nil {
			return Info{}, err
		}
		e.info = &info
	}
	return *e.info, nil
}

func (e *Engine) ask(ctx context.Context) (Info, error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	out, err := proc.Output(e.Command(limited, "info", "--format", "{{json .}}"))
	info, parseErr := parseInfo(out)
	var failed *proc.Error
	switch {
	case err == nil && parseErr == nil:
		return info, nil
	case ctx.Err() != nil:
		return Info{}, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return Info{}, notInstalled(e.Name)
	case limited.Err() != nil:
		return Info{}, e.down(fmt.Sprintf("`%s info` said nothing for %s", e.Name, answerTimeout))
	case errors.As(err, &failed) && failed.Output != "":
		return Info{}, e.down(proc.LastLines(failed.Output, 3))
	case len(bytes.TrimSpace(out)) == 0:
		return Info{}, e.down(cmp.Or(err, parseErr).Error())
	default:
		return Info{}, e.down(cmp.Or(parseErr, err).Error())
	}
}

func (e *Engine) down(reason string) error {
	err := fmt.Errorf("%s %w: %s", e.Name, ErrDown, reason)
	switch {
	case strings.Contains(strings.ToLower(reason), "permission denied"):
		return failure.Hint(err, "give your user access to %s's socket, usually by joining its group and logging in again", e.Name)
	case e.Name == Docker && runtime.GOOS == "linux":
		return failure.Hint(err, "start Docker, for example with `sudo systemctl start docker`")
	case e.Name == Podman && runtime.GOOS != "linux":
		return failure.Hint(err, "start it with `podman machine start`")
	default:
		return failure.Hint(err, "start %s", e.Name)
	}
}

// infoOutput has the fields of `docker info`, which nerdctl imitates, and those of `podman info`.
type infoOutput struct {
	ServerVersion   string
	ServerErrors    []string
	Architecture    string
	CgroupVersion   string
	SecurityOptions []string
	MemTotal        int64
	DockerRootDir   string
	DriverStatus    [][]string
	// These are nil where an engine does not say.
	MemoryLimit, PidsLimit, CPUShares *bool

	Host *struct {
		Arch              string
		CgroupVersion     string
		CgroupControllers *[]string
		MemTotal          int64
		Security          struct{ Rootless bool }
	}
	Store   struct{ GraphRoot string }
	Version struct{ Version string }
}

func parseInfo(text []byte) (Info, error) {
	var out infoOutput
	if err := json.Unmarshal(text, &out); err != nil {
		return Info{}, fmt.Errorf("its `info` is not the JSON expected: %w", err)
	}
	switch {
	case out.Host != nil:
		return Info{
			Version: out.Version.Version, Arch: goArch(out.Host.Arch), CgroupV1: out.Host.CgroupVersion == "v1",
			Rootless: out.Host.Security.Rootless, Memory: out.Host.MemTotal, DataDir: out.Store.GraphRoot, podman: true,
			Unlimited: out.Host.CgroupControllers != nil && slices.ContainsFunc([]string{"cpu", "memory", "pids"}, func(name string) bool {
				return !slices.Contains(*out.Host.CgroupControllers, name)
			}),
		}, nil
	case out.Architecture == "":
		// Some versions of docker exit with 0 when they cannot reach the daemon.
		return Info{}, errors.New(cmp.Or(strings.Join(out.ServerErrors, "; "), "its `info` describes no server"))
	}
	return Info{
		Version: out.ServerVersion, Arch: goArch(out.Architecture), CgroupV1: out.CgroupVersion == "1",
		Rootless: slices.Contains(out.SecurityOptions, "name=rootless"), Memory: out.MemTotal, DataDir: out.DockerRootDir,
		Unlimited:       slices.ContainsFunc([]*bool{out.MemoryLimit, out.PidsLimit, out.CPUShares}, func(has *bool) bool { return has != nil && !*has }),
		containerdStore: slices.Contains(slices.Concat(out.DriverStatus...), "io.containerd.snapshotter.v1"),
	}, nil
}

func goArch(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
}
