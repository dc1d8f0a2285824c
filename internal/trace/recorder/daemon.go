// Package recorder is the background process that turns a cluster's audit log and the manager's log into a trace.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

const (
	// Command is the subcommand of `ctrldev internal` that must call Serve.
	Command = "record"
	// syncTimeout is enough to read a whole audit log on a busy machine.
	syncTimeout = time.Minute
	// syncPrefix and a time name a ConfigMap that does not exist. A request for it marks a place in the audit log.
	syncPrefix = "ctrldev-sync-"
)

// Spec says what to record.
type Spec struct {
	// Subject is the main manager.
	Subject
	Others []Subject `json:"others,omitempty"`
	// Edition is set by Ensure.
	Edition string `json:"edition"`
	// Watched is set by Ensure too: a digest of what a guest's watches follow.
	Watched string `json:"watched,omitempty"`
}

// Subject is a manager whose log and requests are recorded.
type Subject struct {
	// Name is empty for the main manager.
	Name string `json:"name,omitempty"`
	// Run is where its log comes from.
	Run     string       `json:"run"`
	Account rbac.Account `json:"manager"`
}

// Subjects returns all managers, the main one first.
func (s Spec) Subjects() []Subject { return append([]Subject{s.Subject}, s.Others...) }

// Dir holds the project's recording.
func Dir(project *state.Files) string { return project.Path("trace") }

// Service is the project's recorder. One that is resumed carries on where the last left off, and the recording outlasts it.
func Service(project *state.Files) state.Service[Spec] {
	return state.Service[Spec]{Daemon: proc.Daemon(project.Path("trace", "recorder")), Args: []string{Command, project.Dir}}
}

func syncFile(project *state.Files) string { return project.Path("trace", "synced") }

// LoadSpec returns what was last given to Ensure.
func LoadSpec(project *state.Files) (Spec, error) {
	spec, err := Service(project).Spec()
	if err != nil || spec == nil {
		return Spec{}, cmp.Or(err, failure.Hint(errors.New("nothing has been recorded for this project"), "run `ctrldev up`"))
	}
	return *spec, nil
}

// Ensure starts the recorder unless it runs with this spec. It does not wait, as the recorder reads both logs from their start.
func Ensure(ctx context.Context, project *state.Files, spec Spec) error {
	spec.Edition = proc.Edition()
	if visitor := guest.Of(project.Dir); visitor != nil {
		spec.Watched = state.Digest(fmt.Sprint(visitor.Terms().Kinds, visitor.Terms().Samples))
	}
	return Service(project).Ensure(ctx, spec)
}

// Sync waits until all that the API server has answered so far is recorded.
func Sync(ctx context.Context, project *state.Files, client *kube.Client) error {
	if client.Guest != nil {
		// No mark passes the managers' proxies.
		return proc.Sleep(ctx, guestHoldTime*3/2)
	}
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
		if !Service(project).Alive() {
			return fmt.Errorf("the recorder has ended:\n%s", proc.Indent(proc.TailFile(Service(project).Log(), 5)))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
