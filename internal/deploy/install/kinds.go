package install

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/project/kinds"
)

// searches look for CRDs as soon as they are known to be wanted, beside the compile and the boot.
type searches struct {
	start func(*kinds.Finder, kinds.Kind)
	stop  func()
}

func newSearches(ctx context.Context) *searches {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	return &searches{
		start: func(finder *kinds.Finder, kind kinds.Kind) { running.Go(func() { _, _ = finder.Find(ctx, kind) }) },
		stop:  func() { cancel(); running.Wait() },
	}
}

// surveyKinds reads the code as it is now.
func (i *Installer) surveyKinds(ctx context.Context, rendered *project.Rendered) (*kinds.Survey, error) {
	tree, err := gosource.Scan(ctx, i.Project.Root, i.tree)
	if err != nil {
		return nil, err
	}
	survey, err := i.Project.SurveyKinds(ctx, i.Finder, tree, rendered)
	if err != nil {
		return nil, err
	}
	if i.tree = tree; i.ahead != nil {
		for _, kind := range survey.Wanted() {
			i.ahead.start(i.Finder, kind)
		}
	}
	return survey, nil
}

// Resurvey brings the sources up to date with an edit of the code, and reports whether that has changed which CRDs are wanted.
func (i *Installer) Resurvey(ctx context.Context, sources Sources) (_ Sources, changed bool) {
	survey, err := i.surveyKinds(ctx, sources.rendered)
	if err != nil {
		return sources, true // The render that follows reports it.
	}
	changed = !slices.EqualFunc(sources.survey.Wanted(), survey.Wanted(), func(a, b kinds.Kind) bool { return a.Edition() == b.Edition() })
	sources.survey = survey
	return sources, changed
}

// AnnounceKinds returns when the cluster's own controllers are at work on every kind that is installed.
func (i *Installer) AnnounceKinds(ctx context.Context) error {
	if i.KindsInstalled == nil || i.announced && !i.newKinds {
		return nil
	}
	err := i.KindsInstalled(ctx, i.newKinds)
	if err == nil {
		i.announced, i.newKinds = true, false
	}
	return err
}

// borrowKinds installs those that the cluster lacks. One that cannot be had is only noted: the manager may not need it.
func (i *Installer) borrowKinds(ctx context.Context, wanted []kinds.Kind) (installed bool, err error) {
	if len(wanted) == 0 {
		return false, nil
	}
	step := i.UI.Step("Installing other projects' kinds")
	defer step.Close()
	loans, changes, err := i.deployer.Borrow(ctx, wanted, i.Finder.Find)
	if i.newKinds = i.newKinds || changes.NewKinds; err != nil {
		return false, err
	}
	var done, causes []string
	failed := map[string][]string{}
	for _, loan := range loans {
		if loan.Err == nil {
			done = append(done, loan.Kind.String())
			continue
		}
		cause := loan.Err.Error()
		if failed[cause] = append(failed[cause], loan.Kind.String()); len(failed[cause]) == 1 {
			causes = append(causes, cause)
		}
	}
	if len(done) > 0 {
		step.Done("Other projects' kinds: installed %s", manifest.Summarize(done))
	}
	for _, cause := range causes {
		i.Note("No CRD was installed for " + manifest.Summarize(failed[cause]) + ": " + cause +
			".\nIf the manager needs it, list the CRD under `manifests` in ctrldev.yaml.")
	}
	return len(done) > 0, nil
}

// SupplyKinds installs the kinds that a manager's log says it cannot do without, and reports whether there were any.
func (i *Installer) SupplyKinds(ctx context.Context, sources Sources, log string, exited bool) (installed bool) {
	for _, missing := range deploy.MissingKinds(log, exited) {
		if slices.Contains(i.answered, missing) {
			continue
		}
		i.answered = append(i.answered, missing)
		name := strings.TrimPrefix(missing.Kind+" in "+missing.GroupVersion().String(), " in ")
		done, err := i.borrowKinds(ctx, sources.survey.Needed(missing))
		switch {
		case done:
			installed = true
			i.UI.Notef("The manager's log says that it needs %s. The key `kinds` in ctrldev.yaml installs a kind from the start.", name)
			err = i.AnnounceKinds(ctx)
		case err == nil && !i.deployer.Serves(ctx, missing):
			i.UI.Warnf("the manager cannot work without %s, which the cluster lacks; list that CRD under `manifests` in ctrldev.yaml", name)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			i.UI.Error(err)
		}
	}
	return installed
}
