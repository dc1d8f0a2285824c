package workspace

import (
	"context"
	"io"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/cluster/existing"
	"github.com/ctrldev/ctrldev/internal/cluster/local"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/runner/host"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
)

// Cluster is what every type of cluster can do. The interfaces below it are optional.
type Cluster interface {
	// Ensure creates, resumes or finishes the cluster until its API server answers, and writes the project's kubeconfig.
	Ensure(ctx context.Context) error
	Status(ctx context.Context) (cluster.Status, error)
	// Delete removes the cluster in whatever state it is.
	Delete(ctx context.Context) error
}

// hostReacher can call the user's machine, so a manager can run there.
type hostReacher interface {
	Host(ctx context.Context) (cluster.Host, error)
}

// imageLoader puts images or image archives where pods find them.
type imageLoader interface {
	// Expect tells of images before Ensure has returned, so that they can be loaded meanwhile.
	Expect(images ...string)
	LoadImages(ctx context.Context, images ...string) error
}

// kindLearner has controllers that must be told of new kinds. See install.Options.
type kindLearner interface {
	KindsInstalled(ctx context.Context, added bool) error
}

// auditor copies the audit log of each API server, from its oldest line, to a writer of its own from open.
// It carries on until ctx ends or the cluster stops.
type auditor interface {
	FollowAudit(ctx context.Context, open func() io.Writer) error
}

// standInHost may run the stand-ins in a process of its own.
type standInHost interface{ RunsStandIns() bool }

// realNodes has pods that run, and need directories for their volumes.
type realNodes interface {
	NodeCommand(ctx context.Context, node string, stdin io.Reader, argv ...string) error
}

// nodeLogger has nodes that keep logs of their own.
type nodeLogger interface {
	NodeLog(ctx context.Context, to io.Writer) error
}

// proxied is a runner that, on a cluster without an audit log, copies the lines of the proxy in front of its manager until ctx ends.
type proxied interface {
	Requests(ctx context.Context, to io.Writer) error
}

// An ability that a type loses by a change of signature would otherwise go unnoticed.
var (
	_ interface {
		hostReacher
		imageLoader
		auditor
		realNodes
		nodeLogger
		pod.Nodes
		pod.OwnNodes
	} = (*kindcluster.Cluster)(nil)
	_ interface {
		hostReacher
		kindLearner
		auditor
		standInHost
	} = (*local.Cluster)(nil)
	_ pod.Nodes = (*existing.Cluster)(nil)
	_           = []interface {
		loop.Preparer
		loop.Reloader
		loop.Debuggable
		proxied
	}{(*host.Runner)(nil), (*pod.Runner)(nil)}
)
