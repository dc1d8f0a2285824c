package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

// replaceManagers restarts those with a new binary if the pods are as they should be, and deploys them again if not.
func (s *Session) replaceManagers(ctx context.Context, binaries []build.Binary, todo *work, did func(string)) error {
	pods, err := podDigest(s.release.Plan)
	if err != nil {
		return err
	}
	outcome := "restarted"
	var changed []int
	if pods != s.deployed {
		// A failure may have removed the webhooks, which the next install puts back.
		outcome, todo.manifests = "redeployed", true
		changed, err = s.redeploy(ctx, binaries)
	} else {
		changed, err = s.restartOutdated(ctx, binaries, todo)
	}
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(changed, s.exits.has); i >= 0 {
		return fmt.Errorf("%s %w", s.members[changed[i]].title, errExited)
	}
	if len(changed) > 0 {
		did(s.naming(outcome, changed))
	}
	return s.Installer.AnnounceKinds(ctx)
}

// restartOutdated restarts the managers that have a new binary, and those that are down if the work concerns them.
func (s *Session) restartOutdated(ctx context.Context, binaries []build.Binary, todo *work) (changed []int, err error) {
	outdated := make([]bool, len(s.members))
	err = s.each(func(i int, _ member) error {
		outdated[i] = binaries[i].ID != s.release.Binaries[i].ID || s.down[i] && (todo.code.Has(i) || todo.manifests)
		if !outdated[i] {
			return nil
		}
		return s.restart(ctx, i, binaries[i])
	})
	return where(outdated), err
}

func podDigest(plan *manifest.Plan) (string, error) {
	var pods []any
	for _, w := range plan.Workloads {
		workload, workloadErr := w.Object()
		config, configErr := w.ConfigDigest()
		if err := errors.Join(workloadErr, configErr); err != nil {
			return "", err
		}
		pods = append(pods, workload, config)
	}
	// These lead the API server to a manager on the host, which must start anew to serve its first webhook.
	for _, object := range plan.Objects {
		if kind, _, _ := unstructured.NestedString(object.Object, "spec", "type"); object.GetKind() == "Service" && kind == string(corev1.ServiceTypeExternalName) {
			pods = append(pods, object.Object["spec"])
		}
	}
	text, err := json.Marshal(pods)
	return state.Digest(string(text)), err
}

func (s *Session) redeploy(ctx context.Context, binaries []build.Binary) (changed []int, err error) {
	for i := range s.members {
		s.forgetExit(i)
		s.debugger.use(i, binaries[i])
	}
	s.release.Binaries, s.deployed = binaries, ""
	// An exit needs no watching here: it makes Run return.
	err = s.race(ctx, nil, func() bool { return len(s.edits.pending.code) > 0 || s.edits.pending.manifests }, func(ctx context.Context) (err error) {
		changed, err = s.Converge(ctx, s.release)
		return err
	})
	if err == nil {
		s.deployed, err = podDigest(s.release.Plan)
	} else if !errors.Is(err, context.Canceled) {
		s.unblockWrites(ctx, s.release.Plan)
	}
	return changed, err
}

// restart gives one manager a binary, in the quickest way that its runner has.
func (s *Session) restart(ctx context.Context, i int, binary build.Binary) (err error) {
	s.forgetExit(i)
	runner := s.members[i].runner
	if s.debugger.has(i) {
		err = s.debugger.restart(ctx, binary)
	} else if quick, ok := runner.(Reloader); ok {
		err = quick.Reload(ctx, binary)
	} else {
		_, err = runner.Run(ctx, s.release.Plan, binary)
	}
	if err != nil && !errors.Is(err, manager.ErrPostponed) {
		// Some failures come before the old process is stopped.
		status, statusErr := runner.Status(ctx)
		s.down[i] = statusErr != nil || status.State != manager.Ready && status.State != manager.Paused
		s.release.Binaries[i].ID = ""
		return err
	}
	s.release.Binaries[i] = binary
	s.debugger.use(i, binary)
	return err
}

// forgetExit drops what is known of a manager's old process.
func (s *Session) forgetExit(i int) {
	s.exits.take(i)
	s.down[i] = false
	_ = s.printers[i].Flush()
}
