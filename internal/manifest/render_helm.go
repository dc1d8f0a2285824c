package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Chart is a Helm chart and how to install it.
type Chart struct {
	// Path is its directory or its archive.
	Path               string
	Values             []string
	Release, Namespace string
	// Kubernetes is the version that the templates are told of, if it is not empty.
	Kubernetes string
}

// Helm renders a chart with the user's helm, which is given no cluster to ask. Hooks that would
// run for a test, an upgrade or a removal are left out.
func (r *Reader) Helm(ctx context.Context, chart Chart) (Set, error) {
	r.record(chart.Values...)
	err := filepath.WalkDir(chart.Path, func(path string, _ fs.DirEntry, err error) error {
		r.record(path)
		return err
	})
	if err != nil {
		return nil, failure.Hint(err, "give --chart the directory that holds Chart.yaml")
	}
	args := []string{"template", "--include-crds", "--namespace=" + chart.Namespace}
	if chart.Kubernetes != "" {
		args = append(args, "--kube-version="+chart.Kubernetes)
	}
	for _, values := range chart.Values {
		// helm reads this flag as CSV.
		args = append(args, `--values="`+strings.ReplaceAll(values, `"`, `""`)+`"`)
	}
	cmd := proc.Command(ctx, "helm", append(args, "--", chart.Release, chart.Path)...)
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+os.DevNull)
	text, err := proc.Output(cmd)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, failure.Hint(errors.New("rendering a chart needs helm, and there is none on PATH"), "install Helm, or use --overlay")
	} else if err != nil {
		return nil, failure.Hint(err, "correct the chart or its --values; one with dependencies needs `helm dependency build` first")
	}
	objects, err := Parse(fmt.Sprintf("helm's rendering of %s", chart.Path), text)
	var installed Set
	for _, object := range objects {
		hooks := strings.Split(strings.ReplaceAll(object.GetAnnotations()["helm.sh/hook"], " ", ""), ",")
		if slices.ContainsFunc(hooks, func(hook string) bool { return hook == "" || strings.HasSuffix(hook, "-install") }) {
			installed = append(installed, object)
		}
	}
	return installed, err
}
