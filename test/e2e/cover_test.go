package e2e_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	xcover "golang.org/x/tools/cover"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// ran reports whether a profile has the statement on the first line of a file that holds text.
func ran(t *testing.T, p *harness.Project, profile, file, text string) bool {
	t.Helper()
	line := p.Line(t, file, text)
	sources, _ := xcover.ParseProfiles(p.Path(profile))
	for _, source := range sources {
		for _, block := range source.Blocks {
			if strings.HasSuffix(source.FileName, "/"+file) && block.StartLine <= line && line <= block.EndLine && block.Count > 0 {
				return true
			}
		}
	}
	return false
}

const (
	sampleWebhook = "internal/webhook/v1/validation.go"
	// refusal is in a statement of it that only an invalid MarkdownView reaches.
	refusal = "must be from"
)

func TestRunAndCover(t *testing.T) {
	harness.HostPorts.Enter(t)
	p := harness.Sample(t)
	p.Setenv("CTRLDEV_CLUSTER", "local")
	p.MustFail(t, 2, "run").Contains(t, "needs a command")
	p.MustFail(t, 2, "run", "--", "no-such-program").Contains(t, "no-such-program")
	p.MustFail(t, 2, "up", "--cover-with", "unit.out").Contains(t, "needs --cover")
	p.MustFail(t, 2, "up", "--cover", "all.out", "--cover-with", "unit.out").Contains(t, "unit.out", "no such file")

	p.Write(t, "unit.out", "mode: set\nexample.com/other/only.go:1.1,2.1 1 1\n")
	covered := p.With("CTRLDEV_COVER=all.out", "CTRLDEV_COVER_WITH=unit.out")
	covered.Run(t, "run", "--", "sh", "-c", `kubectl wait --for=condition=Available --timeout=0 markdownview/sample && echo "$0"`, "a $b").Contains(t, "a $b", "% of statements")
	if !ran(t, p, "all.out", harness.SampleController, `"Reconciled"`) || ran(t, p, "all.out", sampleWebhook, refusal) {
		t.Errorf("after a reconcile:\n%s", p.Read(t, "all.out"))
	}

	covered.MustFail(t, 7, "run", "--export", "logs", "--", "sh", "-c", "kubectl scale markdownview sample --replicas=1000 || exit 7").Contains(t, "must be from 1 to 5")
	if !strings.Contains(p.Read(t, "logs/manager.log"), "Reconciled") {
		t.Error("the manager's log was not exported")
	}
	killed, _ := proc.Daemon(state.HomeAt(p.Home).Project(p.Dir).Path("host", "child")).Running()
	harness.Must(t, syscall.Kill(killed.PID, syscall.SIGKILL))
	covered.Run(t, "up")
	p.Exec(t, "rm", "all.out")
	p.Run(t, "down").Contains(t, "% of statements")
	if profile := p.Read(t, "all.out"); !ran(t, p, "all.out", sampleWebhook, refusal) || !strings.Contains(profile, "only.go") || strings.Contains(profile, "zz_ctrldev") {
		t.Errorf("after a kill:\n%s", profile)
	}

	runVariant(t, "check", func(t *testing.T) {
		p.Run(t, "check", "--only", "settles", "--cover", "check.out")
		if !ran(t, p, "check.out", harness.SampleController, `"Reconciled"`) {
			t.Errorf("after check:\n%s", p.Read(t, "check.out"))
		}
		p.Exec(t, "go", "tool", "cover", "-func=check.out").Contains(t, "Reconcile")
	})
}

// coverInAPod is for a project with the sample, whose manager runs in a pod after up with these arguments.
func coverInAPod(t *testing.T, p *harness.Project, up ...string) {
	p.Run(t, append(up, "--cover", "pod.out")...)
	defer p.Exec(t, "rm", "pod.out")
	p.Run(t, "kubectl", "delete", "markdownview", "sample")
	p.Run(t, append(up, "--cover", "pod.out", "--ready")...)
	harness.Eventually(t, func() error {
		if !ran(t, p, "pod.out", harness.SampleController, `"Reconciled"`) {
			return errors.New("the reconcile is not in the profile")
		}
		return nil
	})
	// Another pod takes its place.
	p.Run(t, up...).Contains(t, "% of statements")
}
