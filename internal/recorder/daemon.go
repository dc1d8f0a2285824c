// Package recorder is the background process that turns a cluster's audit log and the manager's log into a trace.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/rbac"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	specVersion = 1
	stopGrace   = 2 * time.Second
	// syncTimeout is enough to read a whole audit log on a busy machine.
	syncTimeout = time.Minute
	// syncPrefix and a time name a ConfigMap that does not exist. A request for it marks a place in the audit log.
	syncPrefix = "ctrldev-sync-"
)

// Spec says what to record.
type Spec struct {
	// Run is where the manager's log comes from.
	Run string `json:"run"`
	// Manager is the manager's ServiceAccount.
	Manager rbac.Account `json:"manager"`
	// Edition is set by Ensure.
	Edition string `json:"edition"`
}

// Dir holds the project's recording.
func Dir(project *state.Project) string { return project.Path("trace") }

func daemon(project *state.Project) proc.Daemon {
	return proc.Daemon(project.Path("trace", "recorder"))
}

func specFile(project *state.Project) string { return project.Path("trace", "recorder.json") }

func syncFile(project *state.Project) string { return project.Path("trace", "synced") }

// LoadSpec returns what was last given to Ensure.
func LoadSpec(project *state.Project) (Spec, error) {
	var spec Spec
	err := state.Load(specFile(project), specVersion, &spec)
	if err == nil && spec.Edition == "" {
		err = failure.Hint(errors.New("nothing has been recorded for this project"), "run `ctrldev up`")
	}
	return spec, err
}

// Ensure starts the recorder unless it runs with this spec. It does not wait, as the recorder reads both logs from their start.
func Ensure(ctx context.Context, project *state.Project, spec Spec) error {
	spec.Edition = proc.Edition()
	if had, err := LoadSpec(project); err == nil && had == spec && Running(project) {
		return nil
	}
	return locked(ctx, project, func() error {
		if err := daemon(project).Stop(ctx, stopGrace); err != nil {
			return err
		}
		if err := state.Save(specFile(project), specVersion, spec); err != nil {
			return err
		}
		return start(ctx, project)
	})
}

// Running reports whether the recorder is alive.
func Running(project *state.Project) bool {
	_, running := daemon(project).Running()
	return running
}

// Resume starts a recorder that has ended by any means but Stop. It carries on where the last one left off.
func Resume(ctx context.Context, project *state.Project) error {
	if _, err := LoadSpec(project); err != nil || Running(project) {
		return err
	}
	return locked(ctx, project, func() error {
		if _, err := LoadSpec(project); err != nil || Running(project) {
			return err
		}
		return start(ctx, project)
	})
}

// Stop ends the recorder until the next Ensure. The recording stays.
func Stop(ctx context.Context, project *state.Project) error {
	return locked(ctx, project, func() error {
		if err := os.Remove(specFile(project)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return daemon(project).Stop(ctx, stopGrace)
	})
}

// locked keeps apart commands that do not hold the project's lock.
func locked(ctx context.Context, project *state.Project, do func() error) error {
	unlock, err := state.Lock(ctx, project.Path("trace", "start.lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

func start(ctx context.Context, project *state.Project) error {
	cmd := proc.Self(ctx, "internal", "record", project.Dir)
	cmd.Dir = "/"
	_, err := daemon(project).Start(cmd)
	return err
}

// Sync waits until all that the API server has answered so far is recorded.
func Sync(ctx context.Context, project *state.Project, client *kube.Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, syncTimeout, errors.New("the recorder has not caught up with the audit log"))
	defer cancel()
	mark := time.Now().UnixNano()
	_, err := client.Core.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, syncPrefix+strconv.FormatInt(mark, 10), metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	for {
		text, _ := os.ReadFile(syncFile(project))
		if reached, _ := strconv.ParseInt(string(text), 10, 64); reached >= mark {
			return nil
		}
		if !Running(project) {
			return fmt.Errorf("the recorder has ended:\n%s", proc.Indent(proc.TailFile(daemon(project).Log(), 5)))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
