// Package existing is a cluster that the user already has. It says what a project would take over there,
// gets images to the nodes, and undoes what the ledger of package guest has.
package existing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	recordVersion = 1
	// answerLimit allows for a distant cluster. A plugin that has the user log in gets loginLimit.
	answerLimit, loginLimit = 15 * time.Second, 3 * time.Minute
)

// Unseen says what is missing from a recording that has no audit log.
const Unseen = "This cluster gives no audit log. The managers' requests are seen through a proxy, and other changes to the project's kinds and " +
	"their children through watches, which tell neither the user nor a write that was refused. The values of Secrets that the managers only read are not masked."

// Options say which cluster it is. Those that are empty are as they were the last time.
type Options struct {
	Context, Kubeconfig, Registry string
	// Typed says that Context was on the command line.
	Typed    bool
	TakeOver bool
}

// Cluster is never created and never deleted.
type Cluster struct {
	project *state.Files
	ui      *term.UI
	opts    Options
	engine  func() (*engine.Engine, error)
}

// record is what later commands know of it.
type record struct {
	Context string `json:"context"`
	// Kubeconfigs are the user's files that have the context.
	Kubeconfigs []string `json:"kubeconfigs"`
	Identity    identity `json:"identity"`
	Nodes       nodes    `json:"nodes"`
	// Vetted are the CRDs whose objects the managers may reconcile, and the Secrets that may get certificates.
	Vetted []string `json:"vetted,omitempty"`
}

// New sends no request.
func New(project *state.Files, ui *term.UI, opts Options) *Cluster {
	return &Cluster{project, ui, opts, sync.OnceValues(func() (*engine.Engine, error) { return engine.Detect(context.Background()) })}
}

func (c *Cluster) path(name string) string { return c.project.Path(guest.Dir, name) }

func (c *Cluster) record() (rec record, err error) {
	err = state.Load(c.path("cluster.json"), recordVersion, &rec)
	return rec, err
}

func (c *Cluster) save(rec record) error {
	return state.Save(c.path("cluster.json"), recordVersion, rec)
}

func (c *Cluster) connect() (*kube.Client, error) { return kube.Connect(c.project.Kubeconfig()) }

// Join reads the context, makes sure that it leads where it did, and gives the project its kubeconfig. It writes nothing to the cluster.
func (c *Cluster) Join(ctx context.Context) error {
	rec, err := c.record()
	switch {
	case err != nil:
		return err
	case rec.Context == "" && c.opts.Context == "":
		return failure.Hint(failure.Usage("--cluster existing needs --context: the current one is never used"), "`kubectl config get-contexts` lists them")
	case rec.Context == "" && !c.opts.Typed:
		return failure.Hint(failure.Usage("this project has not used the context %s yet, and a file or a variable cannot start that", c.opts.Context),
			"add `--context %s` to the command, once", shellescape.Quote(c.opts.Context))
	case rec.Context != "" && c.opts.Context != "" && c.opts.Context != rec.Context:
		return failure.Hint(fmt.Errorf("this project is on the context %s, not on %s", rec.Context, c.opts.Context), "run `ctrldev down` first, to leave that cluster")
	}
	rec.Context = cmp.Or(rec.Context, c.opts.Context)
	if c.opts.Kubeconfig != "" {
		rec.Kubeconfigs = []string{c.opts.Kubeconfig}
	} else if rec.Kubeconfigs == nil {
		rec.Kubeconfigs = usersKubeconfigs()
	}
	namespace, err := c.follow(ctx, &rec)
	if err != nil {
		return err
	}
	client, err := c.connect()
	if err != nil {
		return err
	}
	// Whoever may bind roles for the whole cluster can install an operator as it is written.
	unconfined, err := allowed(ctx, client, right{verb: "create", resource: rbacv1.Resource("clusterrolebindings")})
	if err != nil {
		return err
	}
	if rec.Nodes, err = c.surveyNodes(ctx, client, rec); err != nil {
		return err
	}
	written, _ := client.Guest.Entries()
	return errors.Join(c.save(rec), client.Guest.Agree(func(terms *guest.Terms) {
		// After a refusal the user may well have corrected the context, or been given more rights.
		if terms.ID == "" || len(written) == 0 {
			machine, _ := os.Hostname()
			terms.ID, terms.Namespace, terms.Confined = state.Digest(machine, c.project.Dir)[:6], namespace, !unconfined
		}
		if terms.TakeOver = c.opts.TakeOver; terms.Confined {
			terms.Namespace = cmp.Or(terms.Namespace, metav1.NamespaceDefault)
		}
	}))
}

// Ensure has nothing to do after Join.
func (*Cluster) Ensure(context.Context) error { return nil }

// Status is never that the cluster is absent: one that does not answer may still hold the project's objects.
func (c *Cluster) Status(ctx context.Context) (cluster.Status, error) {
	rec, err := c.record()
	if err != nil {
		return cluster.Status{}, err
	}
	status := cluster.Status{Type: cluster.Existing, Name: rec.Context, State: cluster.Ready, Unseen: Unseen}
	client, err := c.connect()
	if err == nil {
		var served *version.Info
		if served, err = serverVersion(ctx, client); err == nil {
			status.Version = strings.TrimPrefix(served.GitVersion, "v")
			return status, nil
		}
	}
	status.State, status.Reason = cluster.Unhealthy, "the API server does not answer: "+err.Error()
	return status, ctx.Err()
}

func serverVersion(ctx context.Context, client *kube.Client) (served *version.Info, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	text, err := client.Core.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &served)
	}
	return served, err
}
