package envtest

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// compileFlags spare the packages that no other build shares their debug information, which the linker would drop.
var compileFlags = []string{"-gcflags=" + kubernetesModule + "/...=-dwarf=false", "-gcflags=go.etcd.io/...=-dwarf=false"}

// Build compiles the module's programs into a directory. Go's cache keeps each package as it is done, so an
// interrupted build carries on where it stopped.
func (s *Store) Build(ctx context.Context, module Module, platform build.Platform, into Assets) error {
	s.ui.Infof("Building %s %s from Go modules. The first build takes minutes; if it is interrupted, the next carries on.", names(module.programs), module.Release)
	step := s.ui.Step("Compiling Kubernetes %s", module.Release)
	defer step.Close()
	// A cancelled go command leaves gigabytes in its work directory; here they go with the scratch directory.
	work := filepath.Join(module.Dir, "_work")
	if err := state.MkdirAll(work); err != nil {
		return err
	}
	args := []string{"build", "-v", "-ldflags", linkFlags(module.Release, module.released), "-o", into.Dir + "/"}
	cmd := goCommand(ctx, module.Dir, platform, slices.Concat(args, compileFlags, module.Mains)...)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+work)
	var problems proc.Tail
	cmd.Stderr = compileProgress(step, module.stale, &problems)
	if err := cmd.Run(); err != nil {
		return &proc.Error{Command: "go build", Output: problems.String(), Err: err}
	}
	for _, program := range joined(module.programs) {
		if err := os.Link(into.Path(jointServers), into.Path(program)); err != nil {
			return err
		}
	}
	step.Done("Built %s %s", names(module.programs), module.Release)
	return os.RemoveAll(into.Path(jointServers))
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
