package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/project/gitref"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// Opener reads the project as it is in an earlier checkout, with the settings that apply there.
type Opener func(ctx context.Context, checkout string) (*project.Project, config.Config, error)

// upgrade takes the samples of an earlier release through the change to the working tree.
// Its own findings are those about no one sample.
type upgrade struct {
	*findings
	// next is the working tree's. The rig has its predecessor until the upgrade.
	next     *workspace.Throwaway
	veterans []*veteran
	// leftOut are the samples that the earlier release does not bring to rest.
	leftOut []SampleReport
	// refusedBefore and leakedBefore are the earlier release's own faults: requests, and kinds that it leaves behind.
	refusedBefore map[trace.Permission]bool
	leakedBefore  map[string]bool
	// blocker is the property whose failure has cut the check short.
	blocker Property
}

func (r *rig) checkUpgrade(ctx context.Context, p *project.Project, from *gitref.Commit, open Opener) ([]SampleReport, error) {
	u := &upgrade{findings: r.newFindings(nil), next: r.throwaway, refusedBefore: map[trace.Permission]bool{}, leakedBefore: map[string]bool{}}
	defer func() { r.throwaway = u.next }()
	before, samples, err := u.startEarlier(ctx, from, open)
	if err != nil {
		return nil, fmt.Errorf("bringing up %s: %w", r.upgradeFrom, err)
	}
	if err := r.checkSamplesNamed(samples); err != nil {
		return nil, err
	}
	r.ui.Infof("Building the working tree.")
	if err := u.next.Build(ctx); err != nil {
		return nil, err
	}
	after, err := manifestsOf(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := u.tryIfWanted(ctx, compatibleCRDs, func(context.Context) error { return u.compareCRDs(before, after) }); err != nil {
		return nil, err
	}
	if err := u.populate(ctx, samples); err != nil {
		return nil, fmt.Errorf("under %s: %w", r.upgradeFrom, err)
	}
	// A report that fails says more than the error would.
	if u.allLeftOut() && !u.failed(compatibleCRDs) {
		return nil, failure.Hint(fmt.Errorf("every sample to check is left out, so nothing shows what the upgrade does to the objects of %s", r.upgradeFrom),
			"name, as files, samples that come to rest under %s", r.upgradeFrom)
	}
	if err := u.perform(ctx, before, after); err != nil {
		return nil, err
	}
	return u.reports(), nil
}

// startEarlier returns the earlier release's manifests and samples, once its manager runs.
func (u *upgrade) startEarlier(ctx context.Context, from *gitref.Commit, open Opener) (manifest.Set, []*sample, error) {
	u.ui.Infof("Bringing up %s, which is commit %.12s.", u.upgradeFrom, from.ID)
	checkout, err := from.Export(ctx, u.next.Files.Path("earlier"))
	if err != nil {
		return nil, nil, err
	}
	p, settings, err := open(ctx, checkout)
	if err != nil {
		return nil, nil, err
	}
	objects, err := readSamples(p)
	if err != nil {
		return nil, nil, err
	}
	if u.throwaway, err = u.next.Predecessor(ctx, p, settings); err != nil {
		return nil, nil, err
	}
	plan, err := u.throwaway.Prepare(ctx)
	if err != nil {
		return nil, nil, err
	}
	samples, err := u.start(ctx, plan, objects)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := manifestsOf(ctx, p)
	return manifests, samples, err
}

// manifestsOf returns them as users get them, with nothing changed for development.
func manifestsOf(ctx context.Context, p *project.Project) (manifest.Set, error) {
	rendered, err := p.Render(ctx)
	if err != nil {
		return nil, err
	}
	objects, _, err := manifest.Normalize(rendered.Objects, metav1.NamespaceDefault)
	return objects, err
}

// populate leaves every sample settled under the earlier release, and notes how they are.
func (u *upgrade) populate(ctx context.Context, samples []*sample) error {
	step := u.ui.Step("Running the samples of %s", u.upgradeFrom)
	defer step.Close()
	if len(samples) == 0 {
		u.ui.Warnf("%s has no sample, so nothing shows what becomes of its users' objects; name some as files.", u.upgradeFrom)
	}
	for len(samples) > 0 {
		next, err := u.firstAccepted(ctx, samples)
		if err != nil {
			return err
		}
		v := &veteran{findings: u.newFindings(samples[next]), upgrade: u}
		samples = slices.Delete(samples, next, next+1)
		step.Update("%s", v.sample.ref())
		if err := u.enlist(ctx, v); err != nil {
			return err
		}
	}
	for _, v := range u.veterans {
		u.world.regain(v.children)
	}
	if err := u.rehearseRestart(ctx); err != nil {
		return err
	}
	for _, refusal := range u.observer.takeRefusals() {
		u.refusedBefore[refusal.Permission()] = true
	}
	step.Done("The samples of %s have settled", u.upgradeFrom)
	return nil
}

func (u *upgrade) enlist(ctx context.Context, v *veteran) error {
	err := v.rehearse(ctx)
	if err == nil {
		err = v.moveIn(ctx)
	}
	if !errors.As(err, new(*violation)) {
		u.veterans = append(u.veterans, v)
		return err
	}
	reason := u.world.masker().Text(fmt.Sprintf("under %s, %v", u.upgradeFrom, err))
	u.ui.Warnf("%s is left out: %s", v.sample.ref(), term.Shorten(reason, lineLimit))
	clear(v.results)
	u.leftOut = append(u.leftOut, v.report(sampleUpgradeProperties(), reason, ""))
	return v.reset(ctx, v.quiet())
}

// allLeftOut reports whether something was asked about samples, and none of those is left.
func (u *upgrade) allLeftOut() bool {
	untried := func(report SampleReport) bool {
		return slices.ContainsFunc(report.Results, func(result Result) bool { return result.Outcome == NotApplicable })
	}
	wanted := func(v *veteran) bool { return slices.ContainsFunc(sampleUpgradeProperties(), v.wanted) }
	return slices.ContainsFunc(u.leftOut, untried) && !slices.ContainsFunc(u.veterans, wanted)
}

// rehearseRestart finds what any restart of the earlier manager changes, which is not the upgrade's doing.
func (u *upgrade) rehearseRestart(ctx context.Context) error {
	for _, v := range u.veterans {
		v.remember(ctx)
	}
	if err := u.crash(ctx); err != nil {
		return err
	}
	if err := u.restAll(ctx); err != nil {
		return err
	}
	for _, v := range u.veterans {
		v.noteRestlessness(ctx)
		v.remember(ctx)
	}
	return nil
}

// restAll waits until a manager that has just started has done what it will about every sample.
func (u *upgrade) restAll(ctx context.Context) error {
	u.attendTo(u.veterans...)
	for _, v := range u.veterans {
		// A manager that no longer watches one kind fails `reconciled`, and may still be fine with the others.
		if err := v.awaitWatch(ctx); err != nil && !errors.Is(err, errNotWatched) {
			return err
		}
	}
	quiet := max(u.settleTime, timeResolution)
	if err := u.pauseAll(ctx, quiet); err != nil {
		return err
	}
	for _, v := range u.veterans {
		if err := v.awaitRest(ctx, quiet); err != nil {
			return err
		}
	}
	return nil
}

// pauseAll is pause for a cluster that has every sample. One that is excused from settling keeps the whole from it.
func (u *upgrade) pauseAll(ctx context.Context, quiet time.Duration) error {
	for _, v := range u.veterans {
		if _, waived := u.waiver(settles, v.sample); waived {
			return v.pause(ctx, quiet)
		}
	}
	return u.pause(ctx, quiet)
}

// attendTo makes the world's family that of these samples.
func (u *upgrade) attendTo(veterans ...*veteran) {
	var samples []types.UID
	for _, v := range veterans {
		samples = append(samples, v.uid)
	}
	u.world.narrow(samples, func(k known) bool { return !slices.Contains(veterans, u.ownerOf(k.ref())) })
}

// ownerOf goes by the objects that the samples had. One that is new counts as the first's.
func (u *upgrade) ownerOf(object trace.Ref) *veteran {
	for _, v := range u.veterans {
		if v.has(object) {
			return v
		}
	}
	if len(u.veterans) == 0 {
		return nil
	}
	return u.veterans[0]
}

// perform upgrades, and judges what follows.
func (u *upgrade) perform(ctx context.Context, before, after manifest.Set) error {
	u.ui.Infof("Upgrading to the working tree.")
	running := false
	err := u.try(ctx, installs, func(ctx context.Context) error {
		if err := u.takeOver(ctx); err != nil {
			summary, output, _ := strings.Cut(err.Error(), "\n")
			return &violation{summary: summary, output: output}
		}
		running = true
		return immutableChange(before, after)
	})
	if err != nil {
		return err
	}
	if !running {
		u.blocker = installs
	} else if err := u.judgeSamples(ctx); err != nil {
		return err
	}
	if permission := u.newRefusals(); running || permission.Outcome == Failed {
		u.results[permitted] = permission
	}
	return nil
}

func (u *upgrade) takeOver(ctx context.Context) error {
	plan, err := u.next.TakeOver(ctx)
	if u.throwaway = u.next; err != nil {
		return err
	}
	if u.kinds, err = kindsOf(ctx, u.client, plan); err != nil {
		return err
	}
	followed := u.world.relearn(u.kinds.storedVersions())
	u.observer.forgetWatches()
	u.observer.takeRefusals()
	u.journal.begin()
	u.journal.note("the working tree's manager starts")
	if err := u.next.Run(ctx); err != nil {
		return err
	}
	// Not before: it may take the new manager to convert them.
	for _, resource := range followed {
		u.world.follow(ctx, resource)
	}
	return nil
}

// judgeSamples looks at all of them before it changes any, since one may be a part of another.
func (u *upgrade) judgeSamples(ctx context.Context) error {
	step := u.ui.Step("Checking the upgrade")
	defer step.Close()
	for _, v := range u.veterans {
		v.adoptKinds()
	}
	if err := u.try(ctx, settles, u.restAll); err != nil {
		return err
	}
	type stage struct {
		property Property
		verify   func(*veteran, context.Context) error
	}
	stages := []stage{
		{keepsPods, (*veteran).keepsPods}, {keepsChildren, (*veteran).keepsChildren}, {readable, (*veteran).readable},
		{updatable, (*veteran).updatable}, {keepsFields, (*veteran).keepsFields},
	}
	if u.failed(settles) {
		u.blocker, stages = settles, append(stages, stage{writesAccepted, (*veteran).writesAccepted})
	} else {
		stages = append(stages, stage{reconciled, (*veteran).reconciled}, stage{writesAccepted, (*veteran).writesAccepted}, stage{deletable, (*veteran).deletable})
	}
	for _, stage := range stages {
		order := slices.Clone(u.veterans)
		if stage.property == deletable {
			slices.Reverse(order)
		}
		for _, v := range order {
			step.Update("%s, %s", v.sample.ref(), stage.property)
			u.attendTo(v)
			u.journal.nextPhase()
			if !v.needs(stage.property) {
				continue
			}
			if err := v.try(ctx, stage.property, func(ctx context.Context) error { return v.unlessFlawed(ctx, stage.property, stage.verify) }); err != nil {
				return err
			}
		}
	}
	step.Done("Checked the upgrade")
	return nil
}

// needs is wanted that also counts what makes the manager send the requests which another property judges.
func (v *veteran) needs(property Property) bool {
	_, waived := v.waiver(property, v.sample)
	return v.wanted(property) || !waived && (property == reconciled && v.wanted(writesAccepted) ||
		(property == reconciled || property == deletable) && v.upgrade.wanted(permitted))
}

func (u *upgrade) newRefusals() Result {
	known := u.observer.forgive(u.refusedBefore)
	result := u.permission()
	if known > 0 {
		result.Warnings = []string{fmt.Sprintf("requests that were refused under %s too are not counted; plain `check` lists them", u.upgradeFrom)}
	}
	return result
}

func (u *upgrade) reports() []SampleReport {
	untried := fmt.Sprintf("`%s` has failed", u.blocker)
	whole := u.report(wholeUpgradeProperties(), untried, u.blocker)
	whole.Title = "the upgrade from " + u.upgradeFrom
	reports := []SampleReport{whole}
	for _, v := range u.veterans {
		reports = append(reports, v.report(sampleUpgradeProperties(), untried, ""))
	}
	return slices.DeleteFunc(append(reports, u.leftOut...), func(report SampleReport) bool { return len(report.Results) == 0 })
}
