//go:build bench

package bench

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/test/harness"
)

var editCount = flag.Int("edits", 5, "edits for each median")

// afterReload lets a side finish what it does after the first reconcile, so that no edit pays for the one before.
const afterReload = 3 * time.Second

// beforeFirstEdit is less than a person needs, and enough for a session to record its build.
const beforeFirstEdit = 5 * time.Second

// stripped makes go build as quick as a user can.
const stripped = "-ldflags=-s -w"

// TestEditLoop times a save until the new code's first reconcile, on the sample and one kind cluster.
// Each subtest runs alone too; the targets are checked for the sides that ran.
func TestEditLoop(t *testing.T) {
	e := newEditor(t)
	useDefaultGo(t, e.Project)
	medians := map[string]time.Duration{}
	side := func(name string, measure func(*testing.T) []time.Duration) {
		t.Run(name, func(t *testing.T) {
			times := measure(t)
			t.Logf("each edit: %v", times)
			medians[name] = median(times)
		})
	}
	side("GoBuild", func(t *testing.T) []time.Duration { return e.timeGoBuild(t, e.editBody, stripped) })
	side("Host", func(t *testing.T) []time.Duration {
		return e.timeReloads(t, e.startDev(t, "host"), e.editBody, awaitReconcile)
	})
	side("Pod", func(t *testing.T) []time.Duration {
		return e.timeReloads(t, e.startDev(t, "pod"), e.editBody, awaitReconcile)
	})
	side("FieldGoBuild", func(t *testing.T) []time.Duration { return e.timeGoBuild(t, e.addField, "-ldflags=") })
	side("FieldHost", func(t *testing.T) []time.Duration { return e.timeNewFields(t, "host") })
	side("FieldPod", func(t *testing.T) []time.Duration { return e.timeNewFields(t, "pod") })
	side("Skaffold", e.timeSkaffold)
	side("Tilt", e.timeTilt)

	for _, c := range []struct {
		side, beside string
		// known is the worst ratio that is expected where the target is missed.
		atMost, known float64
	}{
		{"Host", "GoBuild", 1, 1.35}, {"Pod", "GoBuild", 1.1, 1.35}, {"Pod", "Tilt", 1 / 1.4, 1}, {"Pod", "Skaffold", 1, 0},
		{"FieldHost", "FieldGoBuild", 2, 0}, {"FieldPod", "FieldGoBuild", 2, 0},
	} {
		compare(t, c.side, medians[c.side], c.beside, medians[c.beside], c.atMost, c.known)
	}
}

// editor edits a sample whose Reconcile prints which code it is, and when it ran. The clock is the manager's,
// so no side is charged for the way its logs travel.
type editor struct {
	*harness.Project
	// body is the mark in the function's body now.
	body string
}

// sampleEdit saves a change, and returns a word that only the new code prints.
type sampleEdit func(*testing.T) (mark string)

func newEditor(t *testing.T) *editor {
	e := &editor{Project: harness.Sample(t), body: newMark()}
	e.Edit(t, harness.SampleController, `"errors"`, `"errors"; "fmt"; "time"`)
	e.Edit(t, harness.SampleController, "log := ctrl.LoggerFrom(ctx)", "log := ctrl.LoggerFrom(ctx)\n"+
		`fmt.Printf("reconciled at %d by `+e.body+` %+v\n", time.Now().UnixNano(), viewv1.MarkdownViewSpec{})`)
	return e
}

// newMark is new to Go's build cache too.
func newMark() string { return fmt.Sprint("Edit", time.Now().UnixNano()) }

// editBody also adds a line. That moves the declarations below, so the packages that import them are compiled again.
func (e *editor) editBody(t *testing.T) string {
	const rest = ` %+v\n",`
	old := e.body
	e.body = newMark()
	e.Edit(t, harness.SampleController, old+rest, e.body+rest+"\n")
	return e.body
}

func (e *editor) addField(t *testing.T) string {
	return addList(t, e.Project, harness.SampleTypes, "type MarkdownViewSpec struct {\n")
}

// addList adds a field that changes the generated deep copy as well as the CRD, and returns its name.
func addList(t *testing.T, p *harness.Project, file, after string) string {
	name := newMark()
	p.Edit(t, file, after, fmt.Sprintf("%s\t// +optional\n\t%s []string `json:\"f%[2]s,omitempty\"`\n\n", after, name))
	return name
}

func (e *editor) timeGoBuild(t *testing.T, edit sampleEdit, ldflags string) (times []time.Duration) {
	build := func() time.Duration { return e.Exec(t, "go", "build", ldflags, "-o", "bin/manager", "./cmd").Took }
	build()
	for range *editCount {
		edit(t)
		times = append(times, build().Round(time.Millisecond))
	}
	return times
}

func (e *editor) onKind(t *testing.T) *harness.Project {
	p := e.With()
	p.Setenv("CTRLDEV_IMAGES", p.UseKind(t).MDBook)
	return p
}

func (e *editor) startDev(t *testing.T, run string) *harness.Process {
	dev := e.onKind(t).Start(t, "dev", "--run", run)
	dev.WaitFor(t, "Watching for edits")
	e.Cluster(t).AwaitAvailable(t, "sample")
	time.Sleep(beforeFirstEdit)
	return dev
}

// reconcileWait returns when the code with a mark first reconciled under a tool.
type reconcileWait func(t *testing.T, tool *harness.Process, mark string) time.Time

// timeReloads ends the tool when it has its times.
func (e *editor) timeReloads(t *testing.T, tool *harness.Process, edit sampleEdit, await reconcileWait) (times []time.Duration) {
	for range *editCount {
		time.Sleep(afterReload)
		saved := time.Now()
		times = append(times, await(t, tool, edit(t)).Sub(saved).Round(time.Millisecond))
	}
	tool.Interrupt(t)
	return times
}

func (e *editor) timeNewFields(t *testing.T, run string) (times []time.Duration) {
	dev, views := e.startDev(t, run), e.Cluster(t).Views()
	strictly := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	for range *editCount {
		time.Sleep(afterReload)
		saved := time.Now()
		name := e.addField(t)
		awaitReconcile(t, dev, name)
		harness.Eventually(t, func() error {
			_, err := views.Patch(t.Context(), "sample", types.MergePatchType, fmt.Appendf(nil, `{"spec": {"f%s": ["x"]}}`, name), strictly)
			return err
		})
		times = append(times, time.Since(saved).Round(time.Millisecond))
	}
	dev.Interrupt(t)
	return times
}

// reconcileLine, with a mark after it, matches what the edited Reconcile prints.
const reconcileLine = `reconciled at (\d+) by .*`

func awaitReconcile(t *testing.T, tool *harness.Process, mark string) time.Time {
	t.Helper()
	return reconcileTime(t, tool.WaitForMatch(t, reconcileLine+mark))
}

func reconcileTime(t *testing.T, match []string) time.Time {
	t.Helper()
	nanoseconds, err := strconv.ParseInt(match[1], 10, 64)
	harness.Must(t, err)
	return time.Unix(0, nanoseconds)
}
