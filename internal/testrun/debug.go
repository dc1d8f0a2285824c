package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// forever outlasts any pause, for the limits that cannot be switched off.
const forever = "8760h"

// debug runs one package under Delve once a client has attached.
func (r *Runner) debug(ctx context.Context, plan *plan) error {
	plan.targets = slices.DeleteFunc(plan.targets, func(t target) bool { return t.kind == "" })
	if len(plan.targets) != 1 {
		return failure.Hint(failure.Usage("--debug runs one package, and %d have tests to run", len(plan.targets)),
			"name one, as in `ctrldev test --debug ./internal/controller`")
	}
	t := plan.targets[0]
	goVersion, err := proc.Output(r.goCommand(ctx, "env", "GOVERSION"))
	if err != nil {
		return goError(err)
	}
	if err := debug.CheckGo(string(goVersion)); err != nil {
		return err
	}
	// In /tmp, since it holds a socket, whose path must be short.
	dir, err := os.MkdirTemp("/tmp", "ctrldev-debug-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, socket := filepath.Join(dir, filepath.Base(t.dir)+".test"), filepath.Join(dir, "delve.sock")

	exited := make(chan int, 1)
	proxy, err := debug.Listen(ctx, debug.Options{
		Port: r.opts.Port, Announce: r.project.AnnounceDebugPort, Wait: true,
		Dial: func(ctx context.Context) (net.Conn, error) { return (&net.Dialer{}).DialContext(ctx, "unix", socket) },
		OnEvent: func(event debug.Event) {
			if event.Kind == debug.Attached || event.Kind == debug.Detached {
				r.ui.Infof("%s", event)
			} else if event.Kind == debug.Exited && len(exited) == 0 {
				exited <- event.Status
			}
		},
	})
	if err != nil {
		return err
	}
	defer func() { _ = proxy.Close() }()
	setups, err := r.setups(ctx, plan)
	if err != nil {
		return err
	}
	w, err := r.openWorld(ctx, setups[0], plan.targets)
	if err != nil {
		return err
	}
	defer w.close()
	args, err := r.compileForDebug(ctx, t, binary)
	if err != nil {
		return err
	}
	ide, err := debug.WriteIDEConfigs(ctx, r.project.Root, debug.IDEOptions{Port: proxy.Port(), UpdateTracked: r.opts.UpdateIDE})
	if err != nil {
		return err
	}
	for _, note := range ide.Notes {
		r.ui.Warnf("%s", note)
	}

	delveCtx, stopDelve := context.WithCancel(ctx)
	defer stopDelve()
	delve := proc.Tool(delveCtx, "dlv", debug.DelveArgs(binary, args, "unix:"+socket)...)
	delve.Dir, delve.Stdout, delve.Stderr = t.dir, r.ui.Out, r.ui.Err
	delve.Env = slices.Concat(w.env, w.testEnv, t.env, []string{
		"PWD=" + t.dir, "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=" + forever, "KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT=" + forever,
		"GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT=" + forever,
	})
	ended := make(chan error, 1)
	go func() { ended <- proc.Run(delve) }()
	r.ui.Infof("The tests of %s start when a debugger attaches to 127.0.0.1:%d. In VS Code or GoLand, run %q.",
		r.print.short(t.importPath), proxy.Port(), debug.ConfigurationName)

	select {
	case err := <-ended:
		return cmp.Or(ctx.Err(), err, errors.New("the debugger ended the tests before they had finished"))
	case status := <-exited:
		stopDelve()
		<-ended
		explain(r.ui, r.print.short(t.importPath), w.finish(t.dir))
		if status != 0 {
			return fmt.Errorf("the tests of %s failed (exit status %d)", r.print.short(t.importPath), status)
		}
		return nil
	}
}

// compileForDebug writes t's test binary, and returns its arguments.
func (r *Runner) compileForDebug(ctx context.Context, t target, binary string) ([]string, error) {
	step := r.ui.Step("Compiling %s for the debugger", r.print.short(t.importPath))
	defer step.Close()
	buildFlags, args := t.flags.split()
	// These come last, to win over a -trimpath or -ldflags=-s of the user's.
	compile := slices.Concat([]string{"test", "-c", "-o", binary, "-tags=" + strings.Join(t.tags, ",")}, buildFlags,
		build.DebugFlags(ctx, r.opts.Dir, r.opts.DebugAll), []string{"-ldflags=-compressdwarf=false", "-trimpath=false", t.importPath})
	if err := proc.Run(r.goCommand(ctx, compile...)); err != nil {
		return nil, goError(err)
	}
	limits := []string{"-test.v", "-test.timeout=0"}
	if t.ginkgo {
		limits = append(limits, "-ginkgo.timeout="+forever)
	}
	// A timeout from ctrldev.yaml is meant for ordinary runs.
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-test.timeout=") })
	return append(limits, args...), nil
}
