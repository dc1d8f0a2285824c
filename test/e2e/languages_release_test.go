//go:build release

package e2e_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/runtimes"
)

// sdkTemplate is a template, and how to edit and to break it.
type sdkTemplate struct {
	sdk.Runtime
	// page has the page's markup. broken has intact in it, and is refused with complaint once that is replaced by damaged.
	page, broken, intact, damaged, complaint string
}

var sdkTemplates = []sdkTemplate{
	{
		Runtime: sdk.Helm, page: "helm-charts/site/templates/configmap.yaml",
		broken: "helm-charts/site/templates/deployment.yaml", intact: "image | quote", damaged: "image | qoute",
		complaint: `the chart helm-charts/site is broken: parse error at (site/templates/deployment.yaml:18): function "qoute" not defined`,
	},
	{
		Runtime: sdk.Ansible, page: "roles/site/templates/site.yaml.j2",
		broken: "roles/site/tasks/main.yml", intact: "template: site", damaged: "template: [site",
		complaint: "roles/site/tasks/main.yml: yaml: line",
	},
}

func (s sdkTemplate) project(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t)
	p.Setenv("CTRLDEV_SDK_MIRROR", "off")
	p.Run(t, "init", "--template", string(s.Runtime), "--name", "sites", "--domain", "acme.org")
	return p
}

// testSaves is for a project under dev whose page has been made.
func (s sdkTemplate) testSaves(t *testing.T, p *harness.Project, dev *harness.Process) {
	const field, text = `.data.index\.html`, "Hello from the operator."
	awaitField(t, p, "configmap/hello", field, "<h1>"+text+"</h1>")
	dev.Discard()
	p.Edit(t, s.page, "<h1>%s</h1>", "<h2>%s</h2>")
	dev.WaitFor(t, s.page+": restarted")
	awaitField(t, p, "configmap/hello", field, "<h2>"+text+"</h2>")

	// The manager that runs is kept, and still works from the files that it had.
	undo := p.Edit(t, s.broken, s.intact, s.damaged)
	dev.WaitFor(t, s.complaint)
	dev.WaitFor(t, "the old manager keeps running")
	p.Run(t, "kubectl", "patch", "site", "hello", "--type=merge", "--patch", `{"spec":{"text":"{{ 1 }} < 2"}}`)
	awaitField(t, p, "configmap/hello", field, "<h2>{{ 1 }} &lt; 2</h2>")
	undo()

	undo = p.Edit(t, "watches.yaml", "site\n", "sight\n")
	dev.WaitForMatch(t, `watches.yaml:5: the \w+ \S*sight is not among the operator's files`)
	undo()
	p.Edit(t, s.page, "<h2>%s</h2>", "<h3>%s</h3>")
	awaitField(t, p, "configmap/hello", field, "<h3>{{ 1 }} &lt; 2</h3>")
}

func TestSDKTemplates(t *testing.T) {
	harness.HostPorts.Enter(t)
	for _, s := range sdkTemplates {
		t.Run(string(s.Runtime), func(t *testing.T) {
			runtimes.Program(t, s.Runtime)
			p := s.project(t)
			p.WithoutGo(t)
			p.Setenv("CTRLDEV_CLUSTER", "local")
			if s.Runtime == sdk.Ansible {
				p.MustFail(t, 1, "doctor").Contains(t, "there is no ansible-runner on PATH", "pip install")
				p.UseAnsible(t)
				undo := p.Edit(t, "requirements.yml", "collections:\n", "collections:\n  - acme.widgets\n")
				p.MustFail(t, 1, "doctor").Contains(t, "not installed: acme.widgets\n", "ansible-galaxy collection install")
				undo()
			}
			p.Run(t, "doctor").Contains(t, s.Program()+" "+s.DefaultVersion()+" is at")
			p.MustFail(t, 2, "debug").Contains(t, "is "+s.Title())

			t.Run("comes up and follows saves", func(t *testing.T) {
				p.Run(t, "up", "--ready").Contains(t, "Site default/hello is ready\n")
				p.Run(t, "trace", "site/hello").Contains(t, "create ConfigMap default/hello", "create Deployment default/hello")
				p.Run(t, "logs").Contains(t, s.Program()+"="+s.DefaultVersion())
				dev := p.Start(t, "dev")
				dev.WaitFor(t, "Watching for edits")
				s.testSaves(t, p, dev)

				// A version that cannot be had.
				undo := p.Edit(t, "Dockerfile", s.DefaultVersion(), "v1.41.0")
				dev.WaitFor(t, s.Program()+" v1.41.0 can be neither downloaded nor built")
				dev.WaitFor(t, "the old manager keeps running")
				undo()
				dev.Interrupt(t)
				p.Run(t, "status").Contains(t, "manager   ready")
				p.Run(t, "rbac", "--check")
				p.Run(t, "down")
			})
			t.Run("passes check", func(t *testing.T) { p.Run(t, "check") })
		})
	}
}

func TestPythonOperatorPassesCheck(t *testing.T) {
	harness.Others.Enter(t)
	p := pythonProject(t)
	p.WithoutGo(t)
	p.Write(t, "ctrldev.yaml", pythonCommand)
	p.Run(t, "check").Contains(t, "repairs drift", "survives crashes")

	p.Edit(t, "main.py", `elif found[0].data != wanted["data"]`, "elif False")
	p.MustFail(t, 1, "check", "--only=level-triggered", "--patience=2s").Contains(t, "the end state is not that of the last spec")
}

// TestLanguagesInPods runs each operator in turn on one cluster.
func TestLanguagesInPods(t *testing.T) {
	harness.Kind.Enter(t)
	p := pythonProject(t)
	p.UseKind(t)
	p.Setenv("CTRLDEV_ENV", "")
	podOf := func(t *testing.T) string {
		return regexp.MustCompile(`manager +ready, pod (\S+)`).FindString(p.Run(t, "status").Contains(t, "manager   ready, pod").Stdout)
	}

	t.Run("python", func(t *testing.T) {
		runtimes.PythonImage(t)
		p.Run(t, "up", "--ready").Contains(t, "Built the image from Dockerfile", "Greeting default/world is ready")
		p.Run(t, "trace", "greeting/world").Contains(t, "create ConfigMap default/world")
		dev := p.Start(t, "dev")
		dev.WaitFor(t, "Watching for edits")
		p.Edit(t, "words.py", "Hello", "Howdy")
		dev.WaitFor(t, "words.py: redeployed")
		awaitField(t, p, "configmap/world", ".data.text", "Howdy, world")

		before := podOf(t)
		undo := p.Edit(t, "Dockerfile", "COPY *.py", "COPY absent.py")
		dev.WaitFor(t, "building the image")
		if now := podOf(t); now != before {
			t.Errorf("a failed build has replaced %s by %s", before, now)
		}
		undo()
		dev.Interrupt(t)
		p.Run(t, "reset", "--no-samples")
	})
	for _, s := range sdkTemplates {
		t.Run(string(s.Runtime), func(t *testing.T) {
			template := s.project(t)
			runtimes.UseImage(t, template, s.Runtime)
			// The server's image would have to be pulled.
			template.Edit(t, filepath.Join("config", "samples", "web_v1_site.yaml"), "replicas: 1", "replicas: 0")
			harness.Must(t, errors.Join(os.RemoveAll(p.Dir), os.CopyFS(p.Dir, os.DirFS(template.Dir))))

			dev := p.Start(t, "dev")
			dev.WaitFor(t, "Watching for edits")
			before, built := podOf(t), len(dev.Output())
			s.testSaves(t, p, dev)
			if now := podOf(t); now != before || strings.Contains(dev.Output()[built:], "the image") {
				t.Errorf("the saves have built an image, or replaced %s by %s:\n%s", before, now, dev.Output()[built:])
			}

			// What is left runs from its image, which has the last save.
			dev.Interrupt(t).Contains(t, "Leaving the newest code running")
			p.Run(t, "kubectl", "patch", "site", "hello", "--type=merge", "--patch", `{"spec":{"text":"Alone"}}`)
			awaitField(t, p, "configmap/hello", `.data.index\.html`, "<h3>Alone</h3>")
			p.Run(t, "rbac", "--check")
			p.Run(t, "reset", "--no-samples")
		})
	}
}
