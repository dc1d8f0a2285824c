package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

const (
	// fraction is the part of the copies that the first measurement has.
	fraction = 10
	// changesPerFirst is how many writes may follow each request that is no repeat, before the manager is taken to be in a loop.
	changesPerFirst = 20
	// queueInterval is how soon the manager's metrics are read once it shows no other sign of work.
	queueInterval = 200 * time.Millisecond
)

// scaling measures what copies of one sample cost.
type scaling struct {
	*findings
	step *term.Step
	// copies are the names of those in the cluster, and numbered counts all that there have been.
	copies       []string
	numbered     int
	measurements []Measurement
	// unready is the first judgement that a copy has not become ready, and hasReadiness is true if one can be.
	unready      *violation
	hasReadiness bool
}

// checkScale gives each sample its turn, with one of each before it left in the cluster.
func (r *rig) checkScale(ctx context.Context, samples []*sample) (reports []SampleReport, err error) {
	if len(samples) == 0 {
		return nil, failure.Hint(failure.Usage("--scale has no sample to copy"), "name a file that holds one")
	}
	anyChosen := func() bool { return slices.ContainsFunc(samples, func(s *sample) bool { return r.selects(s, "", "") }) }
	var uncopied []error
	for anyChosen() {
		next, err := r.firstAccepted(ctx, samples)
		if err != nil {
			return nil, err
		}
		s := &scaling{findings: r.newFindings(samples[next])}
		if samples = slices.Delete(samples, next, next+1); r.selects(s.sample, "", "") {
			report, err := s.judge(ctx, anyChosen())
			if err != nil {
				return nil, err
			}
			if reports = append(reports, report); s.results[settles].Outcome == NotApplicable {
				uncopied = append(uncopied, fmt.Errorf("%s: %s", s.sample.ref(), s.results[settles].Reason))
			}
		}
		if anyChosen() && !s.failed(settles) {
			if err := s.leaveOriginal(ctx); err != nil {
				return nil, err
			}
		}
	}
	if len(uncopied) == len(reports) {
		return nil, failure.Hint(fmt.Errorf("no sample can be measured: %w", errors.Join(uncopied...)), "name a file with a sample of which there may be many")
	}
	return reports, nil
}

func (s *scaling) judge(ctx context.Context, othersFollow bool) (report SampleReport, err error) {
	s.step = s.ui.Step("Measuring %s", s.sample.ref())
	defer s.step.Close()
	if err := s.try(ctx, settles, s.measureBoth); err != nil {
		return report, err
	}
	var blocker Property
	untried := s.results[settles].Reason
	if s.failed(settles) {
		blocker, untried = settles, "the copies do not settle"
	} else if len(s.measurements) == 2 {
		if err := errors.Join(s.tryIfWanted(ctx, becomesReady, s.allReady), s.tryIfWanted(ctx, scales, s.growsInStep)); err != nil {
			return report, err
		}
	}
	s.results[permitted] = s.permission()
	report = s.report(scaleProperties(), untried, blocker)
	report.Scale = s.measurements
	if othersFollow {
		err = s.removeCopies(ctx)
	}
	s.step.Done("Measured %s", s.sample.ref())
	return report, err
}

func (s *scaling) measureBoth(ctx context.Context) error {
	if err := s.awaitCalm(ctx, s.settleTime); err != nil {
		return err
	}
	s.watched = s.observer.watches(s.sample.resource.GroupResource())
	for _, count := range []int{s.scale / fraction, s.scale} {
		if err := s.removeCopies(ctx); err != nil {
			return err
		}
		// A manager that has had other copies would have their memory.
		if _, err := s.measureRestart(ctx); err != nil {
			return err
		}
		m, err := s.measure(ctx, count)
		if err != nil {
			return err
		}
		s.measurements = append(s.measurements, m)
	}
	return nil
}

func (s *scaling) measure(ctx context.Context, count int) (m Measurement, err error) {
	m.Copies = count
	s.step.Update("creating %d copies", count)
	before := s.throwaway.Manager.Usage(ctx)
	began := s.beginStretch(count)
	if err := s.createCopies(ctx, count); err != nil {
		return m, err
	}
	s.step.Update("waiting for %d copies", count)
	if err := s.awaitCalm(ctx, s.settleTime); err != nil {
		return m, err
	}
	if m.Ready, err = s.awaitCopies(ctx); err != nil {
		return m, err
	}
	after := s.throwaway.Manager.Usage(ctx)
	m.Create, m.MemoryBytes, m.CPUSeconds = s.loadSince(began), after.Memory, seconds(after.CPU-before.CPU)

	s.step.Update("%d copies, idle", count)
	began = s.beginStretch(count)
	for c := s.newClock(); time.Since(began) < s.patience; {
		if err := c.tick(ctx); err != nil {
			return m, err
		}
	}
	m.Idle = s.meter.load(time.Since(began))

	s.step.Update("%d copies, after a restart", count)
	m.Restart, err = s.measureRestart(ctx)
	return m, err
}

func (s *scaling) beginStretch(count int) time.Time {
	began := time.Now()
	_, heartbeats := s.waiver(settles, s.sample)
	s.meter.begin(count, heartbeats)
	return began
}

func (s *scaling) loadSince(began time.Time) Load {
	_, _, lastWork := s.meter.progress()
	return s.meter.load(lastWork.Sub(began))
}

func (s *scaling) measureRestart(ctx context.Context) (Load, error) {
	began := s.beginStretch(len(s.copies))
	if err := s.restart(ctx, "the manager is killed and started again"); err != nil {
		return Load{}, err
	}
	s.meter.sawWork()
	err := s.awaitCalm(ctx, s.settleTime)
	return s.loadSince(began), err
}

func (s *scaling) createCopies(ctx context.Context, count int) error {
	for range count {
		s.numbered++
		s.copies = append(s.copies, fmt.Sprintf("%s-%0*d", s.sample.object.GetName(), len(strconv.Itoa(s.scale+s.scale/fraction)), s.numbered))
	}
	err := kube.Each(ctx, s.copies, func(ctx context.Context, name string) error {
		object := s.sample.object.DeepCopy()
		object.SetName(name)
		return persist(func() error {
			_, err := s.api().Create(ctx, object, metav1.CreateOptions{})
			return err
		})
	})
	switch {
	case err == nil:
		s.meter.sawWork()
		return nil
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || isDenial(err):
		return inapplicable("a copy under another name is rejected: " + err.Error())
	default:
		// A manager that has ended says more than its webhook's silence.
		return cmp.Or(s.newClock().tick(ctx), error(&violation{summary: fmt.Sprintf("%d copies cannot be created: %v", count, err), trace: []trace.Entry{}}))
	}
}

// awaitCalm waits until the manager has shown no sign of work for the given time. Unlike settle, it may take as long as there is progress.
func (s *scaling) awaitCalm(ctx context.Context, quiet time.Duration) error {
	c := s.newClock()
	var (
		known, shortest, drainedAt = -1, math.MaxInt, -1
		progressed                 time.Duration
		looked                     time.Time
	)
	for c.quiet < quiet || drainedAt != c.activity {
		if err := c.tick(ctx); err != nil {
			return err
		}
		firsts, changes, lastWork := s.meter.progress()
		if firsts != known {
			known, shortest, progressed = firsts, math.MaxInt, c.spent
		}
		if changes > hotWrites+changesPerFirst*firsts || firsts > mostObjects*(1+len(s.copies)) || c.spent-progressed > 3*s.patience+quiet {
			return s.restless()
		}
		// Each look is work for the manager and the cluster, which holds up the clock.
		if idle := time.Since(lastWork); idle < queueInterval || time.Since(looked) < max(queueInterval, idle/2) {
			continue
		}
		// Once the queue has been empty, a few that come back on a timer are no backlog. Timers may also keep it full for good.
		if waiting := s.backlog(ctx); waiting == 0 || s.meter.polling() || drainedAt == c.activity && waiting <= 1+len(s.copies)/fraction {
			drainedAt = c.activity
		} else if s.meter.sawWork(); waiting < shortest {
			shortest, progressed = waiting, c.spent
		}
		looked = time.Now()
	}
	return nil
}

func (s *scaling) restless() *violation {
	summary := fmt.Sprintf("with %d copies the manager does not come to rest", len(s.copies))
	if costs := s.meter.load(0).Costs; len(costs) > 0 {
		summary += fmt.Sprintf("; it has sent `%s` %d times", costs[0].Request, costs[0].Count)
	}
	return &violation{summary: summary, trace: []trace.Entry{}}
}

// awaitCopies gives those that are not ready the time for a RequeueAfter, and returns how many are ready then.
func (s *scaling) awaitCopies(ctx context.Context) (int, error) {
	unready, err := s.judgeCopies(ctx)
	if _, waived := s.waiver(becomesReady, s.sample); err == nil && len(unready) > 0 && !waived {
		if err = s.awaitCalm(ctx, s.patience); err == nil {
			unready, err = s.judgeCopies(ctx)
		}
	}
	if len(unready) > 0 && s.unready == nil {
		s.unready = &violation{summary: fmt.Sprintf("%d of %d copies never become ready: %s", len(unready), len(s.copies), unready[0].Cause)}
	}
	return len(s.copies) - len(unready), err
}

func (s *scaling) judgeCopies(ctx context.Context) (unready []readiness.Verdict, err error) {
	var history readiness.History
	for _, entry := range s.observer.watchEntries(s.sample) {
		history.Add(entry)
	}
	ref := s.sample.ref()
	world, err := readiness.Survey(ctx, s.client, []trace.Ref{ref}, &history, readiness.Circumstances{Now: time.Now().Add(settledFor), SimulatedPods: true})
	if err != nil {
		return nil, fmt.Errorf("looking whether the copies of %s are ready: %w", ref, err)
	}
	for _, ref.Name = range s.copies {
		verdict := world.Judge(ref)
		if s.hasReadiness = s.hasReadiness || verdict.HasReadiness; s.awaited(verdict) {
			unready = append(unready, verdict)
		}
	}
	return unready, nil
}

func (s *scaling) allReady(context.Context) error {
	switch {
	case s.unready != nil:
		return s.unready
	case !s.hasReadiness:
		return inapplicable("it has no condition or workload that says when it is ready")
	default:
		return nil
	}
}

func (s *scaling) growsInStep(context.Context) error {
	var faults []string
	if faults, s.warnings = outgrowth(s.measurements[0], s.measurements[1]); len(faults) == 0 {
		return nil
	}
	return &violation{summary: andMore(faults[0], len(faults)), output: strings.Join(faults[1:], "\n")}
}

// removeCopies gives the manager its chance first, and then takes off the finalizers.
func (s *scaling) removeCopies(ctx context.Context) error {
	if len(s.copies) == 0 {
		return nil
	}
	s.step.Update("deleting %d copies", len(s.copies))
	for _, end := range []func(ctx context.Context, name string) error{
		func(ctx context.Context, name string) error { return s.api().Delete(ctx, name, metav1.DeleteOptions{}) },
		func(ctx context.Context, name string) error {
			_, err := s.api().Patch(ctx, name, types.MergePatchType, []byte(withoutFinalizers), metav1.PatchOptions{})
			return err
		},
	} {
		s.beginStretch(len(s.copies))
		var found atomic.Bool
		err := kube.Each(ctx, s.copies, func(ctx context.Context, name string) error {
			err := persist(func() error { return end(ctx, name) })
			if err == nil {
				found.Store(true)
			}
			return kube.IgnoreNotFound(err)
		})
		if err != nil {
			return failure.Hint(fmt.Errorf("deleting the copies of %s: %w", s.sample.ref(), err), "check needs to delete each sample; name other files to check")
		}
		if found.Load() {
			if err := s.awaitCalm(ctx, s.settleTime); err != nil && !errors.As(err, new(*violation)) {
				return err
			}
		}
	}
	s.copies = nil
	return nil
}

// leaveOriginal creates the sample for the sake of those that follow.
func (s *scaling) leaveOriginal(ctx context.Context) error {
	s.beginStretch(1)
	err := persist(func() error {
		_, err := s.api().Create(ctx, s.sample.object, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return rejected(s.sample, err)
	}
	return nil
}
