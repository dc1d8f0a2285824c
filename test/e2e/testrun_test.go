package e2e_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/testrun"
	"github.com/ctrldev/ctrldev/test/harness"
	"github.com/ctrldev/ctrldev/test/harness/debugclient"
)

// suitesProject returns the envtest fixture. Its programs are links of its own, by which its processes can be told.
func suitesProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Fixture(t, "testdata/suites")
	linkPrograms(t, suitesAssets(p))
	// go vet would first analyse all of Kubernetes' libraries.
	return p.With("CI=", "GITHUB_ACTIONS=", "GOFLAGS=-vet=off", "KUBEBUILDER_ASSETS="+suitesAssets(p))
}

func suitesAssets(p *harness.Project) string { return filepath.Join(p.UserHome, "assets") }

func linkPrograms(t *testing.T, dir string) {
	t.Helper()
	harness.Must(t, os.MkdirAll(dir, 0o755))
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "kube-controller-manager", "kube-scheduler"} {
		harness.Must(t, os.Symlink(filepath.Join(harness.Assets(t), name), filepath.Join(dir, name)))
	}
}

// runTests runs `ctrldev test`, which must exit with code, and returns its report by the packages' last names.
func runTests(t *testing.T, p *harness.Project, code int, args ...string) (map[string]*testrun.Package, harness.Result) {
	t.Helper()
	result := p.Try(t, append([]string{"test", "-o", "json"}, args...)...).Exited(t, code)
	var report testrun.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v in %s", err, result)
	}
	packages := map[string]*testrun.Package{}
	for _, pkg := range report.Packages {
		packages[filepath.Base(pkg.Name)] = pkg
	}
	return packages, result
}

// wantStarts checks how a package's control planes were started: "warm", or part of the reason for a cold start.
func wantStarts(t *testing.T, pkg *testrun.Package, want ...string) {
	t.Helper()
	if !slices.EqualFunc(pkg.ControlPlanes, want, func(start pool.Start, want string) bool {
		return start.Warm == (want == "warm") && (start.Warm || strings.Contains(start.Reason, want))
	}) {
		t.Errorf("%s: want control planes %q, got %+v", pkg.Name, want, pkg.ControlPlanes)
	}
}

func poolStatus(t *testing.T, p *harness.Project) pool.Status {
	t.Helper()
	var status struct{ TestPool pool.Status }
	p.JSON(t, &status, "status")
	return status.TestPool
}

func awaitWarmPlane(t *testing.T, p *harness.Project) {
	t.Helper()
	// A spare plane boots at low priority, and so behind the other tests.
	harness.EventuallyWithin(t, 10*time.Minute, func() error {
		if status := poolStatus(t, p); status.Ready == 0 || status.Booting > 0 {
			return fmt.Errorf("the pool has %+v", status)
		}
		return nil
	})
}

// verdicts are those of plain `go test` on testdata/suites, by package and test, with each of Ginkgo's specs as a test.
var verdicts = map[string]string{
	"cases ":                                       "fail",
	"cases TestUsual":                              "pass",
	"cases TestUsual/AddUser_and_RBAC":             "pass",
	"cases TestUsual/token":                        "pass",
	"cases TestUsual/kubectl":                      "pass",
	"cases TestUsual/etcd":                         "pass",
	"cases TestUsual/admission":                    "pass",
	"cases TestUsual/conversion":                   "pass",
	"cases TestUsual/own_CRD_updated_at_once":      "pass",
	"cases TestUsual/no_built-in_controllers":      "pass",
	"cases TestRestart":                            "pass",
	"cases TestRestart/CRD_absent":                 "pass",
	"cases TestRestart/API_server_alone":           "pass",
	"cases TestFlagThatNamesAFile":                 "pass",
	"cases TestCustomFlag":                         "fail",
	"cases TestCustomFlag/applies":                 "pass",
	"cases TestCustomFlag/Stop_with_an_open_watch": "fail",
	"issuer ":                       "pass",
	"issuer TestIssuerIsTheServer":  "pass",
	"specs ":                        "fail",
	"specs A Widget can be created": "pass",
	"specs A Widget is round":       "fail",
	"specs A Widget can fly":        "skip",
}

func TestVerdictsMatchGoTest(t *testing.T) {
	harness.Others.Enter(t)
	p := suitesProject(t)
	packages := []string{"./cases", "./issuer", "./specs"}

	ran, result := runTests(t, p.With("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+p.Dir), 1, append(packages, "-v", "--junit", "out/junit.xml", "--", "-count=1")...)
	got := map[string]string{}
	for name, pkg := range ran {
		got[name+" "] = string(pkg.Outcome)
		for _, test := range pkg.Tests {
			got[name+" "+test.Name] = string(test.Outcome)
		}
	}
	if !maps.Equal(got, verdicts) {
		t.Errorf("got  %v\nwant %v\n%s", got, verdicts, result.Stderr)
	}
	wantStarts(t, ran["cases"], "warm", "warm", "warm", "already been used", "--token-auth-file", "warm")
	wantStarts(t, ran["issuer"], "issuer")
	wantStarts(t, ran["specs"], "warm")

	result.Contains(t, "./cases: cold control plane: the suite passes --token-auth-file", "left watches open (1)",
		"./specs skipped A Widget can fly: no wings",
		fmt.Sprintf("::error file=specs/specs_test.go,line=%d,title=A Widget is round::", p.Line(t, "specs/specs_test.go", "it has corners")),
	).Lacks(t, "ctrldev-ginkgo-spec")
	if log := p.Read(t, filepath.Join(ran["specs"].ControlPlanes[0].Logs, "kube-apiserver.log")); !strings.Contains(log, "Serving securely") {
		t.Errorf("the API server's log is %q", log)
	}
	if cases := junitCases(t, p.Read(t, "out/junit.xml"))["example.com/suites/specs"]; !slices.Equal(cases, []string{"A Widget can be created", "A Widget is round", "A Widget can fly"}) {
		t.Errorf("JUnit has the specs %q", cases)
	}

	runVariant(t, "plain go test", func(t *testing.T) {
		got := map[string]string{}
		plain := p.ForPlainEnvtest(t).StartProgram(t, "go", append([]string{"test", "-json", "-count=1"}, packages...)...).Wait(t)
		for line := range strings.Lines(plain.Stdout) {
			var event struct{ Action, Package, Test string }
			harness.Must(t, json.Unmarshal([]byte(line), &event))
			if slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
				got[filepath.Base(event.Package)+" "+event.Test] = event.Action
			}
		}
		want := maps.Clone(verdicts)
		maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasPrefix(name, "specs A Widget") })
		want["specs TestSpecs"] = "fail"
		if !maps.Equal(got, want) {
			t.Errorf("got  %v\nwant %v\n%s", got, want, plain)
		}
	})
}

// junitCases returns the names of each suite's cases.
func junitCases(t *testing.T, text string) map[string][]string {
	t.Helper()
	var report struct {
		Cases []struct {
			Suite string `xml:"classname,attr"`
			Name  string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	harness.Must(t, xml.Unmarshal([]byte(text), &report))
	cases := map[string][]string{}
	for _, c := range report.Cases {
		cases[c.Suite] = append(cases[c.Suite], c.Name)
	}
	return cases
}

func TestWarmPool(t *testing.T) {
	harness.Others.Enter(t)
	p := suitesProject(t)
	p.Write(t, "ctrldev.yaml", "test:\n  suites:\n  - packages: ./specs\n    env: [SHAPE=round]\n")
	// Go's test cache outlives this test, and must not hold this content.
	p.Edit(t, "crds/widgets.yaml", "metadata:", "# "+t.TempDir()+"\nmetadata:")
	cached := func(t *testing.T, want bool, args ...string) *testrun.Package {
		t.Helper()
		ran, result := runTests(t, p, 0, append(args, "./specs")...)
		if pkg := ran["specs"]; pkg.Cached != want || len(pkg.Tests) != 3 {
			t.Fatalf("want three specs, and cached to be %v, but %s", want, result)
		}
		return ran["specs"]
	}

	t.Run("a pass is cached until a manifest changes", func(t *testing.T) {
		cached(t, false)
		cached(t, true)
		awaitWarmPlane(t, p)
		p.Edit(t, "crds/widgets.yaml", "plural: widgets", "plural: widgets, shortNames: [w]")
		if start := cached(t, false).ControlPlanes[0]; !start.Warm || start.Waited {
			t.Errorf("want a plane that was ready, got %+v", start)
		}
	})
	runVariant(t, "a suite that downloads its programs, with the Makefile's variables", func(t *testing.T) {
		p.Write(t, "Makefile", `K8S = 1.35.4
export ENVTEST_VERSION=$(shell echo $(K8S))-x
export USE_EXISTING_CLUSTER = true
test: export FLAVOUR := mint
test: tools
	KUBEBUILDER_ASSETS="$(shell false -p path)" PLACE=$(CURDIR)/bin go test ./...
`)
		p.Write(t, "download/download_test.go", `package download

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestDownload(t *testing.T) {
	if os.Getenv("ENVTEST_VERSION") != "1.35.4-x" || os.Getenv("FLAVOUR") != "mint" || !filepath.IsAbs(os.Getenv("PLACE")) || os.Getenv("USE_EXISTING_CLUSTER") != "" {
		t.Fatal(os.Environ())
	}
	env := &envtest.Environment{DownloadBinaryAssets: os.Getenv("OFFLINE") == "", DownloadBinaryAssetsIndexURL: "file:///none", BinaryAssetsDirectory: os.Getenv("PLACE")}
	if _, err := env.Start(); err != nil {
		t.Fatal(err)
	}
	env.Stop()
}
`)
		ran, _ := runTests(t, p, 0, "./download", "--", "-count=1")
		wantStarts(t, ran["download"], "warm")
		harness.Must(t, os.RemoveAll(p.Path("download")))
		harness.Must(t, os.Remove(p.Path("Makefile")))
	})

	t.Run("controllers", func(t *testing.T) {
		ran, _ := runTests(t, p, 0, "./faults", "--controllers", "all", "--", "-run", "TestPods", "-count=1")
		wantStarts(t, ran["faults"], "warm")
		p.MustFail(t, 2, "test", "--controllers", "gc,nope").Contains(t, `no controller "nope"`)
	})
	runVariant(t, "some controllers, past the cache and cold", func(t *testing.T) {
		cached(t, false, "--controllers", "namespace")
		ran, _ := runTests(t, p, 0, "./faults", "--controllers", "gc,namespace", "--cold", "--", "-run", "TestGarbage", "-count=1")
		wantStarts(t, ran["faults"], "--cold")
	})
	t.Run("debug", func(t *testing.T) {
		session := p.Start(t, "test", "-v", "--debug", "./faults", "--port", "0", "--", "-run", "TestStart")
		port, err := strconv.Atoi(session.WaitForMatch(t, `attaches to 127\.0\.0\.1:(\d+)`)[1])
		harness.Must(t, err)
		client := debugclient.DAP(t, port, debugclient.Location{File: p.Path("plane/plane.go"), Line: p.Line(t, "plane/plane.go", "return Client(t, config)")})
		client.AwaitStop(t)
		if host := client.Eval(t, "config.Host"); !strings.HasPrefix(host, "https://127.0.0.1:") || poolStatus(t, p).InUse != 1 {
			t.Errorf("the suite is paused with the server %q, and the pool has %+v", host, poolStatus(t, p))
		}
		client.Continue(t)
		session.Wait(t).Exited(t, 0).Contains(t, "--- PASS: TestStart", "./faults: warm control plane")
	})
	t.Run("plain go test gets the planes from env", func(t *testing.T) {
		variables := map[string]string{}
		p.JSON(t, &variables, "env", "--test")
		p.Run(t, "down").Contains(t, "Stopped the warm control planes")
		awaitGone(t, suiteProcesses(t, p))

		ide := p.With()
		for name, value := range variables {
			ide.Setenv(name, value)
		}
		hanging := ide.StartProgram(t, "go", "test", "./faults", "-v", "-run", "TestHang")
		hanging.WaitFor(t, "hanging")
		if status := poolStatus(t, p); status.InUse != 1 {
			t.Errorf("the pool has %+v", status)
		}
		p.Run(t, "status").Contains(t, "1 in use")
		runVariant(t, "beside another project", func(t *testing.T) {
			ran, _ := runTests(t, suitesProject(t).With("CI=true"), 0, "./faults", "--", "-run", "TestStart", "-count=1")
			wantStarts(t, ran["faults"], "warm")
		})
		hanging.Interrupt(t)
		p.Run(t, "down")
	})
	t.Run("matrix", func(t *testing.T) {
		p.MustFail(t, 2, "test", "./specs", "--k8s", "1.30,1.31").Contains(t, "unset KUBEBUILDER_ASSETS")
		p.UseEmptyCache(t)
		platform := strings.Fields(p.Exec(t, "go", "env", "GOOS", "GOARCH").Stdout)
		for _, version := range []string{"1.30.1", "1.31.1"} {
			linkPrograms(t, filepath.Join(p.Home, "cache/envtest/k8s", version+"-"+strings.Join(platform, "-")))
		}
		p.With("KUBEBUILDER_ASSETS=", "CI=true").Run(t, "test", "./specs", "--k8s", "1.30,1.31", "--junit", "junit.xml").
			Contains(t, "4 passed, 2 skipped on Kubernetes 1.30.1, 1.31.1").Lacks(t, "cached")
		if cases := junitCases(t, p.Read(t, "junit.xml")); len(cases) != 2 {
			t.Errorf("JUnit has %q", cases)
		}
	})
}

// unitProject returns a module without dependencies: b imports a, c stands alone, and the others do not run as they are.
func unitProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t).With("GITHUB_ACTIONS=")
	p.Write(t, "go.mod", "module example.com/units\n\ngo 1.24\n")
	p.Write(t, "a/a.go", "package a\n\nfunc One() int {\n\tone := 1\n\treturn one\n}\n")
	test := func(pkg, header, imports, body string) {
		p.Write(t, pkg+"/"+filepath.Base(pkg)+"_test.go", fmt.Sprintf("%spackage %s\n\nimport (\n\t\"testing\"\n%s)\n\nfunc TestIt(t *testing.T) {\n%s\n}\n",
			header, filepath.Base(pkg), imports, body))
	}
	test("a", "", "", `if t.TempDir(); One() != 1 { t.Error("not one") }`)
	test("b", "", "\"example.com/units/a\"\n", `_ = a.One()`)
	test("c", "", "\"os\"\n\"strings\"\n", `for _, path := range []string{os.Getenv("KUBECONFIG"), os.Getenv("HOME") + "/.kube/config"} {
if text, _ := os.ReadFile(path); strings.Contains(string(text), "server") || os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT")+os.Getenv("GOTMPDIR")+os.Getenv("USE_EXISTING_CLUSTER") != "" { t.Error("leaked") } }`)
	test("tagged", "//go:build slow\n\n", "\"os\"\n", `if os.Getenv("MODE") != "slow" || !testing.Short() { t.Error("not configured") }`)
	test("test/system", "", "\"os\"\n\"os/exec\"\n\"strings\"\n", `out, err := exec.Command("kubectl", "get", "nodes", "--kubeconfig", os.Getenv("HOME") + "/.kube/config").CombinedOutput()
if err == nil { err = exec.Command("kubectl", "get", "nodes").Run() }
if name := os.Getenv("KIND_CLUSTER"); err != nil || name == "" || !strings.Contains(string(out), name) { t.Errorf("%v: %s", err, out) }`)
	return p
}

func TestRunWithoutEnvtest(t *testing.T) {
	harness.Others.Enter(t)
	p := unitProject(t)

	t.Run("suites that do not run are listed", func(t *testing.T) {
		p.In("a").With("USE_EXISTING_CLUSTER=true").Run(t, "test", "--cover", "../cover.out").Contains(t, "PASS 3 passed", "./a  1 passed, 100.0% covered",
			"./tagged has tests that need `-- -tags=slow`", "./test/system needs a real cluster")
		p.Exec(t, "go", "tool", "cover", "-func=cover.out").Contains(t, "One")
		p.MustFail(t, 1, "test", "./test/system").Contains(t, "--e2e runs it")
		p.MustFail(t, 1, "test", "./tagged", "--", "-tags", "slow").Contains(t, "--- FAIL: TestIt", "not configured")
	})
	t.Run("a test that takes a temporary directory is cached", func(t *testing.T) {
		// Go caches no result that depends on a file which has only just been written.
		harness.Eventually(t, func() error {
			if ran, result := runTests(t, p, 0, "./a"); !ran["a"].Cached {
				return fmt.Errorf("it ran again: %s", result)
			}
			return nil
		})
	})
	t.Run("a run that leaves out everything fails", func(t *testing.T) {
		p.Write(t, "ctrldev.yaml", "test:\n  suites:\n  - {packages: ./..., kind: cluster}\n")
		defer func() { harness.Must(t, os.Remove(p.Path("ctrldev.yaml"))) }()
		p.MustFail(t, 1, "test").Contains(t, "--e2e runs it").Lacks(t, "PASS")
	})
	t.Run("settings of a suite", func(t *testing.T) {
		p.Write(t, "ctrldev.yaml", "hooks: {before-test: touch hooked}\ntest:\n  suites:\n  - {packages: ./tagged/..., tags: slow, env: MODE=slow, flags: -short}\n")
		defer func() { harness.Must(t, os.Remove(p.Path("ctrldev.yaml"))) }()
		p.Run(t, "test").Contains(t, "PASS 4 passed")
		p.Read(t, "hooked")
		p.Edit(t, "ctrldev.yaml", "flags:", "flag:")
		p.MustFail(t, 2, "test").Contains(t, "ctrldev.yaml:4", `"test.suites.flags"`)
	})
	t.Run("bad input", func(t *testing.T) {
		p.MustFail(t, 2, "test", "./nowhere").Contains(t, "no package")
		p.MustFail(t, 1, "test", "./a", "--", "-count=many").Contains(t, "invalid value")
		p.MustFail(t, 2, "test", "--debug").Contains(t, "one package")
		p.Write(t, "untested/broken.go", "package untested\n\nvar x int = \"\"\n")
		defer func() { harness.Must(t, os.RemoveAll(p.Path("untested"))) }()
		p.With("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+p.Dir).MustFail(t, 1, "test").
			Contains(t, "./untested  it does not compile", "::error file=untested/broken.go,line=3,")
	})
	t.Run("watch", func(t *testing.T) {
		watch := p.Start(t, "test", "--watch")
		watch.WaitFor(t, "Watching for changes")
		undo := p.Edit(t, "a/a.go", "one := 1", "one := 2")
		round := watch.WaitForMatch(t, `(?s)a/a\.go changed.*?Watching for changes`)[0]
		if !strings.Contains(round, "FAIL ./a") || !strings.Contains(round, "ok   ./b") || strings.Contains(round, "./c") {
			t.Errorf("after an edit to a:\n%s", round)
		}
		undo()
		watch.WaitFor(t, "PASS 2 passed")
		watch.Interrupt(t).Exited(t, 130)
	})
	t.Run("debug", func(t *testing.T) {
		session := p.Start(t, "test", "--debug", "./a", "--port", "0", "--", "-run", "TestIt", "-timeout=1ms")
		port, err := strconv.Atoi(session.WaitForMatch(t, `127\.0\.0\.1:(\d+)`)[1])
		harness.Must(t, err)
		client := debugclient.DAP(t, port, debugclient.Location{File: p.Path("a/a.go"), Line: p.Line(t, "a/a.go", "return one")})
		client.AwaitStop(t)
		if got := client.Eval(t, "one"); got != "1" {
			t.Errorf("one is %s", got)
		}
		client.Continue(t)
		session.Wait(t).Exited(t, 0).Contains(t, "--- PASS: TestIt")
	})
}

func TestThrowawayCluster(t *testing.T) {
	harness.Kind.Enter(t)
	p := unitProject(t)
	p.UseKind(t)
	p.Run(t, "test", "--e2e", "./test/...").Contains(t, "ok   ./test/system")
	p.Exec(t, "docker", "ps", "--all", "--format={{.Names}}").Lacks(t, "-e2e-control-plane")
}
