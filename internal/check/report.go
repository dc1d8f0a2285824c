package check

import (
	"cmp"
	"time"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/junit"
	"github.com/ctrldev/ctrldev/internal/manifest/crd"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// Outcome is what became of a property.
type Outcome string

// The outcomes of a property.
const (
	Passed        Outcome = "passed"
	Failed        Outcome = "failed"
	NotApplicable Outcome = "not applicable"
	Waived        Outcome = "waived"
)

// Report is the result of `ctrldev check`.
type Report struct {
	Passed bool `json:"passed"`
	// Scope says what the verdict rests on.
	Scope   string         `json:"scope"`
	Seconds float64        `json:"seconds"`
	Samples []SampleReport `json:"samples"`
}

// SampleReport holds the results of one sample.
type SampleReport struct {
	// Sample is nil in a project without any, whose manager is checked alone.
	Sample *trace.Ref `json:"sample,omitempty"`
	// Title stands in for Sample in the results that are about an upgrade as a whole.
	Title   string   `json:"title,omitempty"`
	Results []Result `json:"results"`
	// EndState is nil if there is no sample, or it does not settle.
	EndState *EndState `json:"endState,omitempty"`
	// Scale has the measurements of --scale, the smaller first.
	Scale []Measurement `json:"scale,omitempty"`
}

// Result is the outcome of one property.
type Result struct {
	Property Property `json:"property"`
	Outcome  Outcome  `json:"outcome"`
	// Reason explains any outcome but Passed.
	Reason string `json:"reason,omitempty"`
	// Cases counts those that ran to a result.
	Cases   int      `json:"cases"`
	Seconds float64  `json:"seconds"`
	Failure *Failure `json:"failure,omitempty"`
	// Warnings tell of what may be meant, and so fails nothing.
	Warnings []string `json:"warnings,omitempty"`
}

// Failure explains the first case of a property that failed.
type Failure struct {
	// Case is a value for --only, and Repeat the whole command.
	Case   string `json:"case"`
	Repeat string `json:"repeat"`

	Trace       []trace.Entry         `json:"trace,omitempty"`
	Differences []endstate.Difference `json:"differences,omitempty"`
	CRDChanges  []crd.Change          `json:"crdChanges,omitempty"`
	// Output is that of the manager, or of a command of check.assert.
	Output string `json:"output,omitempty"`
	// Markers grant what was refused.
	Markers []string `json:"markers,omitempty"`
	Next    []string `json:"next,omitempty"`
}

func failureOf(v *violation, chosen selector) *Failure {
	return &Failure{Case: chosen.String(), Trace: v.trace, Differences: v.differences, CRDChanges: v.crdChanges, Output: v.output}
}

// scope says what a verdict rests on.
func (s *settings) scope() string {
	switch {
	case s.scale > 0:
		return "The pods were simulated, and the times are those of a control plane that shares this machine with the manager."
	case s.upgradeFrom != "":
		return "This check saw only the samples of " + s.upgradeFrom + " and their Kubernetes objects, and its pods were simulated."
	case len(s.assert) > 0:
		return "This check saw only Kubernetes objects and what the commands of check.assert report, and its pods were simulated."
	default:
		return "This check saw only Kubernetes objects, and its pods were simulated. To cover external state, add a command under check.assert in ctrldev.yaml."
	}
}

func newReport(samples []SampleReport, scope string, took time.Duration, repeat func(only string) string) *Report {
	report := &Report{Passed: true, Scope: scope, Seconds: seconds(took), Samples: samples}
	for _, sample := range samples {
		for _, result := range sample.Results {
			if result.Failure != nil {
				report.Passed, result.Failure.Repeat = false, repeat(result.Failure.Case)
			}
		}
	}
	return report
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

func (s SampleReport) title() string {
	if s.Sample == nil {
		return cmp.Or(s.Title, "the manager")
	}
	return term.Shorten(s.Sample.String(), lineLimit)
}

// JUnit returns a suite for each sample, with a case for each property.
func (r *Report) JUnit() ([]byte, error) {
	var suites []junit.Suite
	for _, sample := range r.Samples {
		suite := junit.Suite{Name: sample.title(), Output: sample.EndState.text() + scaleText(sample.Scale)}
		for _, result := range sample.Results {
			c := junit.Case{Name: string(result.Property), Time: junit.Seconds(result.Seconds), Output: result.warningLines(false, "", len(result.Warnings))}
			if result.Outcome == Failed {
				c.Failure = &junit.Message{Message: result.Reason, Text: result.Failure.text(false)}
			} else if result.Outcome != Passed {
				c.Skipped = &junit.Message{Message: string(result.Outcome) + ": " + result.Reason}
			}
			suite.Add(c)
			suite.Time += c.Time
		}
		suites = append(suites, suite)
	}
	return junit.Marshal(suites, junit.Seconds(r.Seconds))
}
