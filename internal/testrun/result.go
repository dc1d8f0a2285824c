package testrun

import (
	"slices"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
)

// Outcome is the verdict on a test or a package.
type Outcome string

// The outcomes. A package is Skipped if it has no test files, or all of its tests were skipped.
const (
	Passed  Outcome = "pass"
	Failed  Outcome = "fail"
	Skipped Outcome = "skip"
)

// Report is the result of a run.
type Report struct {
	Passed   bool       `json:"passed"`
	Seconds  float64    `json:"seconds"`
	Packages []*Package `json:"packages"`
	LeftOut  []LeftOut  `json:"leftOut"`
}

// LeftOut is a suite that was not run.
type LeftOut struct {
	Package string `json:"package"`
	Reason  string `json:"reason"`
}

// Package is the result of one package on one Kubernetes version.
type Package struct {
	Name string `json:"name"`
	// Kubernetes is set for a package that uses envtest.
	Kubernetes string  `json:"kubernetes,omitempty"`
	Outcome    Outcome `json:"outcome"`
	// Problem says why it failed, if no test did.
	Problem string `json:"problem,omitempty"`
	Cached  bool   `json:"cached"`
	// Seconds is the run time of the test binary.
	Seconds  float64 `json:"seconds"`
	Coverage string  `json:"coverage,omitempty"`
	Tests    []*Test `json:"tests"`
	// Output is what a failed package wrote outside its tests, or what the compiler said.
	Output        string       `json:"output,omitempty"`
	ControlPlanes []pool.Start `json:"controlPlanes,omitempty"`

	dir string
	// ginkgoOutput is what a failed Ginkgo suite printed, whose specs have taken its test's place.
	ginkgoOutput string
	// noSpecs marks an envtest package whose Ginkgo suite ran and is empty.
	noSpecs bool
}

// Test is the result of a test, a subtest or a Ginkgo spec.
type Test struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Seconds float64 `json:"seconds"`
	// Output is kept unless it passed.
	Output string `json:"output,omitempty"`
	// File, which is absolute, and Line say where it failed, if that is known.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`

	spec bool
	// began and ended count the lines that its package had written by then.
	began, ended int
	brief        string
}

// failure is what people are shown of a test that has failed.
func (t *Test) failure() string {
	if t.spec {
		return t.Output
	}
	return t.brief
}

func (p *Package) count(outcome Outcome) (n int) {
	for _, test := range p.Tests {
		if test.Outcome == outcome {
			n++
		}
	}
	return n
}

// onlyEmptySuites reports whether there is a suite with no specs, and no test passed beside it.
func (r *Report) onlyEmptySuites() bool {
	return slices.ContainsFunc(r.Packages, func(p *Package) bool { return p.noSpecs }) &&
		!slices.ContainsFunc(r.Packages, func(p *Package) bool { return p.Outcome == Passed })
}

func (r *Report) anyFailed() bool {
	return slices.ContainsFunc(r.Packages, func(p *Package) bool { return p.Outcome == Failed })
}
