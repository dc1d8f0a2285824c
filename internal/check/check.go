// Package check proves properties of a reconciler, such as that it survives crashes, with no change to its code.
//
// The manager runs on the host against a throwaway cluster, behind a proxy that sees its requests and injects
// faults. Each sample is first taken through its life undisturbed. Each case then creates it anew, disturbs
// something, and waits for the end state that the undisturbed runs agree on. A crew of further clusters takes some cases over.
package check

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gitref"
	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// Run checks the project's samples. open is for --upgrade-from, and repeat returns the command line that runs only the given case.
// A property that fails is no error.
func Run(ctx context.Context, w *workspace.Workspace, p *project.Project, open Opener, repeat func(only string) string) (report *Report, err error) {
	began := time.Now()
	s, err := parseSettings(w.Config.Check)
	if err != nil {
		return nil, err
	}
	var objects manifest.Set
	var from *gitref.Commit
	if s.upgradeFrom != "" {
		from, err = gitref.Resolve(ctx, p.Root, s.upgradeFrom)
	} else {
		objects, err = readSamples(p)
	}
	if err != nil {
		return nil, err
	}
	if p.Foreign != nil && p.Foreign.Runtime == sdk.Ansible {
		// Its ports cannot be moved.
		s.jobs = 1
	}
	r, err := newRig(w.UI, *s, func(server string, onExit func(string)) (*workspace.Throwaway, error) {
		return w.NewThrowaway(ctx, p, server, onExit)
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	crew := newCrew(ctx, r, objects, s.clusters(w.Config.Operator, machine.Granted())-1)
	defer func() {
		crew.dismiss()
		cancel()
		err = errors.Join(err, r.close(ctx), crew.wait())
	}()
	var checked []SampleReport
	if from != nil {
		checked, err = r.checkUpgrade(ctx, p, from, open)
	} else {
		checked, err = r.checkWorkingTree(ctx, objects, crew)
	}
	if err != nil {
		return nil, err
	}
	return newReport(checked, s.scope(), time.Since(began), repeat), nil
}

func (r *rig) checkWorkingTree(ctx context.Context, objects manifest.Set, crew *crew) ([]SampleReport, error) {
	plan, err := r.throwaway.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	samples, err := r.start(ctx, plan, objects)
	if err != nil {
		return nil, err
	}
	if err := r.checkSamplesNamed(samples); err != nil {
		return nil, err
	}
	if r.scale > 0 {
		return r.checkScale(ctx, samples)
	}
	if len(samples) > 0 && len(r.only) == 0 {
		// They boot while the undisturbed runs wait.
		crew.hire(earlyHelpers)
	}
	return r.checkAll(ctx, samples, crew)
}

func readSamples(p *project.Project) (manifest.Set, error) {
	if len(p.Samples) == 0 {
		return nil, nil
	}
	objects, err := render.Read(p.Samples...)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && len(p.Config.Samples) > 0 {
		return nil, failure.Hint(failure.Usage("there is no object in %s", manifest.Summarize(p.Samples)), "name files that hold samples, or check the manager alone with --no-samples")
	}
	return objects, nil
}

// checkAll gives each sample its turn, with those before it left in the cluster, since it may need them.
func (r *rig) checkAll(ctx context.Context, samples []*sample, crew *crew) ([]SampleReport, error) {
	if len(samples) == 0 {
		report, _, err := r.checkOne(ctx, &trial{rig: r, crew: crew})
		return []SampleReport{report}, err
	}
	var reports []SampleReport
	patience := r.patience
	anyChosen := func() bool { return slices.ContainsFunc(samples, func(s *sample) bool { return r.selects(s, "", "") }) }
	for anyChosen() {
		next, err := r.firstAccepted(ctx, samples)
		if err != nil {
			return nil, err
		}
		// A slow sample stretches it.
		r.patience = patience
		t, settled := &trial{rig: r, crew: crew, sample: samples[next]}, true
		if samples = slices.Delete(samples, next, next+1); r.selects(t.sample, "", "") {
			var report SampleReport
			if report, settled, err = r.checkOne(ctx, t); err != nil {
				return nil, err
			}
			reports = append(reports, report)
		}
		if settled && anyChosen() {
			if err := t.leaveInPlace(ctx); err != nil {
				return nil, err
			}
		}
	}
	return reports, nil
}

// firstAccepted passes over the samples that a webhook rejects for want of a later one.
func (r *rig) firstAccepted(ctx context.Context, samples []*sample) (int, error) {
	var first error
	for i, s := range samples {
		err := persist(func() error {
			_, err := r.apiOfSample(s).Create(ctx, s.object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		if err == nil {
			return i, nil
		}
		if first == nil {
			first = rejected(s, err)
		}
	}
	return 0, first
}

func (r *rig) checkOne(ctx context.Context, t *trial) (report SampleReport, settled bool, err error) {
	if t.sample != nil {
		report.Sample = new(t.sample.ref())
	}
	step := r.ui.Step("Checking %s", report.title())
	defer step.Close()
	t.waiting = func(v readiness.Verdict) { step.Update("not ready yet: %s", term.Shorten(v.Cause, summaryLimit)) }
	if report.Results, settled, err = t.judge(ctx, step); err == nil {
		step.Done("Checked %s", report.title())
	}
	if settled {
		report.EndState = t.endState
	}
	return report, settled, err
}

// leaveInPlace creates the sample for the sake of those that follow, unless it would never let the cluster rest.
func (t *trial) leaveInPlace(ctx context.Context) error {
	t.world.follow(ctx, t.sample.resource)
	t.waiting = func(readiness.Verdict) {}
	if err := t.create(ctx, t.sample.object); err != nil {
		return err
	}
	err := t.endure(ctx, t.quiet())
	if errors.As(err, new(*violation)) {
		return t.reset(ctx, t.quiet())
	}
	t.world.forget()
	t.crew.noteLeft(t)
	return err
}
