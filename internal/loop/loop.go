// Package loop brings a project up and keeps it in step with its files.
// It decides the order of the work. The parts that do the work are given to it.
package loop

import (
	"context"
	"io"
	"net"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/loop/watch"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Loop is a project's parts, for a command that holds the project's lock.
type Loop struct {
	UI        *term.UI
	Files     *state.Files
	Cluster   Cluster
	Generator Generator
	Compiler  Compiler
	Installer Installer
	// Managers is empty if none is to run.
	Managers []Manager
	// Debugged is the place among Managers of the one that `debug` runs under Delve. The rest run as under `dev`.
	Debugged int
	// Images are those that the managers or their manifests launch.
	Images []Image
	// Gaps returns what the project's own build gives a manager and ctrldev does not, as far as its output points there.
	Gaps func(output string) []string
	// Note tells the user of things once.
	Note func(notes ...string)
}

// Manager is one of the project's programs. A session ends by running it in another mode, so its parts are made on demand.
type Manager struct {
	Name    string
	Builder func(manager.Mode) Builder
	Runner  func(manager.Options) Runner
	// Adapter, if set, fits the manager's container to what its builder makes, before its runner sees that.
	Adapter func(manager.Mode) install.Adapter
}

// Image is made again, and put into the plan anew, whenever one of its programs changes.
type Image struct {
	install.Adapter
	Programs []Cargo
}

// Cargo is a program in an Image.
type Cargo struct {
	Builder func(manager.Mode) Builder
	Put     func(build.Binary)
}

// Cluster is what the loop needs of the place where the project runs.
type Cluster interface {
	// Claim comes before anything is generated or created.
	Claim(ctx context.Context) error
	// Boot returns once manifests can be installed.
	Boot(ctx context.Context) error
	// Clear stops a manager that an earlier command has left running in another way.
	Clear(ctx context.Context) error
}

// Generator runs the project's generators. Code and Manifests return the files that they have changed.
type Generator interface {
	Code(ctx context.Context) ([]string, error)
	Manifests(ctx context.Context) ([]string, error)
	Affected(ctx context.Context, files []string) bool
	ProtoInputs() (roots, files []string)
}

// Installer puts all but the managers into the cluster. See install.Installer.
type Installer interface {
	Render(ctx context.Context) (install.Sources, error)
	Resurvey(ctx context.Context, sources install.Sources) (_ install.Sources, changed bool)
	Anticipate(sources install.Sources)
	Install(ctx context.Context, sources install.Sources, mode manager.Mode, adapters []install.Adapter) (*manifest.Plan, deploy.Changes, error)
	AnnounceKinds(ctx context.Context) error
	SupplyKinds(ctx context.Context, sources install.Sources, log string, exited bool) (installed bool)
	AwaitWebhooks(ctx context.Context, plan *manifest.Plan) error
	RemoveWebhooks(ctx context.Context) error
	FirstSamples(ctx context.Context, plan *manifest.Plan) error
	Samples(ctx context.Context, plan *manifest.Plan) (deploy.Changes, error)
}

// Compiler makes the managers' binaries. See build.Compiler.
type Compiler interface {
	Managers(ctx context.Context, targets []build.Target) ([]build.Binary, error)
	Rehearse(ctx context.Context, targets []build.Target) error
}

// Builder says what a manager is made from. Each is also a GoBuilder or a Maker.
type Builder interface {
	Inputs(ctx context.Context) (Inputs, error)
}

// GoBuilder leaves the work to the Compiler. All of a session's have one mode, so that they are compiled together.
type GoBuilder interface {
	Target(ctx context.Context) (build.Target, error)
}

// Maker makes what stands for the binary of a manager that is not in Go.
type Maker interface {
	Make(ctx context.Context) (build.Binary, error)
}

// Inputs are the files that a manager is built from.
type Inputs interface {
	Set() watch.Set
	Contains(path string) bool
	// Stale reports whether the changed files may have altered the list.
	Stale(changed []string) bool
}

// Runner is where a manager runs. Those of different managers are called side by side.
// Status, Logs and Stop also work in a later command, on one that has started nothing.
// Under Dev and Debug an exit is never an error: it goes to Options.OnExit, before the call that has seen it returns.
type Runner interface {
	// Adapt changes the plan before it is installed, so that webhooks reach the manager.
	Adapt(ctx context.Context, plan *manifest.Plan) error
	// Run makes the manager run this plan and binary, and waits until it is ready or the reason why not is known.
	// It leaves a manager that does so already alone. Under Debug it waits only for Delve.
	Run(ctx context.Context, plan *manifest.Plan, binary build.Binary) (changed bool, err error)
	// Logs copies the manager's output. With follow it carries on across restarts until ctx ends.
	Logs(ctx context.Context, to io.Writer, follow bool) error
	Status(ctx context.Context) (manager.Status, error)
	// Stop ends the manager and frees its Leases.
	Stop(ctx context.Context) error
	// Close ends this runner's watch over the manager, which keeps running.
	Close()
}

// Preparer is a Runner with work that needs no cluster, and so is done while the cluster boots.
type Preparer interface {
	Prepare(ctx context.Context, binary build.Binary) error
}

// Reloader is a Runner with a quicker way than Run to restart a manager with a new binary.
type Reloader interface {
	Reload(ctx context.Context, binary build.Binary) error
}

// Debuggable is a Runner that can have a manager under Delve.
type Debuggable interface {
	DialDelve(ctx context.Context) (net.Conn, error)
	// Stage puts a binary where Delve's next restart finds it, and frees the old manager's Leases.
	Stage(ctx context.Context, binary build.Binary) error
}
