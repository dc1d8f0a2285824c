package testrun

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/term"
)

// printer writes results for people.
type printer struct {
	out    io.Writer
	colour term.Palette
	// module is left off the names of its packages.
	module string
	matrix bool
}

func (p printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

func (p printer) short(importPath string) string {
	if rest, ok := strings.CutPrefix(importPath, p.module+"/"); ok {
		return "./" + rest
	}
	return importPath
}

func (p printer) name(pkg *Package) string {
	if p.matrix && pkg.Kubernetes != "" {
		return p.short(pkg.Name) + " on " + pkg.Kubernetes
	}
	return p.short(pkg.Name)
}

// pkg writes a package's line and, if it failed, why. echoed says that its output has been shown.
func (p printer) pkg(pkg *Package, echoed bool) {
	details := []string{tally(pkg.count(Passed), pkg.count(Failed), pkg.count(Skipped))}
	if pkg.Problem != "" {
		details = []string{pkg.Problem}
	}
	if pkg.Coverage != "" {
		details = append(details, pkg.Coverage+" covered")
	}
	took := seconds(pkg.Seconds)
	if pkg.Cached {
		took = "cached"
	}
	label := map[Outcome]string{
		Passed: p.colour.Paint(term.Green, "ok  "), Failed: p.colour.Paint(term.Red, "FAIL"), Skipped: p.colour.Paint(term.Yellow, "skip"),
	}[pkg.Outcome]
	p.printf("%s %s  %s %s\n", label, p.name(pkg), strings.Join(details, ", "), p.colour.Paint(term.Dim, "("+took+")"))
	if pkg.Outcome != Failed {
		return
	}

	for _, test := range pkg.Tests {
		if test.Outcome == Failed && !echoed && (!test.spec || pkg.ginkgoOutput == "") {
			p.printf("  %s %s (%s)\n", p.colour.Paint(term.Red, "--- FAIL:"), test.Name, seconds(test.Seconds))
			p.indented(test.failure())
		}
	}
	if !echoed {
		p.indented(pkg.ginkgoOutput)
	}
	if !echoed || len(pkg.Tests) == 0 {
		p.indented(pkg.briefOutside())
	}
	var shown []string
	for _, plane := range pkg.ControlPlanes {
		// envtest tries five times.
		if cause, _, _ := strings.Cut(plane.Problem, "\n"); cause != "" && !slices.Contains(shown, cause) {
			shown = append(shown, cause)
			p.printf("  %s\n", plane.Problem)
		}
	}
	for _, plane := range pkg.ControlPlanes {
		p.printf("  control plane's logs: %s\n", plane.Logs)
	}
}

func (p printer) indented(text string) {
	if strings.TrimSpace(text) != "" {
		p.printf("%s\n", proc.Indent(text))
	}
}

// summary lists what did not run and what failed, then the totals.
func (p printer) summary(report *Report) {
	var notRun, failures, versions []string
	var passed, failed, skipped int
	for _, suite := range report.LeftOut {
		notRun = append(notRun, p.short(suite.Package)+" "+suite.Reason)
	}
	for _, pkg := range report.Packages {
		passed, failed, skipped = passed+pkg.count(Passed), failed+pkg.count(Failed), skipped+pkg.count(Skipped)
		if pkg.Kubernetes != "" && !slices.Contains(versions, pkg.Kubernetes) {
			versions = append(versions, pkg.Kubernetes)
		}
		if pkg.noSpecs {
			notRun = append(notRun, p.name(pkg)+" has a Ginkgo suite with no specs")
		}
		if pkg.Problem != "" {
			failures = append(failures, p.name(pkg)+": "+pkg.Problem)
		}
		for _, test := range pkg.Tests {
			switch {
			case test.Outcome == Failed:
				failures = append(failures, p.name(pkg)+": "+test.Name)
			// A spec that a focus passed over gives no reason, and there may be hundreds.
			case test.Outcome == Skipped && (!test.spec || test.Output != ""):
				notRun = append(notRun, strings.TrimSuffix(fmt.Sprintf("%s skipped %s: %s", p.name(pkg), test.Name, strings.TrimSpace(proc.LastLines(test.Output, 1))), ": "))
			}
		}
	}
	p.list("Not run:", notRun)
	p.list("Failed:", failures)

	verdict := p.colour.Paint(term.Green, "PASS")
	if !report.Passed {
		verdict = p.colour.Paint(term.Red, "FAIL")
	}
	on := ""
	if len(versions) > 0 {
		on = " on Kubernetes " + strings.Join(versions, ", ")
	}
	p.printf("\n%s %s%s in %s\n", verdict, tally(passed, failed, skipped), on, seconds(report.Seconds))
}

func (p printer) list(title string, items []string) {
	if len(items) > 0 {
		p.printf("\n%s\n  %s\n", p.colour.Paint(term.Bold, title), strings.Join(items, "\n  "))
	}
}

func tally(passed, failed, skipped int) string {
	var parts []string
	for i, n := range []int{failed, passed, skipped} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, []string{"failed", "passed", "skipped"}[i]))
		}
	}
	if len(parts) == 0 {
		return "no tests ran"
	}
	return strings.Join(parts, ", ")
}

func seconds(s float64) string { return term.Duration(time.Duration(s * float64(time.Second))) }
