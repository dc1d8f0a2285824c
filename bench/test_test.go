//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/testrun"
	"github.com/ctrldev/ctrldev/test/harness"
)

// The two envtest packages that both the sample and a kubebuilder project have.
const (
	controllerSuite = "internal/controller"
	webhookSuite    = "internal/webhook/v1"
)

// TestSuites times `ctrldev test` beside the go command, on the same programs. Each side runs after an edit of its own.
func TestSuites(t *testing.T) {
	for _, project := range []struct {
		name string
		make func(*testing.T) *harness.Project
		// smallControllerSuite is false if that suite's own tests take longer than the target leaves for all of it.
		smallControllerSuite bool
	}{
		{"sample", func(t *testing.T) *harness.Project { return harness.Sample(t) }, false},
		{"kubebuilder", kubebuilderProject, true},
	} {
		t.Run(project.name, func(t *testing.T) {
			p := project.make(t).With("CI=", "GITHUB_ACTIONS=")
			t.Run("warm", func(t *testing.T) {
				// The watcher must not see the other side's edits.
				plain := harness.New(t)
				harness.Must(t, os.CopyFS(plain.Dir, os.DirFS(p.Dir)))
				watch := p.Start(t, "test", "--watch", "-o", "json")
				watch.WaitFor(t, "Watching for changes")
				t.Run("controller", func(t *testing.T) { timeWarmSuite(t, p, plain, watch, controllerSuite, project.smallControllerSuite) })
				t.Run("webhook", func(t *testing.T) { timeWarmSuite(t, p, plain, watch, webhookSuite, true) })
				watch.Interrupt(t)
			})
			p.Run(t, "down")
			t.Run("eight", func(t *testing.T) { timeEightSuites(t, p) })
			if project.name == "kubebuilder" {
				t.Run("forty", func(t *testing.T) { timeFortySuites(t, p) })
			}
		})
	}
}

// timeWarmSuite gives two figures: the time from an edit to the verdict of watch, which runs in p, and the test binary's run time.
func timeWarmSuite(t *testing.T, p, plain *harness.Project, watch *harness.Process, dir string, small bool) {
	const rounds, coldRounds, verdictTarget = 5, 3, 1.05
	binary := plain.Path("suite.test")
	var floors, verdicts, warmRuns, coldRuns []time.Duration
	for range rounds {
		awaitIdlePool(t, p)
		editSuite(t, plain, dir)
		// go test leaves out the same of a binary that it only runs.
		compiled := plain.Exec(t, "go", "test", "-c", "-ldflags=-s -w", "-o", binary, "./"+dir)

		var text string
		verdicts = append(verdicts, timed(func() {
			editSuite(t, p, dir)
			text = watch.WaitForMatch(t, `(?ms)^\{$.*?^\}$`)[0]
		}))
		var report testrun.Report
		harness.Must(t, json.Unmarshal([]byte(text), &report))
		if !report.Passed || len(report.Packages) != 1 {
			t.Fatalf("want one package that passes, got %s", text)
		}
		pkg := report.Packages[0]
		if len(pkg.ControlPlanes) != 1 || !pkg.ControlPlanes[0].Warm || pkg.ControlPlanes[0].Waited {
			t.Fatalf("the suite did not get a plane that was ready: %s", text)
		}
		ran := time.Duration(pkg.Seconds * float64(time.Second))
		warmRuns, floors = append(warmRuns, ran), append(floors, compiled.Took+ran)
	}
	ratio := median(verdicts).Seconds() / median(floors).Seconds()
	t.Logf("edit to verdict: %s, beside %s for go test -c and the suite's run, %.2fx; all rounds: %s beside %s", median(verdicts), median(floors), ratio, verdicts, floors)
	if ratio > verdictTarget {
		t.Errorf("edit to verdict: the target is %.2fx", verdictTarget)
	}

	awaitIdlePool(t, p)
	for range coldRounds {
		coldRuns = append(coldRuns, plain.ForPlainEnvtest(t).In(dir).Exec(t, binary).Took)
	}
	target, known := 1.0, 1.0
	if small {
		target, known = 10, 7
	}
	wantSpeedup(t, "test binary", median(coldRuns), median(warmRuns), target, known)
}

func timeEightSuites(t *testing.T, p *harness.Project) {
	const target = 1.2
	// This fills Go's caches and builds the shims.
	p.With("CI=true").Run(t, "test", "./internal/...", "--", "-run", "^$")
	plain := p.ForPlainEnvtest(t).Exec(t, "go", append([]string{"test"}, copySuites(t, p, 8)...)...)
	ours := p.With("CI=true").Run(t, append([]string{"test"}, copySuites(t, p, 8)...)...)
	wantSpeedup(t, "eight packages with no pool", plain.Took, ours.Took, target, target)
}

func timeFortySuites(t *testing.T, p *harness.Project) {
	// Linear growth costs the same for each package, and bounded memory the same in all; the rest allows for noise.
	const few, many, timeTarget, memoryTarget = 8, 40, 1.2, 1.3
	perPackage, peak := map[int]float64{}, map[int]float64{}
	for _, count := range []int{few, many} {
		run := p.With("CI=true").Start(t, append([]string{"test"}, copySuites(t, p, count)...)...)
		for ; run.Running(); time.Sleep(250 * time.Millisecond) {
			peak[count] = max(peak[count], residentMegabytes(t, run.PID()))
		}
		took := run.Wait(t).Exited(t, 0).Took.Seconds()
		perPackage[count] = took / float64(count)
		t.Logf("%d packages with no pool: %.1f s, %.2f s for each; peak memory %.0f MB", count, took, perPackage[count], peak[count])
	}
	if ratio := perPackage[many] / perPackage[few]; ratio > timeTarget {
		t.Errorf("each of %d packages takes %.2fx as long as each of %d; the target is %.1fx", many, ratio, few, timeTarget)
	}
	if ratio := peak[many] / peak[few]; ratio > memoryTarget {
		t.Errorf("%d packages take %.2fx the memory of %d; the target is %.1fx", many, ratio, few, memoryTarget)
	}
}

func wantSpeedup(t *testing.T, what string, plain, ours time.Duration, target, known float64) {
	t.Helper()
	ratio := plain.Seconds() / ours.Seconds()
	t.Logf("%s: go test %.2f s, ctrldev test %.2f s, %.1fx faster", what, plain.Seconds(), ours.Seconds(), ratio)
	if ratio < target {
		missed(t, ratio >= known, "%s: the target is %.1fx", what, target)
	}
}

// awaitIdlePool keeps the pool's refill out of both sides' times.
func awaitIdlePool(t *testing.T, p *harness.Project) {
	harness.Eventually(t, func() error {
		var status struct{ TestPool pool.Status }
		if p.JSON(t, &status, "status"); status.TestPool.Ready == 0 || status.TestPool.Booting > 0 {
			return fmt.Errorf("the pool has %+v", status.TestPool)
		}
		return nil
	})
}

// editSuite changes a function of the package, so that it is compiled, vetted, linked and run again.
func editSuite(t *testing.T, p *harness.Project, dir string) {
	name, _, _ := strings.Cut(filepath.Base(dir), "_")
	p.Write(t, dir+"/edited.go", fmt.Sprintf("package %s\n\nvar edited int\n\nfunc init() { edited += %d }\n", name, time.Now().UnixNano()))
}

// copySuites returns the patterns of count edited copies of the two suites. Each is as deep as its original, for its relative paths.
func copySuites(t *testing.T, p *harness.Project, count int) (patterns []string) {
	for i := range count {
		original := []string{controllerSuite, webhookSuite}[i%2]
		dir := fmt.Sprintf("%s_%02d", original, i)
		if !p.Exists(dir) {
			harness.Must(t, os.CopyFS(p.Path(dir), os.DirFS(p.Path(original))))
			// External tests must import the copy, or both it and the original would register their metrics.
			files, err := filepath.Glob(p.Path(dir + "/*_test.go"))
			harness.Must(t, err)
			for _, file := range files {
				p.Write(t, file, strings.ReplaceAll(p.Read(t, file), "/"+original+`"`, "/"+dir+`"`))
			}
		}
		editSuite(t, p, dir)
		patterns = append(patterns, "./"+dir)
	}
	return patterns
}

// residentMegabytes adds up a process and all that descend from it.
func residentMegabytes(t *testing.T, root int) float64 {
	table, err := proc.Output(proc.Command(t.Context(), "ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="))
	harness.Must(t, err)
	children, kilobytes := map[string][]string{}, map[string]float64{}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		children[fields[1]] = append(children[fields[1]], fields[0])
		kilobytes[fields[0]], _ = strconv.ParseFloat(fields[2], 64)
	}
	total := 0.0
	for family := []string{strconv.Itoa(root)}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		total += kilobytes[family[0]]
	}
	return total / 1024
}

// kubebuilderProject generates an operator with an API and a webhook. It takes the sample's versions of
// the libraries and of controller-gen, which are a little newer than kubebuilder's, to share their build cache.
func kubebuilderProject(t *testing.T) *harness.Project {
	p := harness.New(t)
	kubebuilder, err := build.Tool(t.Context(), state.HomeAt(p.Home), "sigs.k8s.io/kubebuilder/v4", "v4.16.0", build.Host())
	harness.Must(t, err)
	const module = "example.com/guestbook"
	p.Exec(t, kubebuilder, "init", "--domain", "example.com", "--repo", module, "--fetch-deps=false", "--skip-go-version-check")
	p.WriteGoMod(t, module)
	kind := []string{"--group", "webapp", "--version", "v1", "--kind", "Guestbook", "--make=false"}
	p.Exec(t, kubebuilder, append([]string{"create", "api", "--resource", "--controller"}, kind...)...)
	p.Exec(t, kubebuilder, append([]string{"create", "webhook", "--defaulting", "--programmatic-validation"}, kind...)...)
	p.Write(t, webhookSuite+"/admission_test.go", admissionSpec)
	p.Run(t, "generate", "--controller-gen", "v0.23.0")
	return p
}

// admissionSpec is added because kubebuilder's webhook suite has no specs, and without one starts no control plane.
const admissionSpec = `package v1

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	webappv1 "example.com/guestbook/api/v1"
)

var _ = It("admits a Guestbook", func() {
	book := &webappv1.Guestbook{}
	book.Namespace, book.Name = "default", "visitors"
	Expect(k8sClient.Create(ctx, book)).To(Succeed())
})
`
