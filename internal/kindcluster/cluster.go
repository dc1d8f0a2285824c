// Package kindcluster gives a project a kind cluster of its own, with a private kubeconfig and the audit log on.
package kindcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const recordVersion = 1

// Options say what cluster is wanted. One that is empty accepts whatever an existing cluster has.
type Options struct {
	NodeImage string
	// K8s is the version that the user asked for.
	K8s string
	// DefaultK8s is the version that suits the project. A new cluster gets the nearest one
	// that has a node image and runs on this host.
	DefaultK8s string
	// KindConfig is the path of a kind configuration, which is merged with ctrldev's.
	KindConfig string
	// Preflight, if set, is called before a cluster is created.
	Preflight func(context.Context, *engine.Engine, *term.UI) error
}

// Cluster is a project's kind cluster, which need not exist. It is safe for concurrent use,
// but only the holder of the project's lock may call Ensure and Delete.
type Cluster struct {
	project *state.Files
	ui      *term.UI
	options Options
	// expected holds the images of Expect.
	expected chan string

	engineMu sync.Mutex
	engine   *engine.Engine
	recordMu sync.Mutex
}

// record is written before the nodes are created, and spares later commands their questions to the engine.
type record struct {
	Engine string `json:"engine"`
	// Context is the Docker context that the nodes were created in.
	Context string `json:"context,omitempty"`
	Arch    string `json:"arch"`
	// Finished is set once kind has succeeded. Until then the nodes hold nothing worth keeping.
	Finished bool   `json:"finished"`
	Image    string `json:"image,omitempty"`
	// Config is a digest of the user's kind configuration.
	Config  string   `json:"config,omitempty"`
	Version string   `json:"version,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`

	HostAddress string `json:"hostAddress,omitempty"`
	HostListen  string `json:"hostListen,omitempty"`
	// NodeImageIDs holds, by name, the engine's ID and the nodes' ID of loaded images where the two differ.
	NodeImageIDs map[string][2]string `json:"nodeImageIDs,omitempty"`
}

// New returns the project's cluster. It asks and creates nothing.
func New(project *state.Files, ui *term.UI, options Options) *Cluster {
	return &Cluster{project: project, ui: ui, options: options, expected: make(chan string, maxExpected)}
}

// Name is the cluster's name in kind.
func (c *Cluster) Name() string { return c.project.Name }

// Engine returns the engine that holds the cluster, or else the one that will.
func (c *Cluster) Engine(ctx context.Context) (*engine.Engine, error) {
	c.engineMu.Lock()
	defer c.engineMu.Unlock()
	if c.engine != nil {
		return c.engine, nil
	}
	rec, err := c.record()
	if err != nil {
		return nil, err
	}
	if rec.Engine != "" {
		c.engine = engine.Named(rec.Engine)
	} else {
		c.engine, err = engine.Detect(ctx)
	}
	return c.engine, err
}

// Arch returns the GOARCH of the nodes. It works before the cluster exists, and needs no engine after.
func (c *Cluster) Arch(ctx context.Context) (string, error) {
	if rec, err := c.record(); err != nil || rec.Arch != "" {
		return rec.Arch, err
	}
	eng, err := c.Engine(ctx)
	if err != nil {
		return "", err
	}
	info, err := eng.Info(ctx)
	return info.Arch, err
}

// Ensure creates the cluster, starts it again or replaces a half-made one, until its API server answers.
func (c *Cluster) Ensure(ctx context.Context) error {
	want, err := c.options.read(c.project.Root)
	if err != nil {
		return err
	}
	rec, err := c.record()
	if err != nil {
		return err
	}
	if rec.Finished {
		if status, err := c.Status(ctx); err == nil && status.State == cluster.Ready {
			return want.compare(rec)
		}
	}
	containers, err := c.containers(ctx)
	switch {
	case err != nil:
		return err
	case len(containers) == 0:
		if other := c.otherEngine(ctx, rec); other != nil {
			return failure.Hint(errors.New(inOtherContext(rec)),
				"run `docker context use %s`; or `ctrldev down`, which deletes that cluster and its objects", rec.Context)
		} else if rec.Finished {
			c.ui.Warnf("the nodes of cluster %s were removed, and its objects with them", c.Name())
		}
		return c.create(ctx, want)
	case rec.Engine != "" && !rec.Finished:
		c.ui.Infof("The last attempt to create the cluster was cut short; starting over.")
		return c.create(ctx, want)
	}
	if err := want.compare(rec); err != nil {
		return err
	}
	return c.resume(ctx, containers)
}

// Delete removes the nodes, in whatever state they are, and the kubeconfig.
func (c *Cluster) Delete(ctx context.Context) error {
	rec, err := c.record()
	if err != nil {
		return err
	}
	if other := c.otherEngine(ctx, rec); other != nil {
		// That engine may be off for good, which must not bind the project to it.
		there := &Cluster{project: c.project, ui: c.ui, options: c.options, engine: other}
		if err := there.removeNodes(ctx); err != nil {
			c.ui.Warnf("in the Docker context %s, any containers with the label %s=%s stay, as %v", rec.Context, NameLabel, c.Name(), err)
		}
	}
	neverCreated := !c.begun(rec)
	switch err := c.removeNodes(ctx); {
	case err == nil, neverCreated && (errors.Is(err, engine.ErrDown) || errors.Is(err, engine.ErrNotInstalled)):
	case errors.Is(err, engine.ErrNotInstalled):
		c.ui.Warnf("any containers with the label %s=%s stay, as %v", NameLabel, c.Name(), err)
	default:
		return fmt.Errorf("removing cluster %s: %w", c.Name(), err)
	}
	if err := os.Remove(c.project.Kubeconfig()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(c.path())
}

// otherEngine returns the engine that holds the nodes, if the user has switched to another Docker context since.
func (c *Cluster) otherEngine(ctx context.Context, rec record) *engine.Engine {
	if rec.Context == "" || engine.Named(rec.Engine).CurrentContext(ctx) == rec.Context {
		return nil
	}
	return &engine.Engine{Name: rec.Engine, Context: rec.Context}
}

func inOtherContext(rec record) string {
	return fmt.Sprintf("the cluster's nodes are in the Docker context %s, which is not the current one", rec.Context)
}

// begun reports whether there may be nodes. If the record is lost, the kubeconfig still tells of them.
func (c *Cluster) begun(rec record) bool {
	_, err := os.Stat(c.project.Kubeconfig())
	return rec.Engine != "" || err == nil
}

func (c *Cluster) path(elem ...string) string {
	return c.project.Path(append([]string{"kind"}, elem...)...)
}

func (c *Cluster) recordFile() string { return c.path("cluster.json") }

func (c *Cluster) record() (record, error) {
	var rec record
	err := state.Load(c.recordFile(), recordVersion, &rec)
	return rec, err
}

func (c *Cluster) updateRecord(change func(*record)) error {
	c.recordMu.Lock()
	defer c.recordMu.Unlock()
	rec, err := c.record()
	if err != nil {
		return err
	}
	change(&rec)
	return state.Save(c.recordFile(), recordVersion, rec)
}
