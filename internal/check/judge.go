package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// judge checks the chosen properties of the sample. settled is false if it cannot be left in the cluster.
func (t *trial) judge(ctx context.Context, step *term.Step) (results []Result, settled bool, err error) {
	t.begin(ctx)
	defer t.observer.takeRefusals()

	first, err := t.run(ctx, settles, []testCase{{run: t.observeTwice}}, func(string) { step.Update("undisturbed runs") })
	if err != nil {
		return nil, false, err
	}
	settled, t.refusedUndisturbed = first.Outcome == Passed, t.observer.anyRefused()
	ready := t.readyResult()
	// Whatever is chosen rests on the undisturbed runs, so what is wrong with those is always told.
	chosen := slices.DeleteFunc(properties(), func(p Property) bool {
		return !t.selects(t.sample, p, "") && (p != settles || settled) && (p != becomesReady || !settled || ready.Outcome != Failed)
	})
	var all []selector
	for _, property := range chosen {
		cases, _ := t.chosenCases(property)
		for _, c := range cases {
			all = append(all, t.selectorOf(property, c.name))
		}
	}
	if settled && t.sample != nil && !t.refusedUndisturbed {
		t.crew.offer(t, all)
	}
	done, total := int64(0), int64(len(all))

	for _, property := range chosen {
		result := Result{Property: property}
		switch reason, waived := t.waiver(property, t.sample); {
		case property == settles && (!settled || !waived):
			result = first
		case waived:
			result.Outcome, result.Reason = Waived, reason
		case property == permitted:
			result = t.permission()
		case !settled:
			result.Outcome, result.Reason = NotApplicable, "there is no undisturbed end state to compare with"
		case property == becomesReady:
			result = ready
		default:
			result, err = t.judgeProperty(ctx, property, func(name string) {
				step.Update("%s", strings.TrimSuffix(string(property)+", "+name, ", "))
				step.Progress(done, total)
				done++
			})
			if err != nil {
				return nil, false, err
			}
		}
		results = append(results, result)
	}
	return results, settled, nil
}

func (t *trial) begin(ctx context.Context) {
	if t.sample != nil {
		t.world.follow(ctx, t.sample.resource)
	}
	t.journal.begin()
	t.world.forget()
}

func (t *trial) observeTwice(ctx context.Context) error {
	t.baseline = baseline{}
	if err := t.observe(ctx, t.settleTime); err != nil || t.sample == nil {
		return err
	}
	if err := t.reset(ctx, 0); err != nil {
		return err
	}
	return t.observe(ctx, min(t.settleTime, t.quiet()))
}

func (t *trial) chosenCases(property Property) ([]testCase, inapplicable) {
	if _, waived := t.waiver(property, t.sample); waived || property == settles || property == becomesReady || property == permitted {
		return nil, ""
	}
	cases, none := t.cases(property)
	return slices.DeleteFunc(cases, func(c testCase) bool { return !t.selects(t.sample, property, c.name) }), none
}

func (t *trial) judgeProperty(ctx context.Context, property Property, starting func(name string)) (Result, error) {
	cases, none := t.chosenCases(property)
	if len(cases) > 0 {
		return t.run(ctx, property, cases, starting)
	}
	all, _ := t.cases(property)
	if len(all) == 0 {
		return Result{Property: property, Outcome: NotApplicable, Reason: string(none)}, nil
	}
	var names []string
	for _, c := range all {
		names = append(names, c.name)
	}
	return Result{}, failure.Hint(failure.Usage("--only: %q has no such case for %s", property, t.title()), "its cases in this run were %s", strings.Join(names, ", "))
}

// run stops at the first case that fails, which is the one with the least before it.
func (t *trial) run(ctx context.Context, property Property, cases []testCase, starting func(name string)) (Result, error) {
	result, took := Result{Property: property, Outcome: NotApplicable}, time.Duration(0)
	for _, c := range cases {
		starting(c.name)
		chosen := t.selectorOf(property, c.name)
		var found *violation
		var reason inapplicable
		lent, began := t.crew.collect(chosen), time.Now()
		err := t.confirm(ctx, c, chosen, lent)
		if took += time.Since(began); lent != nil {
			took += lent.took
		}
		switch {
		case ctx.Err() != nil:
			return result, ctx.Err()
		case err == nil:
			result.Outcome, result.Reason = Passed, ""
			result.Cases++
		case errors.As(err, &found):
			result.Outcome, result.Reason, result.Failure = Failed, found.summary, failureOf(found, chosen)
			result.Cases++
		case !errors.As(err, &reason):
			return result, err
		case result.Outcome == NotApplicable:
			result.Reason = string(reason)
		}
		if found != nil {
			break
		}
	}
	slices.Sort(t.warnings)
	result.Warnings, t.warnings = slices.Compact(t.warnings), nil
	result.Seconds = seconds(took)
	return result, nil
}

// confirm believes a failure only if the case fails again, with no other manager running and after a longer look at
// what is normal. lent is the first attempt if a helper has made that.
func (t *trial) confirm(ctx context.Context, c testCase, chosen selector, lent *job) error {
	var err error
	if lent == nil {
		err = t.attempt(ctx, c.run, chosen)
	} else {
		err, t.warnings = lent.err, append(t.warnings, lent.warnings...)
		t.tell(chosen, err, lent.took)
	}
	if err == nil || errors.As(err, new(inapplicable)) || ctx.Err() != nil {
		return err
	}
	var first *violation
	suspect := "a race"
	if violated := errors.As(err, &first); t.crew.disband() {
		if err := t.startOver(ctx); err != nil {
			return err
		}
		if suspect = "a race, or state that managers share outside their clusters (--jobs 1 runs only one)"; !violated {
			return t.confirm(ctx, c, chosen, nil)
		}
	} else if !violated {
		return err
	}
	t.careful = true
	defer func() { t.careful = false }()
	if first.compared {
		t.goal = nil
		if err := t.attempt(ctx, func(ctx context.Context) error { return t.observe(ctx, t.quiet()) }, t.selectorOf(settles, "")); err != nil {
			return err
		}
	}
	err = t.attempt(ctx, c.run, chosen)
	if !errors.As(err, new(*violation)) && ctx.Err() == nil {
		t.ui.Warnf("%s failed once and not when it was repeated, which may be %s: %s", chosen, suspect, term.Shorten(first.summary, lineLimit))
	}
	return err
}

func (t *trial) attempt(ctx context.Context, run func(context.Context) error, chosen selector) error {
	began := time.Now()
	err := run(ctx)
	var found *violation
	if errors.As(err, &found) {
		found.trace = found.shortest(t.journal.all())
		found.conceal(t.world.masker())
	} else if err != nil && !errors.As(err, new(inapplicable)) {
		return err
	}
	patience := t.patienceForCleanUp()
	if found != nil {
		patience = min(patience, t.quiet())
	}
	if resetErr := t.reset(ctx, patience); resetErr != nil {
		if found != nil {
			return fmt.Errorf("%w\nThat was after %s had failed: %s", resetErr, chosen, strings.TrimSpace(found.summary+"\n"+found.output))
		}
		return resetErr
	}
	t.tell(chosen, err, time.Since(began))
	return err
}

// tell lists an attempt under -v.
func (t *trial) tell(chosen selector, err error, took time.Duration) {
	outcome := string(Passed)
	if err != nil {
		outcome = term.Shorten(err.Error(), lineLimit)
	}
	if found, failed := errors.AsType[*violation](err); failed {
		t.ui.Debugf("%s", failureOf(found, chosen).text(false))
	}
	t.ui.Debugf("%s: %s (%s)", chosen, outcome, took.Round(time.Millisecond))
}

// startOver is for when the helpers have gone. The manager of one may have taken a fixed port while this one was down.
func (t *trial) startOver(ctx context.Context) error {
	if _, running := t.throwaway.Manager.Process(); !running {
		_ = t.crash(ctx) // the next attempt shows a manager that does not start
		select {
		case <-t.exits:
		default:
		}
	}
	return t.reset(ctx, t.quiet())
}

func (t *trial) selectorOf(property Property, name string) selector {
	chosen := selector{property: property, name: name}
	if t.sample != nil {
		chosen.sample = t.sample.object.GetKind() + "/" + t.sample.object.GetName()
	}
	return chosen
}

// permission judges every request since the last sample's turn ended.
func (t *trial) permission() Result {
	refusals := t.observer.takeRefusals()
	if len(refusals) == 0 {
		return Result{Property: permitted, Outcome: Passed}
	}
	var missing []trace.Permission
	var shown []trace.Entry
	for _, refusal := range refusals {
		before := len(rbac.Markers(missing))
		if missing = append(missing, refusal.Request.Missing...); len(rbac.Markers(missing)) > before {
			shown = append(shown, refusal)
		}
	}
	first := refusals[0].Request.Missing[0]
	found := &violation{summary: fmt.Sprintf("the manager may not %s %s", first.Verb, first.Resource+first.URL), trace: shown}
	chosen := t.selectorOf(permitted, "")
	if !t.refusedUndisturbed {
		// Only some case of another property needs the permission.
		chosen.property = ""
	}
	result := Result{Property: permitted, Outcome: Failed, Reason: found.summary, Failure: failureOf(found, chosen)}
	result.Failure.Markers = workspace.RBACStyle(t.throwaway.Files).Lines(missing)
	return result
}
