package watch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// tree is a directory whose files are named relative to it.
type tree struct {
	t    *testing.T
	root string
}

func newTree(t *testing.T, files map[string]string) tree {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	d := tree{t, root}
	d.must(err)
	for name, text := range files {
		d.write(name, text)
	}
	return d
}

func (d tree) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d tree) path(name string) string { return filepath.Join(d.root, name) }

func (d tree) write(name, text string) {
	d.t.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(text), 0o644))
}

func (d tree) move(from, to string) { d.must(os.Rename(d.path(from), d.path(to))) }

func (d tree) remove(name string) { d.must(os.RemoveAll(d.path(name))) }

func (d tree) watch(set Set) *Watcher {
	d.t.Helper()
	w, err := New(set)
	d.must(err)
	d.t.Cleanup(func() { d.must(w.Close()) })
	return w
}

// expect checks that exactly the named files are reported, and returns in how many batches.
// A last edit of its own, to p/mark, shows when all before it has been delivered.
func (d tree) expect(w *Watcher, names ...string) (batches int) {
	d.t.Helper()
	d.write("p/mark", time.Now().String())
	want := append(slices.Clone(names), "p/mark")
	got := map[string]bool{}
	for timeout := time.After(30 * time.Second); slices.ContainsFunc(want, func(name string) bool { return !got[name] }); batches++ {
		select {
		case batch := <-w.Changes():
			for _, path := range batch {
				got[strings.TrimPrefix(path, d.root+"/")] = true
			}
		case <-timeout:
			d.t.Fatalf("got %v, want %v", slices.Sorted(maps.Keys(got)), want)
		}
	}
	if len(got) != len(want) {
		d.t.Fatalf("got %v, want only %v", slices.Sorted(maps.Keys(got)), want)
	}
	return batches
}

// whileHeld keeps w from looking at a save that a busy machine has stopped halfway.
func whileHeld(w *Watcher, do func()) {
	hold := replacement{w.scope, make(chan error)}
	w.replace <- hold
	defer func() { <-hold.done }()
	do()
}

func TestEdits(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(tree)
		want []string
	}{
		"new content of the same size": {func(d tree) { d.write("p/a.go", "A") }, []string{"p/a.go"}},
		"a save with no change":        {func(d tree) { d.write("p/a.go", "a") }, nil},
		"new permissions":              {func(d tree) { d.must(os.Chmod(d.path("p/a.go"), 0o600)) }, nil},
		"created, empty and deleted":   {func(d tree) { d.write("p/b.go", ""); d.remove("p/a.go") }, []string{"p/a.go", "p/b.go"}},
		"a save by rename": {func(d tree) {
			d.write("p/a.go___jb_tmp___", "new")
			d.move("p/a.go___jb_tmp___", "p/a.go")
		}, []string{"p/a.go"}},
		"vim's save with no change": {func(d tree) {
			d.write("p/4913", "")
			d.write("p/.a.go.swp", "x")
			d.move("p/a.go", "p/a.go~")
			d.write("p/a.go", "a")
		}, nil},
		"new directories":     {func(d tree) { d.write("p/x/y/z.go", "z") }, []string{"p/x/y/z.go"}},
		"a deleted directory": {func(d tree) { d.remove("p/sub") }, []string{"p/sub/deep/c.go"}},
		"a moved directory":   {func(d tree) { d.move("p/sub", "p/bus") }, []string{"p/bus/deep/c.go", "p/sub/deep/c.go"}},
		"left out of trees": {func(d tree) {
			d.write("p/.git/index", "x")
			d.write("p/bin/manager", "x")
			d.write("p/ui/node_modules/m.js", "x")
			d.write("p/cmd/bin/main.go", "x")
		}, []string{"p/cmd/bin/main.go"}},
		"a named file":            {func(d tree) { d.write("go.work", "new"); d.write("beside", "x") }, []string{"go.work"}},
		"a named directory":       {func(d tree) { d.write("lib/l.go", "new"); d.write("lib/sub/s.go", "x") }, []string{"lib/l.go"}},
		"a named file, far below": {func(d tree) { d.write("p/vendor/x/modules.txt", "new") }, []string{"p/vendor/x/modules.txt"}},
		"a link's target":         {func(d tree) { d.write("shared/target.go", "new") }, []string{"p/link.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newTree(t, map[string]string{"p/a.go": "a", "p/sub/deep/c.go": "c", "go.work": "", "lib/l.go": "l", "shared/target.go": "t"})
			d.must(os.Symlink("../shared/target.go", d.path("p/link.go")))
			w := d.watch(Set{Trees: []string{d.path("p")}, Paths: []string{d.path("go.work"), d.path("lib"), d.path("p/vendor/x/modules.txt")}})
			whileHeld(w, func() { test.edit(d) })
			d.expect(w, test.want...)
		})
	}
}

func TestDirectoriesStayWatchedThroughMoves(t *testing.T) {
	d := newTree(t, map[string]string{"p/sub/deep/c.go": "c", "lib/l.go": "l"})
	w := d.watch(Set{Trees: []string{d.path("p")}, Paths: []string{d.path("lib")}})
	d.move("p/sub", "p/bus")
	d.remove("lib")
	d.expect(w, "p/sub/deep/c.go", "p/bus/deep/c.go", "lib/l.go")
	d.write("p/bus/deep/c.go", "new")
	d.write("lib/l.go", "back")
	d.expect(w, "p/bus/deep/c.go", "lib/l.go")
}

func TestBranchSwitchWhileNobodyReceives(t *testing.T) {
	d := newTree(t, map[string]string{"p/a.go": "a"})
	w := d.watch(Set{Trees: []string{d.path("p")}})
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprintf("p/%d/%d.go", i%40, i))
		d.write(names[i], "x")
	}
	if batches := d.expect(w, names...); batches > 3 {
		t.Errorf("%d batches", batches)
	}
}

func TestOverflowRescans(t *testing.T) {
	d := newTree(t, map[string]string{"p/sub/a.go": "a"})
	w := d.watch(Set{Trees: []string{d.path("p")}})
	notify := w.scan.notify
	d.must(notify.Remove(d.path("p/sub")))
	d.write("p/sub/a.go", "A")
	notify.Errors <- fsnotify.ErrEventOverflow
	d.expect(w, "p/sub/a.go")
}

func TestReplace(t *testing.T) {
	d := newTree(t, map[string]string{"p/a.go": "a", "old/o.go": "o", "new/n.go": "n", "new/quiet.go": "q"})
	project := Set{Trees: []string{d.path("p")}}
	w := d.watch(project.With(Set{Paths: []string{d.path("old")}}))
	d.write("p/a.go", "just before")
	d.must(w.Replace(project.With(Set{Paths: []string{d.path("new")}})))
	d.write("old/o.go", "no longer")
	d.write("new/n.go", "from now on")
	d.expect(w, "p/a.go", "new/n.go")
}

func TestLimitsHaveRemedies(t *testing.T) {
	for _, limit := range []error{syscall.ENOSPC, syscall.EMFILE} {
		if err := explainLimit(fmt.Errorf("dir: %w", limit)); len(failure.Hints(err)) != 1 || errors.Is(err, limit) {
			t.Errorf("%v gives %v", limit, err)
		}
	}
}
