package manifest_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func TestManagerArgs(t *testing.T) {
	for _, test := range []struct {
		name          string
		command, args []string
		want          string
		fails         bool
	}{
		{name: "command and args", command: []string{"/manager", "-a"}, args: []string{"--ns=$(NS)"}, want: "-a --ns=$(NS)"},
		{name: "entrypoint", args: []string{"run", "--b"}, want: "run --b"},
		{name: "binary in args", args: []string{"/manager", "--b"}, want: "--b"},
		{name: "nothing"},
		{name: "init process", command: []string{"/sbin/tini", "-g", "--", "/manager", "-a"}, want: "-a"},
		{name: "plain shell", command: []string{"/bin/sh", "-ec", "exec /manager -a\n"}, args: []string{"--b"}, want: "-a --b"},
		{name: "shell script", command: []string{"sh", "-c", "setup && /manager"}, fails: true},
	} {
		plan := manifest.Workload{Deployment: &appsv1.Deployment{}}
		plan.Deployment.Spec.Template.Spec.Containers = []corev1.Container{{Command: test.command, Args: test.args}}
		if got, err := plan.ManagerArgs(); strings.Join(got, " ") != test.want || (err != nil) != test.fails {
			t.Errorf("%s: got %q and error %v, want %q", test.name, got, err, test.want)
		}
	}
}
