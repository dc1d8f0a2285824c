package envtest

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// FetchModules puts all that a build of the version needs into Go's module cache, and compiles nothing.
func (s *Store) FetchModules(ctx context.Context, version string) error {
	spec, err := parseSelector(version)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ctrldev-modules-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	_, err = s.fetchModules(ctx, dir, spec, []Program{Etcd, APIServer, ControllerManager, Scheduler})
	return err
}

// build compiles programs in the directory dir. Go's cache keeps each package as it is done, so an
// interrupted build carries on where it stopped.
func (s *Store) build(ctx context.Context, dir string, release versions.Concrete, programs []Program, staged Assets) error {
	module, err := s.prepareModule(ctx, dir, release, programs)
	if err != nil {
		return err
	}
	s.ui.Infof("Building %s %s from Go modules. The first build takes minutes; if it is interrupted, the next carries on.", names(programs), release)
	step := s.ui.Step("Compiling Kubernetes %s", release)
	defer step.Close()
	// A cancelled go command leaves gigabytes in its work directory; here they go with the scratch directory.
	work := filepath.Join(dir, "_work")
	if err := state.MkdirAll(work); err != nil {
		return err
	}
	args := []string{"build", "-v", "-ldflags", linkFlags(release, module.released), "-o", staged.Dir + "/"}
	cmd := goCommand(ctx, dir, append(args, mainPackages(programs)...)...)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+work)
	var problems proc.Tail
	cmd.Stderr = compileProgress(step, module.stale, &problems)
	if err := cmd.Run(); err != nil {
		return &proc.Error{Command: "go build", Output: problems.String(), Err: err}
	}
	step.Done("Built %s %s", names(programs), release)
	return nil
}

func mainPackages(programs []Program) []string {
	packages := make([]string, len(programs))
	for i, program := range programs {
		if packages[i] = kubernetesModule + "/cmd/" + string(program); program == Etcd {
			packages[i] = "./etcd"
		}
	}
	return packages
}

// linkFlags stamps the version, which the servers also use to decide what they serve.
func linkFlags(release versions.Concrete, date time.Time) string {
	flags := []string{"-s", "-w"}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		for _, variable := range []string{
			"gitVersion=v" + release.String(),
			"gitMajor=" + strconv.Itoa(release.Major),
			"gitMinor=" + strconv.Itoa(release.Minor),
			"gitCommit=",
			"buildDate=" + date.UTC().Format(time.RFC3339),
		} {
			flags = append(flags, fmt.Sprintf("-X %s.%s", pkg, variable))
		}
	}
	return strings.Join(flags, " ")
}

// compileProgress follows `go build -v`, which names each package as it starts on it.
// Other lines go to problems, where the names of later packages cannot push them out of sight.
func compileProgress(step *term.Step, total int, problems io.Writer) io.Writer {
	done := 0
	return &proc.Lines{Each: func(line string) {
		if strings.ContainsAny(line, " \t") {
			_, _ = fmt.Fprintln(problems, line)
			return
		}
		done++
		step.Progress(int64(done), int64(total+1))
		if done < total {
			step.Update("%d of %d packages", done, total)
		} else {
			step.Update("linking")
		}
	}}
}
