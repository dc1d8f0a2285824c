// Package deploy puts objects into a cluster in the order that they need.
package deploy

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Deployer keeps a project's objects in its cluster. Deployers of one project take turns, across processes too.
type Deployer struct {
	// SpareKeys, from StartKeys, may be nil.
	SpareKeys issuing.Spares
	// Redefining, if set, is called before a CRD that the cluster has is applied anew.
	Redefining func(context.Context, *kube.Client, *unstructured.Unstructured)

	client  client
	project *state.Files
	ui      *term.UI

	once term.Once
	// postponed are the overlay's objects that need a conversion webhook which was not up yet.
	postponed manifest.Set
	// kindsChanged is when a CRD that existed was last changed.
	kindsChanged time.Time
}

// client adds the requests that only applying needs.
type client struct{ *kube.Client }

// New returns a Deployer that reports notes and warnings to ui.
func New(cluster *kube.Client, project *state.Files, ui *term.UI) *Deployer {
	return &Deployer{client: client{cluster}, project: project, ui: ui}
}

// Changes lists what was written, each object as "Kind name".
type Changes struct {
	Applied, Pruned []string
	// NewKinds says that a CRD was created.
	NewKinds bool
}

// Empty reports whether the cluster was left as it was.
func (c Changes) Empty() bool { return len(c.Applied)+len(c.Pruned) == 0 }

// String sums the changes up in a phrase.
func (c Changes) String() string {
	var parts []string
	if len(c.Applied) > 0 {
		parts = append(parts, "applied "+manifest.Summarize(c.Applied))
	}
	if len(c.Pruned) > 0 {
		parts = append(parts, "pruned "+manifest.Summarize(c.Pruned))
	}
	if len(parts) == 0 {
		return "nothing changed"
	}
	return strings.Join(parts, "; ")
}

// run is one turn at the cluster.
type run struct {
	*Deployer
	inventory *inventory
	kinds     kinds
	changes   Changes
	// rejections has the API server's reason for each sample that it refused, by address.key.
	rejections map[string]string
	// firstUnanswered is when a webhook first failed to answer. All objects share one wait for it.
	firstUnanswered func() time.Time
}

func (d *Deployer) takeTurn(ctx context.Context, work func(*run) error) (Changes, error) {
	unlock, err := state.Lock(ctx, d.project.Path("inventory.lock"), func() {
		d.ui.Debugf("Waiting for another ctrldev to finish applying objects.")
	})
	if err != nil {
		return Changes{}, err
	}
	defer unlock()
	r := &run{Deployer: d, rejections: map[string]string{}, firstUnanswered: sync.OnceValue(time.Now)}
	if r.inventory, err = loadInventory(d.project); err != nil {
		return Changes{}, err
	}
	if r.kinds, err = d.client.discover(ctx); err != nil {
		return Changes{}, err
	}
	err = d.client.explainRoute(ctx, work(r))
	return r.changes, err
}
