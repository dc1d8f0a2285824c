package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	portAttempts = 3
	// startLimit is generous, for a machine that is busy compiling: a server that fails is noticed at once.
	startLimit   = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// Ensure creates or resumes the cluster, and returns when its API server is ready.
// A cluster in any other state than ready is stopped and started again, with its objects.
func (c *Cluster) Ensure(ctx context.Context) error {
	r, err := c.dir.record()
	if err != nil {
		return err
	}
	switch {
	case r.rebuilt:
		c.ui.Warnf("the local cluster's record was missing or damaged; it is rebuilt, and the objects stay")
	case r.Served && !c.dir.hasObjects():
		c.ui.Warnf("%s was removed, and the local cluster's objects with it", c.dir.path(etcdDataDir))
	case r.Served:
		if serves, err := c.serves(ctx, r); serves || err != nil {
			return err
		}
	}
	if r.Assets, err = c.choosePrograms(ctx, r); err != nil {
		return err
	}

	doing, done := "Starting", "started"
	if r.Served {
		doing, done = "Resuming", "resumed"
	}
	step := c.ui.Step("%s the local cluster", doing)
	defer step.Close()
	if err := c.start(ctx, r); err != nil {
		return errors.Join(err, c.stop(context.WithoutCancel(ctx)))
	}
	step.Done("Local cluster %s: Kubernetes %s, simulated pods", done, r.Assets.Version)
	return nil
}

// serves reports whether the cluster can be left as it is, and says why not if it runs.
func (c *Cluster) serves(ctx context.Context, r record) (bool, error) {
	if err := c.checkVersion(r); err != nil {
		return false, err
	}
	health, reason := c.health(ctx, r)
	if health == cluster.Ready {
		if renewed, err := c.renewCredentials(ctx, r); !renewed || err != nil {
			return true, err
		}
		health, reason = cluster.Unhealthy, "a key or a certificate had to be replaced"
	}
	if health == cluster.Unhealthy && ctx.Err() == nil {
		c.ui.Infof("Restarting the local cluster: %s.", reason)
	}
	return false, ctx.Err()
}

// checkVersion says so when the cluster is not of the version that is asked for now.
func (c *Cluster) checkVersion(r record) error {
	matches, err := envtest.Matches(c.opts.K8s, r.Assets.Version)
	if err == nil && !matches && !c.store.Explicit() {
		c.ui.Warnf("the local cluster is Kubernetes %s, not %s; after `ctrldev down`, which deletes its objects, the next `up` creates it anew", r.Assets.Version, c.opts.K8s)
	}
	return err
}

// choosePrograms keeps a cluster that has objects on its minor version: another may not read them.
func (c *Cluster) choosePrograms(ctx context.Context, r record) (envtest.Assets, error) {
	need := []envtest.Program{envtest.Etcd, envtest.APIServer, envtest.ControllerManager, envtest.Scheduler}
	if !r.Served || r.Assets.Version == "" {
		return c.store.Use(ctx, c.opts.K8s, need...)
	}
	if !c.store.Explicit() && !r.rebuilt && len(r.Assets.Missing(need...)) == 0 {
		return r.Assets, nil
	}
	minor := semver.MajorMinor("v" + r.Assets.Version)
	assets, err := c.store.Use(ctx, minor, need...)
	if err == nil && semver.MajorMinor("v"+assets.Version) != minor {
		err = failure.Hint(fmt.Errorf("the local cluster is Kubernetes %s, and the programs in %s are %s", r.Assets.Version, assets.Dir, assets.Version),
			"leave out --assets and %s, or delete the cluster and its objects with `ctrldev down`", envtest.AssetsVariable)
	}
	return assets, err
}

// start keeps the port of the last run if it can, so that exported kubeconfigs and running clients carry on.
func (c *Cluster) start(ctx context.Context, r record) (err error) {
	for attempt := 1; ; attempt++ {
		if err := c.stop(ctx); err != nil {
			return err
		}
		if attempt > 1 || r.Port == 0 || !free(r.address()) {
			if r.Port, err = proc.FreePort(); err != nil {
				return err
			}
		}
		if err = c.boot(ctx, r); err == nil {
			r.Served = true
			return c.dir.save(r)
		}
		if attempt == portAttempts || ctx.Err() != nil || !strings.Contains(c.dir.lastFailure(apiServer), "address already in use") {
			return err
		}
		c.ui.Debugf("port %d was taken before the API server could listen on it; trying another", r.Port)
	}
}

func free(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

func (c *Cluster) boot(ctx context.Context, r record) error {
	if !r.Served {
		// What a failed first start left may belong to another version.
		if err := os.RemoveAll(c.dir.path(etcdDataDir)); err != nil {
			return err
		}
	}
	if err := c.dir.save(r); err != nil {
		return err
	}
	if _, err := c.renewCredentials(ctx, r); err != nil {
		return err
	}
	if err := state.WriteFile(c.dir.path(auditPolicy), []byte(cluster.AuditPolicy), 0o600); err != nil {
		return err
	}
	if _, err := c.dir.server(supervisor).Launch(ctx, SupervisorCommand, string(c.dir)); err != nil {
		return err
	}
	return c.await(ctx, apiServer, func(ctx context.Context) error {
		if err := c.dir.ask(ctx, r, "/readyz"); err != nil {
			return err
		}
		// The default namespace and the range of Service addresses come a moment later, and this Service needs both.
		return c.dir.ask(ctx, r, "/api/v1/namespaces/default/services/kubernetes")
	})
}

// await polls whether the named server is ready, and gives up as soon as any server has failed.
func (c *Cluster) await(ctx context.Context, name string, ready func(context.Context) error) error {
	deadline := time.Now().Add(startLimit)
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		if err := c.dir.checkRoom(); err != nil {
			return err
		}
		if _, ok := c.dir.server(supervisor).Running(); !ok {
			return c.dir.explain(supervisor)
		}
		for _, server := range servers() {
			if _, running := c.dir.server(server).Running(); !running && c.dir.lastFailure(server) != "" {
				return c.dir.explain(server)
			}
		}
		if time.Now().After(deadline) {
			log := c.dir.server(name).Log()
			return failure.Hint(fmt.Errorf("%s is not ready after %s: %w\n%s", name, startLimit, err, proc.Indent(proc.TailFile(log, failureLines))), "see %s", log)
		}
		if err := proc.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
