package doctor

import (
	"context"
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Preflight runs the checks that bear on a new kind cluster. It shows their warnings and returns the first failure.
func Preflight(ctx context.Context, eng *engine.Engine, ui *term.UI) error {
	checks, _, err := nodeChecks(ctx, eng)
	if err != nil {
		return err
	}
	for _, check := range append(checks, checkProxy(os.Getenv)) {
		switch check.Result {
		case Failed:
			return failure.Hint(fmt.Errorf("this host cannot run a kind cluster: %s", check.Detail), "%s", check.Remedy)
		case Warning:
			ui.Warnf("%s\n  remedy: %s", check.Detail, check.Remedy)
		case OK:
			ui.Debugf("%s: %s", check.Name, check.Detail)
		}
	}
	return nil
}

// UsableEngine is engine.Detect that also fails for an engine on which kind can never run as it is set up.
func UsableEngine(ctx context.Context) (*engine.Engine, error) {
	eng, err := engine.Detect(ctx)
	if err != nil {
		return nil, err
	}
	info, err := eng.Info(ctx)
	if check := checkCgroups(info); err == nil && check.Result == Failed {
		err = failure.Hint(fmt.Errorf("%s cannot run kind: %s", eng.Name, check.Detail), "%s", check.Remedy)
	}
	return eng, err
}

// nodeChecks ask whether the engine's host has room for one more node.
func nodeChecks(ctx context.Context, eng *engine.Engine) ([]Check, engine.Info, error) {
	info, err := eng.Info(ctx)
	if err != nil {
		return nil, info, err
	}
	checks := []Check{checkCgroups(info), checkMemory(info)}
	// An engine in a virtual machine has a directory, and limits, that cannot be seen from here.
	if _, err := os.Stat(info.DataDir); os.IsNotExist(err) {
		return checks, info, nil
	}
	if free, err := machine.FreeSpace(info.DataDir); err == nil {
		checks = append(checks, checkDisk(info.DataDir, free, fmt.Sprintf("free some space; `%s system df` shows what the engine holds", eng.Name)))
	}
	if limits, ok := machine.InotifyLimits(); ok {
		nodes, err := eng.Containers(ctx, kindcluster.NameLabel)
		if err != nil {
			return nil, info, err
		}
		running := 0
		for _, node := range nodes {
			if node.Running() {
				running++
			}
		}
		checks = append(checks, checkInotify(limits, running))
	}
	return checks, info, nil
}
