package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/test/harness"
)

// guestProject is the sample on a cluster that is its team's.
type guestProject struct {
	*harness.Project
	team *harness.Team
	// join are the flags that name the cluster.
	join []string
}

func (p *guestProject) command(words ...string) []string { return append(words, p.join...) }

// The subtests share one cluster, and each but the first leaves it with the CRD and other people's objects.
func TestExistingCluster(t *testing.T) {
	harness.Kind.Enter(t)
	p := &guestProject{Project: harness.Sample(t)}
	p.Setenv("CTRLDEV_ENV", "VIEWER_IMAGE="+harness.NeedEngine(t).MDBook)
	p.team = harness.NewTeam(t, p.Project)
	p.Setenv("DOCKER_CONFIG", p.team.DockerConfig)
	p.join = []string{"--cluster", "existing", "--context", "team", "--kubeconfig", p.team.UsersKubeconfig(t, p.Project, "", "", "")}
	t.Cleanup(func() { p.Try(t, "down", "--forget") })

	t.Run("nothing is implied", p.nothingIsImplied)
	if t.Run("taking over", p.takingOver) {
		t.Run("on the host", p.onTheHost)
		t.Run("one namespace", p.oneNamespace)
	}
}

func (p *guestProject) nothingIsImplied(t *testing.T) {
	p.MustFail(t, 2, "up", "--cluster", "existing").Contains(t, "needs --context")
	p.With("CTRLDEV_CONTEXT=decoy").MustFail(t, 2, "up", "--cluster", "existing").Contains(t, "--context decoy")
	undo := p.Edit(t, "ctrldev.yaml", "version: 1", "version: 1\ncluster: existing\ncontext: decoy")
	p.MustFail(t, 2, "up").Contains(t, "--context decoy")
	undo()
	p.MustFail(t, 2, "up", "--context", "decoy").Contains(t, "--cluster existing")
	p.MustFail(t, 2, "up", "--cluster", "existing", "--context", "typo").Contains(t, "choose from: decoy")
	p.With("DOCKER_CONFIG="+t.TempDir()).MustFail(t, 1, p.command("up", "--registry", p.team.Registry)...).Contains(t, "docker login")

	p.Run(t, p.command("up", "--dry-run")...).Contains(t, "CustomResourceDefinition markdownviews.view.example.com", "MarkdownView default/sample").Lacks(t, "take over")
	p.team.Kubectl(t, p.Project, "get", "namespace", harness.SampleNamespace).Contains(t, "not found")
	p.Run(t, "status").Contains(t, "absent")
}

const theirObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: others}}
---
{apiVersion: view.example.com/v1, kind: MarkdownView, metadata: {name: theirs, namespace: others, finalizers: [example.com/keep]},
  spec: {markdowns: {SUMMARY.md: "- [Page](page.md)", page.md: Theirs}}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: theirs, namespace: markdownview-system},
  spec: {holderIdentity: markdownview-controller-manager-x_0a1b2c3d-0000-4000-8000-000000000000, acquireTime: "2026-01-01T00:00:00.000000Z"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: theirs, namespace: others}, stringData: {key: value}}`

// theirWebhook leads to the installed copy, under a name that the project's manifests do not have.
const theirWebhook = `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: chart}, webhooks: [{
  name: chart.example.com, sideEffects: None, admissionReviewVersions: [v1],
  clientConfig: {service: {namespace: markdownview-system, name: markdownview-webhook-service}},
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [podtemplates], operations: [CREATE]}]}]}`

// contents has, by their names, all the objects that ctrldev could have harmed.
func (p *guestProject) contents(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, get := range [][]string{
		{"crds,namespaces,clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations"},
		{"markdownviews,secrets,services,configmaps,serviceaccounts,roles,rolebindings,deployments", "--all-namespaces"},
		{"leases", "--all-namespaces", "--field-selector=metadata.name=theirs"},
	} {
		var list unstructured.UnstructuredList
		harness.Must(t, list.UnmarshalJSON([]byte(p.team.Kubectl(t, p.Project, append([]string{"get", "-o=json"}, get...)...).Exited(t, 0).Stdout)))
		for _, object := range list.Items {
			text, err := guest.Content(&object).MarshalJSON()
			harness.Must(t, err)
			if !strings.HasPrefix(object.GetNamespace(), "kube-") {
				all[path.Join(object.GetKind(), object.GetNamespace(), object.GetName())] = string(text)
			}
		}
	}
	return all
}

func (p *guestProject) awaitContents(t *testing.T, want map[string]string) {
	t.Helper()
	harness.EventuallyWithin(t, 30*time.Second, func() (err error) {
		now := p.contents(t)
		for name := range sets.KeySet(want).Union(sets.KeySet(now)) {
			if now[name] != want[name] {
				err = errors.Join(err, fmt.Errorf("%s was\n%.1500s\nand is\n%.1500s", name, want[name], now[name]))
			}
		}
		return err
	})
}

// awaitWebhook waits until a write that the sample's webhook forbids is refused by it, or else passes.
func (p *guestProject) awaitWebhook(t *testing.T, answers bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		result := p.team.Kubectl(t, p.Project, "scale", "markdownview", "theirs", "-n", "others", "--replicas=1000", "--dry-run=server")
		if answers && !strings.Contains(result.Output, "must be from 1 to 5") || !answers && result.Code != 0 {
			return errors.New(result.String())
		}
		return nil
	})
}

func (p *guestProject) takingOver(t *testing.T) {
	// The installed copy is a colleague's. Its images go by kind's own means.
	home := state.HomeAt(t.TempDir())
	harness.Must(t, os.Symlink(state.HomeAt(p.Home).Cache, home.Cache))
	colleague := p.With("CTRLDEV_HOME=" + filepath.Dir(home.State))
	defer colleague.Try(t, "down", "--forget")
	colleague.Run(t, p.command("up", "--ready")...)
	colleague.Run(t, "trace", "markdownview/sample").Contains(t, "no audit log", "manager", "Deployment", "viewer-sample")
	colleague.Run(t, "rbac").Contains(t, "Nothing was refused")
	p.team.Apply(t, p.Project, theirObjects+"\n---"+theirWebhook)
	p.team.Kubectl(t, p.Project, "wait", "--for=jsonpath={.status.conditions}", "-n", "others", "markdownview/theirs", "--timeout=2m").Exited(t, 0)
	before := p.contents(t)

	p.Write(t, "config/samples/mine.yaml", "apiVersion: view.example.com/v1\nkind: MarkdownView\nmetadata: {name: mine}\nspec: {markdowns: {SUMMARY.md: '- [Page](page.md)', page.md: Mine}}\n")
	defer p.Exec(t, "rm", "config/samples/mine.yaml")
	mine := p.With("CTRLDEV_SAMPLES=config/samples/mine.yaml,config/samples/view_v1_markdownview.yaml", "CTRLDEV_REGISTRY="+p.team.Registry+"/me")
	mine.MustFail(t, 1, p.command("up")...).Contains(t, "nothing was written", "--take-over",
		"Deployment markdownview-system/markdownview-controller-manager, an installed copy", "others/theirs", "another ctrldev")
	undo := p.Edit(t, "config/crd/bases/view.example.com_markdownviews.yaml", "              markdowns:\n", "              pages:\n")
	mine.MustFail(t, 1, "up", "--take-over", "--no-generate").Contains(t, "would drop the stored field spec.markdowns", "others/theirs")
	undo()
	p.awaitContents(t, before)

	// The CRD is taken over too.
	defer p.Edit(t, harness.SampleTypes, "type MarkdownViewSpec struct {", "type MarkdownViewSpec struct {\n\t// +optional\n\tTheme string `json:\"theme,omitempty\"`\n")()
	mine.Run(t, "up", "--take-over").Contains(t, "Taking over", "view.example.com, which would change", "someone else's")
	p.awaitWebhook(t, true)
	// As `helm upgrade` would.
	p.team.Apply(t, p.Project, theirWebhook)
	dev := mine.Start(t, "dev", "-v")
	dev.WaitFor(t, "Watching for edits")
	p.team.Kubectl(t, p.Project, "get", "validatingwebhookconfiguration", "chart", "-o=yaml").Exited(t, 0).Lacks(t, "podtemplates")
	defer p.Edit(t, harness.SampleController, `"Reconciled"`, `"second version"`)()
	sizes := dev.WaitForMatch(t, `Sent (\d+) bytes for a binary of (\d+)`)
	if len(sizes[1]) > len(sizes[2])-2 {
		t.Errorf("the reload was no small delta: %s", sizes[0])
	}
	dev.WaitFor(t, "second version")
	mine.Run(t, "reset").Contains(t, "deleted 1")
	dev.Kill(t)
	mine.Run(t, "down")
	p.awaitContents(t, before)
	p.awaitWebhook(t, true)

	p.team.Kubectl(t, p.Project, "delete", "validatingwebhookconfiguration", "chart").Exited(t, 0)
	colleague.Run(t, "down").Contains(t, "Kept CustomResourceDefinition", "others/theirs", "Kept Namespace markdownview-system", "leases/theirs")
	p.team.Kubectl(t, p.Project, "get", "deployments,markdownviews,validatingwebhookconfigurations", "-A").Contains(t, "theirs").Lacks(t, "sample", "markdownview-", "ctrldev")
	p.Run(t, "down")
}

func (p *guestProject) onTheHost(t *testing.T) {
	before := p.contents(t)
	p.Run(t, p.command("up", "--run", "host", "--take-over", "--ready")...)
	defer p.Try(t, "down")
	p.awaitWebhook(t, true)
	p.Run(t, "kubectl", "patch", "markdownview", "sample", "--type=merge", "-p", `{"spec":{"markdowns":{"welcome.md":"Freshly written"}}}`)
	harness.Eventually(t, func() error {
		if trace := p.Run(t, "trace", "markdownview/sample"); !regexp.MustCompile(`kubectl-patch +update MarkdownView.*\n.*Freshly written`).MatchString(trace.Stdout) {
			return errors.New(trace.String())
		}
		return nil
	})
	p.Run(t, "metrics").Contains(t, "markdownview_")

	// A machine that falls silent blocks no write, and its tunnel comes back with it.
	supervisor, running := proc.Daemon(state.HomeAt(p.Home).Project(p.Dir).Path("host", "supervisor")).Running()
	if !running {
		t.Fatal("the manager has no supervisor")
	}
	harness.Must(t, syscall.Kill(supervisor.PID, syscall.SIGSTOP))
	resume := sync.OnceFunc(func() { harness.Must(t, syscall.Kill(supervisor.PID, syscall.SIGCONT)) })
	defer resume()
	p.awaitWebhook(t, false)
	resume()
	p.awaitWebhook(t, true)

	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"kube-system","uid":"another"}}`)
	}))
	defer elsewhere.Close()
	p.MustFail(t, 1, "up", "--kubeconfig", p.team.UsersKubeconfig(t, p.Project, elsewhere.URL, "", "")).Contains(t, "now leads to another cluster")

	const adopted = "markdownview-metrics-reader"
	p.team.Apply(t, p.Project, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "+adopted+", labels: {team: platform}}}")
	p.Run(t, "down").Contains(t, "Kept clusterroles "+adopted)
	p.team.Kubectl(t, p.Project, "delete", "clusterrole", adopted).Exited(t, 0)
	p.awaitContents(t, before)
}

func (p *guestProject) oneNamespace(t *testing.T) {
	grant := func(resources string) {
		p.team.Apply(t, p.Project, `
{apiVersion: v1, kind: Namespace, metadata: {name: mine, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: me, namespace: mine}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admin, namespace: mine},
  roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: me, namespace: mine}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: views, namespace: mine},
  rules: [{apiGroups: [view.example.com, events.k8s.io], resources: [`+resources+`], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: views, namespace: mine},
  roleRef: {kind: Role, name: views}, subjects: [{kind: ServiceAccount, name: me, namespace: mine}]}`)
	}
	grant("events")
	token := p.team.Kubectl(t, p.Project, "create", "token", "me", "-n", "mine").Exited(t, 0).Stdout
	join := func(namespace string) []string {
		return []string{"up", "--cluster", "existing", "--context", "team", "--kubeconfig", p.team.UsersKubeconfig(t, p.Project, "", namespace, strings.TrimSpace(token))}
	}
	before := p.contents(t)
	p.MustFail(t, 1, join("")...).Contains(t, "nothing was written", "in namespace default")
	p.MustFail(t, 1, join("mine")...).Contains(t, "nothing was written", "markdownviews.view.example.com in namespace mine", "markdownviews/status")
	p.awaitContents(t, before)

	grant(`"*"`)
	before = p.contents(t)
	// The image goes to the registry that the cluster advertises.
	p.Run(t, "up", "--ready").Contains(t, "in the namespace mine only")
	p.Run(t, "kubectl", "get", "pods", "-o", "jsonpath={..image}").Contains(t, "registry.team.test/ctrldev-")
	p.Run(t, "trace", "markdownview/sample").Contains(t, "viewer-sample")
	p.Run(t, "rbac").Contains(t, "Nothing was refused")
	runVariant(t, "coverage", func(t *testing.T) { coverInAPod(t, p.Project, "up") })
	runVariant(t, "on the host", func(t *testing.T) {
		p.Run(t, "up", "--run", "host")
		p.Run(t, "reset").Contains(t, "deleted 1")
		p.Run(t, "up", "--run", "host", "--ready")
	})
	p.Run(t, "down")
	p.awaitContents(t, before)
}
