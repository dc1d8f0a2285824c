package project_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project"
)

const repositories = `
-- mono/.git/HEAD --
-- mono/operator/go.mod --
module operator
-- mono/operator/cmd/main.go --
package main

import ctrl "sigs.k8s.io/controller-runtime"

func main() { ctrl.NewManager(nil, ctrl.Options{}) }
-- mono/operator/api/go.mod --
module api
-- mono/operator/api/v1/types.go --
package v1
-- mono/operator/examples/other/go.mod --
module other
-- mono/operator/examples/other/PROJECT --
-- mono/operator/clone/.git/HEAD --
-- mono/operator/clone/go.mod --
module clone
-- library/go.mod --
module library
-- library/inner/go.mod --
module inner
-- empty/README --
`

func TestFindRoot(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	write(t, top, txtar.Parse([]byte(repositories)).Files)
	for _, test := range []struct{ from, want, hint string }{
		{from: "mono/operator", want: "mono/operator"},
		{from: "mono/operator/cmd", want: "mono/operator"},
		{from: "mono/operator/api/v1", want: "mono/operator"},
		{from: "mono/operator/examples/other", want: "mono/operator/examples/other"},
		{from: "mono/operator/clone", want: "mono/operator/clone"},
		{from: "library/inner", want: "library/inner"},
		{from: "mono", hint: "-C; below here are operator"},
		{from: "empty", hint: "ctrldev init"},
	} {
		root, err := project.FindRoot(filepath.Join(top, test.from))
		if test.hint != "" {
			if hints := fmt.Sprint(failure.Hints(err)); !strings.Contains(hints, test.hint) {
				t.Errorf("from %s: got %q, %v, %s; want the hint %q", test.from, root, err, hints, test.hint)
			}
		} else if root != filepath.Join(top, test.want) {
			t.Errorf("from %s: got %q, %v; want %s", test.from, root, err, test.want)
		}
	}
}
