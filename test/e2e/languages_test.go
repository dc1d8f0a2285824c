package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

// pythonProject has only a Dockerfile, manifests and code.
func pythonProject(t *testing.T, label ...string) *harness.Project {
	t.Helper()
	p := harness.New(t, label...)
	harness.Must(t, os.CopyFS(p.Dir, os.DirFS("testdata/python")))
	p.UsePython(t)
	return p
}

const pythonCommand = "managers:\n  - command: python3 main.py\n"

func TestPythonOperator(t *testing.T) {
	harness.Others.Enter(t)
	p := pythonProject(t)
	p.WithoutGo(t)
	p.Setenv("CTRLDEV_CLUSTER", "local")

	t.Run("says what it lacks for the host", func(t *testing.T) {
		p.MustFail(t, 2, "up").Contains(t, "has only an image", "command: python3 main.py")
		p.Write(t, "ctrldev.yaml", "managers:\n  - command: python4 main.py\n")
		p.MustFail(t, 1, "doctor").Contains(t, `"python4": executable file not found`).Lacks(t, "install Go")
	})
	p.Write(t, "ctrldev.yaml", pythonCommand)
	t.Run("debug and test say what they cover", func(t *testing.T) {
		p.MustFail(t, 2, "debug").Contains(t, "runs Go programs under Delve", "your language's debugger")
		p.MustFail(t, 2, "test").Contains(t, "runs Go tests", "ctrldev check")
	})

	dev := p.Start(t, "dev")
	page := dev.WaitForMatch(t, `The page is at (\S+)`)[1]
	dev.WaitFor(t, "Greeting default/world is ready")
	awaitField(t, p, "configmap/world", ".data.text", "Hello, world")

	t.Run("is observed like any manager", func(t *testing.T) {
		p.Run(t, "status").Contains(t, "manager   ready, host process", "Greeting default/world is ready")
		p.Run(t, "logs").Contains(t, "reconciled default/world")
		p.Run(t, "trace", "greeting/world").Contains(t, "create ConfigMap default/world")
		awaitPage(t, page, "api/resources", `"world"`)
	})
	t.Run("restarts on a save of its code, and not of a sample", func(t *testing.T) {
		p.Edit(t, "words.py", "Hello", "Howdy")
		dev.WaitFor(t, "words.py: restarted")
		awaitField(t, p, "configmap/world", ".data.text", "Howdy, world")
		p.Edit(t, "examples/world.yaml", "who: world", "who: moon")
		if did := dev.WaitForMatch(t, `world.yaml: (.*)`)[1]; strings.Contains(did, "restarted") {
			t.Errorf("a sample's save has %s", did)
		}
		awaitField(t, p, "configmap/world", ".data.text", "Howdy, moon")
	})
	t.Run("waits for a fix after a crash", func(t *testing.T) {
		undo := p.Edit(t, "words.py", "def greet", "def def greet")
		dev.WaitForBoth(t, "SyntaxError", "save a fix")
		undo()
		dev.WaitFor(t, "words.py: restarted")
	})
	t.Run("is offered the rule that it lacks", func(t *testing.T) {
		const rule = `- {apiGroups: [""], resources: ["configmaps"], verbs: [update]}`
		p.Edit(t, "deploy/rbac.yaml", "create, update]}", "create]}")
		dev.WaitFor(t, "rbac.yaml: ")
		p.Edit(t, "words.py", "Howdy", "Hi")
		dev.WaitFor(t, rule)
		p.Run(t, "rbac").Contains(t, "among the rules of the manager's role", rule).Lacks(t, "kubebuilder")
		p.Edit(t, "deploy/rbac.yaml", "create]}", "create]}\n  "+rule)
		awaitField(t, p, "configmap/world", ".data.text", "Hi, moon")
	})
	dev.Interrupt(t).Lacks(t, "Compil")
	p.Run(t, "status").Contains(t, "manager   ready")
}

// awaitPage waits until one of the page's own requests is answered with a text.
func awaitPage(t *testing.T, page, path, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, page+path, nil)
		harness.Must(t, err)
		response, err := http.DefaultClient.Do(request)
		harness.Must(t, err)
		defer func() { _ = response.Body.Close() }()
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), text) {
			return fmt.Errorf("%s has no %s: %s", path, text, body)
		}
		return nil
	})
}
