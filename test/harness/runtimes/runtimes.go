// Package runtimes gives tests the real helm-operator and ansible-operator, and images that hold them or Python.
// The images are put together from this machine's files, in the layout of the published ones, so that no registry is needed.
package runtimes

import (
	_ "embed"
	"os"
	"regexp"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/test/harness"
)

const repository = "localhost/ctrldev-e2e/"

//go:embed image.sh
var imageScript string

// Program returns the runtime at the template's version, which it builds into the tests' cache as ctrldev would.
func Program(t testing.TB, runtime sdk.Runtime) string {
	t.Helper()
	store := sdk.Store{Home: harness.SharedHome(t), UI: term.Discard(), Mirror: "off"}
	path, err := store.Program(t.Context(), sdk.Release{Runtime: runtime, Version: runtime.DefaultVersion()})
	harness.Must(t, err)
	return path
}

// UseImage has a project's Dockerfile start from an image with the runtime.
func UseImage(t testing.TB, p *harness.Project, runtime sdk.Runtime) {
	t.Helper()
	image := repository + runtime.Program() + ":" + runtime.DefaultVersion()
	plugin, err := sdk.EventsPlugin(harness.SharedHome(t))
	harness.Must(t, err)
	makeImage(t, image, string(runtime), Program(t, runtime), plugin)
	p.Write(t, "Dockerfile", regexp.MustCompile(`(?m)^FROM .*`).ReplaceAllString(p.Read(t, "Dockerfile"), "FROM "+image))
}

// PythonImage makes the image that the Python fixture starts from.
func PythonImage(t testing.TB) {
	t.Helper()
	makeImage(t, repository+"python:debian", "python")
}

func makeImage(t testing.TB, image string, args ...string) {
	t.Helper()
	if proc.Run(proc.Command(t.Context(), "docker", "image", "inspect", image)) == nil {
		return
	}
	cmd := proc.Command(t.Context(), "bash", append([]string{"-c", imageScript, "image.sh", image}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), os.Environ()
	harness.Must(t, proc.Run(cmd))
}
