package testrun

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// testCommand returns the go test command of one batch.
func (e *execution) testCommand(ctx context.Context, w *world, batch []target, profile string) (*exec.Cmd, error) {
	first := batch[0]
	// Go's cache misses the variables and files that a suite reads before m.Run, but it does key on -exec.
	key := append([]string{e.manifests}, first.env...)
	if w.setup != nil {
		key = append(key, w.setup.Dir)
	}
	launcher, err := quoteForGo(e.launcher)
	if err != nil {
		return nil, err
	}
	launcher = strings.TrimSpace(launcher + " " + state.Digest(key...) + " " + e.ambient.with(first.flags).value("exec"))
	args := append([]string{"test", "-json", "-exec=" + launcher}, w.flags...)
	if len(first.tags) > 0 {
		args = append(args, "-tags="+strings.Join(first.tags, ","))
	}
	if profile != "" {
		args = append(args, "-coverprofile="+profile)
	}
	var ginkgo []string
	for _, t := range batch {
		if args = append(args, t.importPath); t.ginkgo {
			ginkgo = append(ginkgo, t.dir)
		}
	}

	cmd := e.goCommand(ctx, append(args, first.flags.without("exec", "json", "coverprofile").words()...)...)
	cmd.Env = slices.Concat(w.env, first.env, []string{
		"PWD=" + e.opts.Dir,
		"CTRLDEV_TEST_OWNER=" + strconv.Itoa(os.Getpid()),
		"CTRLDEV_TEST_GINKGO=" + strings.Join(ginkgo, string(filepath.ListSeparator)),
	})
	for _, entry := range w.testEnv {
		// A suite's own setting wins.
		if name, _, _ := strings.Cut(entry, "="); !sets(first.env, name) {
			cmd.Env = append(cmd.Env, "CTRLDEV_TEST_SET_"+entry)
		}
	}
	// The launcher takes these out again.
	var forGoAlone []string
	granted := machine.Granted()
	if atOnce, err := strconv.Atoi(e.ambient.with(first.flags).value("p")); err == nil {
		granted.CPUs = max(granted.CPUs, atOnce)
	}
	for _, entry := range build.DeferGC(cmd.Env, granted) {
		name, _, _ := strings.Cut(entry, "=")
		cmd.Env, forGoAlone = append(cmd.Env, entry), append(forGoAlone, name)
	}
	cmd.Env = append(cmd.Env, "CTRLDEV_TEST_UNSET="+strings.Join(forGoAlone, " "))
	// On this signal go test removes its work directory, and Ginkgo runs its clean-up.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	return cmd, nil
}

func sets(env []string, name string) bool {
	return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// quoteForGo makes path one word of -exec, which knows quotes but no escapes.
func quoteForGo(path string) (string, error) {
	for _, quote := range []string{`'`, `"`} {
		if !strings.Contains(path, quote) {
			return quote + path + quote, nil
		}
	}
	return "", errors.New("go test cannot run a program whose path has both kinds of quotation mark: " + path)
}
