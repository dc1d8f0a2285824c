package loop

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// replaceManager swaps the binary if the manager's pod is as it should be, and deploys it again if not.
func (s *session) replaceManager(ctx context.Context, binary build.Binary, todo *work, did func(string)) error {
	pod, err := podDigest(s.plan)
	if err != nil {
		return err
	}
	if pod != s.deployed {
		changed, err := s.redeploy(ctx, binary)
		if changed && err == nil {
			did("redeployed")
		}
		// A failure may have removed the webhooks, which the next install puts back.
		todo.manifests = true
		return err
	}
	if binary.ID != s.binary.ID || s.exited && (todo.code || todo.manifests) {
		if err := s.swap(ctx, binary); err != nil {
			return err
		}
		if err := s.checkRestart(ctx); err != nil {
			return err
		}
		did("restarted")
	}
	if s.newKinds {
		return s.announceKinds(ctx)
	}
	return nil
}

func podDigest(plan *manifest.Plan) (string, error) {
	deployment, deploymentErr := json.Marshal(plan.Deployment)
	config, configErr := plan.ConfigDigest()
	// These lead the API server to a manager on the host, which must start anew to serve its first webhook.
	var routes []any
	for _, object := range plan.Objects {
		if kind, _, _ := unstructured.NestedString(object.Object, "spec", "type"); object.GetKind() == "Service" && kind == string(corev1.ServiceTypeExternalName) {
			routes = append(routes, object.Object["spec"])
		}
	}
	routed, routesErr := json.Marshal(routes)
	return state.Digest(string(deployment), config, string(routed)), errors.Join(deploymentErr, configErr, routesErr)
}

func (s *session) redeploy(ctx context.Context, binary build.Binary) (changed bool, err error) {
	s.forgetExit()
	s.binary, s.deployed = binary, ""
	s.debugger.use(binary)
	// An exit needs no watching here: it is what Start returns.
	err = s.race(ctx, nil, func() bool { return s.edits.pending.code || s.edits.pending.manifests }, func(ctx context.Context) (err error) {
		changed, err = s.converge(ctx)
		return err
	})
	switch {
	case err == nil || errors.Is(err, manager.ErrExited):
		s.deployed, _ = podDigest(s.plan)
	case !errors.Is(err, context.Canceled):
		s.unblockWrites(ctx)
	}
	return changed, err
}

func (s *session) swap(ctx context.Context, binary build.Binary) error {
	s.forgetExit()
	swap := func(ctx context.Context) error { return s.runner.Swap(ctx, binary) }
	var err error
	if s.debugger != nil {
		err = s.debugger.proxy.Restart(ctx, swap)
	} else {
		err = swap(ctx)
	}
	if err == nil || errors.Is(err, manager.ErrPostponed) {
		s.binary = binary
		s.debugger.use(binary)
	}
	return err
}

// checkRestart finds a manager that has not come up after a swap. Only on the host has the swap waited for it.
func (s *session) checkRestart(ctx context.Context) error {
	if s.choice.Run != manager.Host || s.debugger != nil {
		return nil
	}
	switch status, err := s.runner.Status(ctx); {
	case err != nil || status.State != manager.Failing:
		return err
	case status.LastExit.How != "":
		return manager.ErrExited
	default:
		return errors.New("the manager cannot start: " + status.Reason)
	}
}

// forgetExit drops what is known of the old manager, also the news of an exit that is still on its way.
func (s *session) forgetExit() {
	select {
	case <-s.exits:
	default:
	}
	s.exited = false
	_ = s.printer.Flush()
}
