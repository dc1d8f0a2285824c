package workspace

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

func TestOnlyFlagsFollowAForeignCommand(t *testing.T) {
	for _, test := range []struct {
		runtime                    sdk.Runtime
		command, args, users, want string
	}{
		{command: "python3 -u /app/main.py", args: "--verbose x", want: "--verbose x"},
		{args: "python3 main.py", users: "extra", want: "extra"},
		{runtime: sdk.Helm, args: "--leader-elect", users: "--zap-devel", want: "--leader-elect --zap-devel"},
		{runtime: sdk.Ansible, command: "/tini -- ansible-operator run --watches-file /opt/w.yaml -a", args: "-b", want: "-a -b"},
	} {
		deployment := &appsv1.Deployment{}
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Command: strings.Fields(test.command), Args: strings.Fields(test.args + " " + test.users)}}
		w := &manifest.Workload{Deployment: deployment}
		m := project.Manager{Manager: manifest.Manager{Args: strings.Fields(test.users)}, Foreign: &project.Foreign{Runtime: test.runtime}}
		if err := (seat{m, manager.Host}).foreignContainer(manager.Up).Adapt(t.Context(), &manifest.Plan{Workloads: []*manifest.Workload{w}}); err != nil {
			t.Fatal(err)
		}
		if got, err := w.ManagerArgs(); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q (%v)", test, got, err)
		}
	}
}
