//go:build bench

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/test/harness"
)

// TestLargeOperator times edits in a copy of the operator in $BENCH_OPERATOR, on the host and a local cluster.
// $BENCH_KIND is a kind of which it has a sample, with a type KINDSpec and a method KINDReconciler.Reconcile.
func TestLargeOperator(t *testing.T) {
	dir, kind := os.Getenv("BENCH_OPERATOR"), os.Getenv("BENCH_KIND")
	if dir == "" || kind == "" {
		t.Skip("BENCH_OPERATOR and BENCH_KIND are not set")
	}
	o := newOperator(t, dir, kind)
	build := func(flags ...string) {
		o.Exec(t, "go", append(append([]string{"build"}, flags...), "-o", "bin/manager", o.main)...)
	}
	each := func(name string, measure func() time.Duration) time.Duration {
		var times []time.Duration
		for range *editCount {
			times = append(times, measure().Round(time.Millisecond))
		}
		t.Logf("%s: %v", name, times)
		return median(times)
	}

	build(stripped)
	goBuild := each("GoBuild", func() time.Duration { o.editBody(t); return timed(func() { build(stripped) }) })
	makeAndBuild := each("MakeAndBuild", func() time.Duration {
		o.addField(t)
		return timed(func() { o.Exec(t, "make", "manifests", "generate"); build() })
	})

	dev := o.Start(t, "dev", "--cluster", "local", "--verbose")
	awaitReconcile(t, dev, o.body)
	time.Sleep(beforeFirstEdit)
	reload := func(edit sampleEdit) func() time.Duration {
		return func() time.Duration {
			time.Sleep(afterReload)
			saved := time.Now()
			return awaitReconcile(t, dev, edit(t)).Sub(saved)
		}
	}
	function := each("Function", reload(o.editBody))
	compare(t, "Function", function, "GoBuild", goBuild, 1, 1.4)
	// The new CRD is applied before the new manager starts.
	compare(t, "Field", each("Field", reload(o.addField)), "MakeAndBuild", makeAndBuild, 0.5, 1)
	if crds := o.Run(t, "kubectl", "get", "crds", "--output=json").Stdout; !strings.Contains(crds, "f"+o.field) {
		t.Errorf("the cluster lacks the field %s", o.field)
	}
	dev.Interrupt(t)
	t.Log(regexp.MustCompile(`(?m)^(✓|A save|The next save).*\n`).FindAllString(dev.Output(), -1))

	// With an overlay of the user's, each save goes through the go command.
	o.Write(t, "bin/overlay.json", "{}")
	dev = o.With("GOFLAGS=-overlay="+o.Path("bin/overlay.json")).Start(t, "dev", "--cluster", "local")
	awaitReconcile(t, dev, o.body)
	time.Sleep(beforeFirstEdit)
	t.Logf("leaving out the go command takes %.2fx of the time", function.Seconds()/each("FunctionWithTheGoCommand", reload(o.editBody)).Seconds())
	dev.Kill(t)
}

// operator is editor for someone else's code.
type operator struct {
	*harness.Project
	// main is a package, controller and types are files, and spec is a line of types.
	main, controller, types, spec string
	// body and field are the last marks.
	body, field string
}

func newOperator(t *testing.T, dir, kind string) *operator {
	o := &operator{Project: harness.New(t, kind), body: newMark()}
	harness.Must(t, os.CopyFS(o.Dir, os.DirFS(dir)))
	useDefaultGo(t, o.Project)
	var reconcile string
	o.types, o.spec = o.find(t, `type `+kind+`Spec struct {\n`)
	o.controller, reconcile = o.find(t, `func \(\w+ \*`+kind+`Reconciler\) Reconcile\(.*{\n`)
	var found struct {
		Findings []struct{ Subject, Value string }
	}
	o.JSON(t, &found, "inspect")
	for _, finding := range found.Findings {
		if finding.Subject == "manager" {
			o.main = finding.Value
		}
	}

	list := func(field, file string) string {
		return strings.TrimSpace(o.Exec(t, "go", "list", "-find", "-f", "{{."+field+"}}", "./"+path.Dir(file)).Stdout)
	}
	o.Write(t, path.Join(path.Dir(o.controller), "bench.go"), fmt.Sprintf(`package %s

import ("fmt"; "time"; api %q)

func announce(mark string) { fmt.Printf("reconciled at %%d by %%s %%+v\n", time.Now().UnixNano(), mark, api.%sSpec{}) }
`, list("Name", o.controller), list("ImportPath", o.types), kind))
	o.Edit(t, o.controller, reconcile, reconcile+`announce("`+o.body+`")`+"\n")
	return o
}

// find returns the first Go file with a match, and that match.
func (o *operator) find(t *testing.T, pattern string) (file, match string) {
	wanted := regexp.MustCompile(pattern)
	harness.Must(t, fs.WalkDir(os.DirFS(o.Dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") {
			if file, match = name, wanted.FindString(o.Read(t, name)); match != "" {
				return fs.SkipAll
			}
		}
		return err
	}))
	if match == "" {
		t.Fatalf("no Go file matches %s", pattern)
	}
	return file, match
}

func (o *operator) editBody(t *testing.T) string {
	old := o.body
	o.body = newMark()
	o.Edit(t, o.controller, old+`")`, o.body+`")`+"\n")
	return o.body
}

func (o *operator) addField(t *testing.T) string {
	o.field = addList(t, o.Project, o.types, o.spec)
	return o.field
}
