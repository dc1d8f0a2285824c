package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// findings are the results of a trial whose properties are all judged in one pass, and so have no cases.
type findings struct {
	*trial
	results map[Property]Result
}

func (r *rig) newFindings(s *sample) *findings {
	t := &trial{rig: r, sample: s, waiting: func(readiness.Verdict) {}, refusedUndisturbed: true}
	return &findings{trial: t, results: map[Property]Result{}}
}

// wanted reports whether the property is chosen and not waived.
func (f *findings) wanted(property Property) bool {
	_, waived := f.waiver(property, f.sample)
	return !waived && f.selects(f.sample, property, "")
}

// try records what verify returns, unless that is an error which ends the whole check.
func (f *findings) try(ctx context.Context, property Property, verify func(context.Context) error) error {
	began, earlierEntries := time.Now(), len(f.journal.all())
	err := verify(ctx)
	result := Result{Property: property, Outcome: Passed, Cases: 1, Seconds: seconds(time.Since(began))}
	masker := f.world.masker()
	if found, failed := errors.AsType[*violation](err); failed {
		if entries := f.journal.all(); found.trace == nil {
			found.trace = found.shortest(entries[min(earlierEntries, len(entries)):])
		}
		found.conceal(masker)
		result.Outcome, result.Reason, result.Failure = Failed, masker.Text(found.summary), failureOf(found, f.selectorOf(property, ""))
	} else if reason, skipped := errors.AsType[inapplicable](err); skipped {
		result.Outcome, result.Reason, result.Cases = NotApplicable, masker.Text(string(reason)), 0
	} else if err != nil {
		return err
	}
	for _, warning := range f.warnings {
		result.Warnings = append(result.Warnings, masker.Known(warning))
	}
	f.results[property], f.warnings = result, nil
	return ctx.Err()
}

// tryIfWanted is try for a property on which no other rests.
func (f *findings) tryIfWanted(ctx context.Context, property Property, verify func(context.Context) error) error {
	if !f.wanted(property) {
		return nil
	}
	return f.try(ctx, property, verify)
}

func (f *findings) failed(property Property) bool { return f.results[property].Outcome == Failed }

func (f *findings) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// report has those of the properties that are chosen. untried is why some may have no result, and blocker
// the property, if any, whose failure that is. It is told in any case, as nothing would fail otherwise.
func (f *findings) report(all []Property, untried string, blocker Property) (report SampleReport) {
	if f.sample != nil {
		report.Sample = new(f.sample.ref())
	}
	for _, property := range all {
		result, tried := f.results[property]
		switch reason, waived := f.waiver(property, f.sample); {
		case property == blocker:
		case !f.selects(f.sample, property, ""):
			continue
		case waived:
			result = Result{Property: property, Outcome: Waived, Reason: reason}
		case !tried:
			result = Result{Property: property, Outcome: NotApplicable, Reason: untried}
		}
		report.Results = append(report.Results, result)
	}
	return report
}
