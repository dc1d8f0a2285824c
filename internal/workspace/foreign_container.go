package workspace

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/deploy/install"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// foreignContainer leaves of a container's command line only the flags, wherever ctrldev starts a manager that is not in Go.
// The rest names the image's own files.
type foreignContainer struct {
	seat
	mode manager.Mode
}

func (s seat) foreignContainer(mode manager.Mode) install.Adapter { return foreignContainer{s, mode} }

func (f foreignContainer) Adapt(_ context.Context, plan *manifest.Plan) error {
	w := plan.Workload(f.Name)
	if w == nil || f.asItsImage() || f.run == manager.Pod && f.mode == manager.Up {
		return nil
	}
	container := w.Manager()
	users := max(0, len(container.Args)-len(f.Args))
	own := container.Args[:users]
	switch {
	case f.Foreign.Runtime == "":
		own = f.Foreign.FlagsIn(own)
	case len(container.Command) > 0:
		own = f.Foreign.FlagsIn(slices.Concat(container.Command, own))
	default:
		own = slices.Concat(f.Foreign.Read().Flags(len(own) > 0), f.Foreign.FlagsIn(own))
	}
	if f.Foreign.Runtime != "" {
		own = sdk.WithoutWatchesFile(own)
	}
	container.Command, container.Args = []string{manager.PathInImage(f.Name)}, slices.Concat(own, container.Args[users:])
	if f.run == manager.Pod && f.Foreign.Runtime == sdk.Ansible {
		// The image's own setting leads to the roles that it was built with.
		roles := path.Join(pod.FilesDir(f.Name), "roles") + ":" + path.Join(sdk.Ansible.Home(), "roles")
		container.Env = slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == sdk.RolesVariable })
		container.Env = append(container.Env, corev1.EnvVar{Name: sdk.RolesVariable, Value: roles})
	}
	return nil
}
