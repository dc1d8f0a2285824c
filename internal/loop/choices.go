// Package loop brings a project up and keeps it in step with its files.
package loop

import (
	"context"
	"io"
	"net"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/manager"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// Cluster is the first choice: kind or local.
type Cluster interface {
	// Ensure creates, resumes or finishes the cluster until its API server answers, and writes the project's kubeconfig.
	Ensure(ctx context.Context) error
	// KindsInstalled is called after each install; added says that a CRD is new.
	// When it returns, the cluster's own controllers are at work on every kind.
	KindsInstalled(ctx context.Context, added bool) error
	// LoadImages puts images or image archives where pods find them.
	LoadImages(ctx context.Context, images ...string) error
	Host(ctx context.Context) (cluster.Host, error)
	Status(ctx context.Context) (cluster.Status, error)
	// FollowAudit copies the audit log of each API server, from its oldest line, to a writer of its own from open.
	// It carries on until ctx ends or the cluster stops.
	FollowAudit(ctx context.Context, open func() io.Writer) error
	// Delete removes the cluster in whatever state it is.
	Delete(ctx context.Context) error
}

// Runner is the second choice: where the manager runs.
// Status, Logs and Stop also work in a later command, on a runner that has started nothing.
type Runner interface {
	// Platform is what the manager must be compiled for.
	Platform(ctx context.Context) (build.Platform, error)
	// Prepare does whatever needs no cluster, while the cluster boots.
	Prepare(ctx context.Context, binary build.Binary) error
	// Adapt changes the plan before it is installed, so that webhooks reach the manager.
	Adapt(ctx context.Context, plan *manifest.Plan) error
	// Start makes the manager run this plan and binary, and waits until it is ready or the reason why not is known.
	// It leaves a manager that does so already alone. Under Debug it waits only for Delve.
	Start(ctx context.Context, plan *manifest.Plan, binary build.Binary) (changed bool, err error)
	// Swap replaces the binary and frees the old manager's Leases. Under Dev it stops the old manager and starts
	// the new one; under Debug, Delve does both, and starts the new binary from the same path.
	Swap(ctx context.Context, binary build.Binary) error
	// DialDelve connects to Delve, under Debug.
	DialDelve(ctx context.Context) (net.Conn, error)
	// Logs copies the manager's output. With follow it carries on across restarts until ctx ends.
	Logs(ctx context.Context, to io.Writer, follow bool) error
	Status(ctx context.Context) (manager.Status, error)
	// Close ends this runner's watch over the manager, which keeps running.
	Close()
	// Stop ends the manager and frees its Leases.
	Stop(ctx context.Context) error
	// Remove ends and deletes what the runner has outside a cluster that is about to go, in whatever state that is.
	Remove(ctx context.Context) error
}
