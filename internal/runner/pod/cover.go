package pod

import (
	"archive/tar"
	"context"
	"io"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// coverName is that of the container that hands the counters out, and of their volume.
	coverName = "ctrldev-cover"
	coverDir  = "/ctrldev-cover"
	coverPort = 56272
)

// addCover gives the pod's managers a directory for their counters, which outlasts a crash.
func addCover(pod *manifest.Workload, image string, key agent.Key) {
	spec, mount := &pod.Deployment.Spec.Template.Spec, corev1.VolumeMount{Name: coverName, MountPath: coverDir}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: coverName, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	for container := range managersOf(pod) {
		container.VolumeMounts = append(container.VolumeMounts, mount)
		container.Env = append(container.Env, corev1.EnvVar{Name: build.CoverVariable, Value: coverDir})
	}
	sharer := agent.Container(coverName, image, "share", agent.Loopback(coverPort), key.Lock(), coverDir)
	sharer.VolumeMounts = []corev1.VolumeMount{mount}
	spec.Containers = append(spec.Containers, sharer)
}

// Counters keeps a copy in dir of those of the manager's pod, until ctx ends.
func (r *Runner) Counters(ctx context.Context, dir string) error {
	return r.followAgent(ctx, coverPort, func() string { return "/" }, func(answer io.Reader) {
		for archive := tar.NewReader(answer); ; {
			header, err := archive.Next()
			if err != nil || !filepath.IsLocal(header.Name) {
				return
			}
			content, err := io.ReadAll(archive)
			if err != nil || state.WriteFile(filepath.Join(dir, header.Name), content, 0o600) != nil {
				return
			}
		}
	})
}
