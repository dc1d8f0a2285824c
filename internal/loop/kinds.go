package loop

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/kinds"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/source"
)

// borrowing is what a stack knows of other projects' kinds.
type borrowing struct {
	finder *kinds.Finder
	tree   *source.Tree
	survey *kinds.Survey
	// ahead, if set, starts the search for a kind's CRD.
	ahead func(kinds.Kind)
	// missed carries the lines of the manager's log that name a kind which it cannot do without.
	missed chan string
	// answered are the kinds whose absence has been acted on.
	answered []schema.GroupVersionKind
}

// findKindsAhead has CRDs searched for as soon as they are known to be wanted, beside the compile and the boot.
// stop gives up on those that the cluster has turned out to have.
func (s *stack) findKindsAhead(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var searches sync.WaitGroup
	b := &s.borrowing
	b.finder, b.tree = s.generator.KindFinder(), s.project.Tree()
	// A cluster that exists has most of them.
	if s.had.Cluster != s.choice.Cluster {
		b.ahead = func(kind kinds.Kind) { searches.Go(func() { _, _ = b.finder.Find(ctx, kind) }) }
	}
	return func() {
		b.ahead = nil
		cancel()
		searches.Wait()
	}
}

// surveyKinds reads the code as it is now, with what was last rendered.
func (s *stack) surveyKinds(ctx context.Context) error {
	b := &s.borrowing
	tree, err := source.Scan(ctx, s.project.Root, b.tree)
	if err != nil {
		return err
	}
	survey, err := s.project.SurveyKinds(ctx, b.finder, tree, s.rendered)
	if err != nil {
		return err
	}
	if b.tree, b.survey = tree, survey; b.ahead != nil {
		for _, kind := range survey.Wanted() {
			b.ahead(kind)
		}
	}
	return nil
}

// wantsOtherKinds reports whether an edit of the code has changed which CRDs are wanted.
func (s *stack) wantsOtherKinds(ctx context.Context) bool {
	before := s.borrowing.survey.Wanted()
	// The render that follows reports a failure.
	return s.surveyKinds(ctx) != nil ||
		!slices.EqualFunc(before, s.borrowing.survey.Wanted(), func(a, b kinds.Kind) bool { return a.Edition() == b.Edition() })
}

// managerEnv names the kinds that were asked for, so that a manager which probes only at its start is restarted when they change.
func (s *stack) managerEnv() []string {
	if len(s.Config.Kinds) == 0 {
		return s.Config.Env
	}
	return append(slices.Clone(s.Config.Env), "CTRLDEV_KINDS="+strings.Join(s.Config.Kinds, ","))
}

// borrowKinds installs those that the cluster lacks. One that cannot be had is only noted: the manager may not need it.
func (s *stack) borrowKinds(ctx context.Context, wanted []kinds.Kind) (installed bool, err error) {
	if len(wanted) == 0 {
		return false, nil
	}
	step := s.UI.Step("Installing other projects' kinds")
	defer step.Close()
	loans, changes, err := s.deployer.Borrow(ctx, wanted, s.borrowing.finder.Find)
	if s.newKinds = s.newKinds || changes.NewKinds; err != nil {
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
		s.note("No CRD was installed for " + manifest.Summarize(failed[cause]) + ": " + cause +
			".\nIf the manager needs it, list the CRD under `manifests` in ctrldev.yaml.")
	}
	return len(done) > 0, nil
}

// supplyMissingKinds installs the kinds that a manager's log says it cannot do without, and reports whether there were any.
func (s *stack) supplyMissingKinds(ctx context.Context, log string, exited bool) (installed bool) {
	b := &s.borrowing
	for _, missing := range deploy.MissingKinds(log, exited) {
		if slices.Contains(b.answered, missing) {
			continue
		}
		b.answered = append(b.answered, missing)
		name := strings.TrimPrefix(missing.Kind+" in "+missing.GroupVersion().String(), " in ")
		done, err := s.borrowKinds(ctx, b.survey.Needed(missing))
		switch {
		case done:
			installed = true
			s.UI.Notef("The manager's log says that it needs %s. The key `kinds` in ctrldev.yaml installs a kind from the start.", name)
			err = s.announceKinds(ctx)
		case err == nil && !s.deployer.Serves(ctx, missing):
			s.UI.Warnf("the manager cannot work without %s, which the cluster lacks; list that CRD under `manifests` in ctrldev.yaml", name)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			s.UI.Error(err)
		}
	}
	return installed
}

// restartWithMissingKinds starts a manager again that has exited for want of a kind, and reports whether that was so.
func (s *session) restartWithMissingKinds(ctx context.Context) bool {
	if !s.supplyMissingKinds(ctx, s.recentLog(ctx), true) {
		return false
	}
	err := s.swap(ctx, s.binary)
	if err == nil && s.samplesDue {
		err = s.firstSamples(ctx)
	}
	s.show(ctx, err)
	return true
}

// recentLog returns what a manager that has just started, or exited, has written.
func (s *stack) recentLog(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var log strings.Builder
	if err := s.runner.Logs(ctx, &log, false); err != nil {
		s.UI.Debugf("Reading the manager's log: %v", err)
	}
	return log.String()
}

// listen returns a writer for the manager's log, which passes its complaints of missing kinds to missed.
func (b *borrowing) listen() io.Writer {
	b.missed = make(chan string, 16)
	return &complaints{lines: b.missed}
}

type complaints struct {
	lines   chan<- string
	partial []byte
}

func (c *complaints) Write(text []byte) (int, error) {
	const longestLine = 1 << 20
	c.partial = append(c.partial, text...)
	end := bytes.LastIndexByte(c.partial, '\n') + 1
	if whole := string(c.partial[:end]); deploy.MayNameMissingKind(whole) {
		select {
		case c.lines <- whole:
		default:
			// The manager complains again.
		}
	}
	if c.partial = c.partial[end:]; len(c.partial) > longestLine {
		c.partial = nil
	}
	return len(text), nil
}
