// Package install puts a project into a cluster: its dependencies, other projects' kinds, its manifests and its samples.
// The managers themselves are left to their runners.
package install

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/cluster/standin/issuing"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/deploy/addon/prometheus"
	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Options say what is installed, and where.
type Options struct {
	UI      *term.UI
	Files   *state.Files
	Project *project.Project
	Config  config.Up
	Finder  *kinds.Finder
	// Runs says of each manager that was known at the start whether it has a runner.
	Runs map[string]bool
	// OnHost names the managers that run there.
	OnHost []string
	// Note tells the user of things once.
	Note func(notes ...string)
	// Simulated says that the cluster's pods are, and Fresh that the cluster is yet to be made.
	Simulated, Fresh bool
	// KindsInstalled, if set, returns when the cluster's own controllers are at work on every kind. added says that a CRD is new.
	KindsInstalled func(ctx context.Context, added bool) error
	// Vet, if set, comes before each Install writes anything. It may change the plan.
	Vet func(context.Context, Intent) error
	// Redefining is that of deploy.Deployer.
	Redefining func(context.Context, *kube.Client, *unstructured.Unstructured)
	// Installed, if set, hears of each plan that the cluster has taken.
	Installed func(context.Context, *manifest.Plan)
}

// Installer needs no cluster until Connect.
type Installer struct {
	Options
	deployer *deploy.Deployer
	ahead    *searches
	keys     issuing.Spares
	// tree is the code as it was last scanned.
	tree *gosource.Tree
	// newKinds is true until the cluster has been told of a new CRD.
	newKinds bool
	// announced is true once the cluster's controllers have been seen at work.
	announced bool
	// answered are the kinds whose absence has been acted on.
	answered []schema.GroupVersionKind
	// monitoring is the add-on prometheus, once it is installed.
	monitoring *prometheus.Stack
}

// Sources is what has been read of a project.
type Sources struct {
	// Inputs are the files and directories that the manifests come from, and Samples those of the samples.
	Inputs, Samples []string

	rendered     *project.Rendered
	dependencies project.Dependencies
	survey       *kinds.Survey
}

// Adapter changes a plan before it is installed, so that webhooks reach a manager.
type Adapter interface {
	Adapt(ctx context.Context, plan *manifest.Plan) error
}

// New returns an Installer. Callers must call Close.
func New(ctx context.Context, opts Options) *Installer {
	i := &Installer{Options: opts, tree: opts.Project.Tree()}
	// A cluster that exists has most of the kinds.
	if opts.Fresh {
		i.ahead = newSearches(ctx)
	}
	return i
}

// Close gives up the searches for CRDs that the cluster has turned out to have.
func (i *Installer) Close() {
	if i.ahead != nil {
		i.ahead.stop()
		i.ahead = nil
	}
}

// Connect is for when the cluster answers.
func (i *Installer) Connect() error {
	client, err := kube.Connect(i.Files.Kubeconfig())
	if err == nil {
		i.deployer = deploy.New(client, i.Files, i.UI)
	}
	return err
}

// Render reads the project as it is now. With an error, it has the Inputs that it came to.
func (i *Installer) Render(ctx context.Context) (sources Sources, err error) {
	if sources.dependencies, err = i.readDependencies(ctx); err != nil {
		return sources, err
	}
	if sources.rendered, err = i.Project.Render(ctx); err != nil {
		return Sources{Inputs: sources.rendered.Inputs}, err
	}
	i.Note(sources.rendered.Notes...)
	local := slices.DeleteFunc(slices.Clone(i.Project.Config.Manifests), download.IsURL)
	sources.Inputs, sources.Samples = slices.Concat(sources.rendered.Inputs, sources.dependencies.Inputs, local), i.Project.Samples
	sources.survey, err = i.surveyKinds(ctx, sources.rendered)
	return sources, err
}

// Anticipate starts making the keys that a fresh cluster's certificates will need.
func (i *Installer) Anticipate(sources Sources) {
	if i.Fresh {
		i.keys = deploy.StartKeys(sources.rendered.Objects)
	}
}

// Install applies the sources, apart from the managers themselves. With no adapter no manager is to run, and only the APIs are installed.
func (i *Installer) Install(ctx context.Context, sources Sources, mode manager.Mode, adapters []Adapter) (*manifest.Plan, deploy.Changes, error) {
	defer i.Close()
	i.deployer.SpareKeys, i.deployer.Redefining = i.keys, i.Redefining
	plan, err := i.plan(sources, mode)
	if err == nil && i.Vet != nil {
		var intent Intent
		if intent, err = i.intent(plan, sources, mode); err == nil {
			err = i.Vet(ctx, intent)
		}
	}
	if err != nil {
		return nil, deploy.Changes{}, err
	}
	i.Note(plan.Notes...)
	first, err := i.installPrerequisites(ctx, sources.dependencies)
	if err != nil {
		return nil, first, err
	}
	// After the prerequisites, which may bring the same CRDs.
	if _, err := i.borrowKinds(ctx, sources.survey.Wanted()); err != nil {
		return nil, first, err
	}
	apply := i.deployer.InstallAPIs
	for _, adapter := range adapters {
		apply = i.deployer.Install
		if err := adapter.Adapt(ctx, plan); err != nil {
			return nil, first, err
		}
	}
	changes, err := apply(ctx, plan)
	changes.Applied = append(first.Applied, changes.Applied...)
	i.newKinds = i.newKinds || first.NewKinds || changes.NewKinds
	if err == nil && i.Installed != nil {
		i.Installed(ctx, plan)
	}
	return plan, changes, err
}

// managers returns those that have a runner. The workloads of the rest are applied as they are.
func (i *Installer) managers(sources Sources) (managers []manifest.Manager) {
	for _, m := range sources.rendered.Managers {
		switch runs, known := i.Runs[m.Name]; {
		case m.Name == "" || runs:
			// This restarts a manager that probes for the kinds only at its start, when others are asked for.
			if kinds := i.Project.Config.Kinds; len(kinds) > 0 {
				m.Env = append(slices.Clone(m.Env), "CTRLDEV_KINDS="+strings.Join(kinds, ","))
			}
			managers = append(managers, m.Manager)
		case !known:
			i.Note(m.Name + " is new among the manifests. It is built from " + m.Package + " when you run this command again.")
		}
	}
	return managers
}

// AwaitWebhooks returns when the API server gets an answer from each of the plan's.
func (i *Installer) AwaitWebhooks(ctx context.Context, plan *manifest.Plan) error {
	step := i.UI.Step("Waiting for the webhooks")
	defer step.Close()
	return i.deployer.AwaitWebhooks(ctx, plan)
}

// RemoveWebhooks takes the project's webhooks away until the next Install.
func (i *Installer) RemoveWebhooks(ctx context.Context) error { return i.deployer.RemoveWebhooks(ctx) }
