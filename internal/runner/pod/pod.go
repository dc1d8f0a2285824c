package pod

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const (
	// imageBinary is where the images that ctrldev assembles have the manager.
	imageBinary = "/manager"

	// supervisorDir is the volume that holds the supervisor and the newest binary.
	supervisorDir     = "/ctrldev"
	supervisorProgram = supervisorDir + "/supervisor"
	swappedBinary     = supervisorDir + "/manager"
	supervisorPort    = 56267

	// These are Skaffold's names for the duct-tape init container and what it leaves behind.
	debugHelperContainer = "install-go-debug-support"
	debugHelperDir       = "/dbg"
	delveInHelperDir     = "/go/bin/dlv"
	delvePort            = 56268

	configAnnotation = "ctrldev/config-digest"
)

// newPod returns a plan with a copy of the Deployment, made to start the image's manager and to know the host.
func newPod(plan *manifest.Plan, opts Options, hostAddress string) (*manifest.Plan, error) {
	pod := &manifest.Plan{Deployment: plan.Deployment.DeepCopy(), Container: plan.Container}
	template := &pod.Deployment.Spec.Template
	template.Spec.HostAliases = append(template.Spec.HostAliases, corev1.HostAlias{IP: hostAddress, Hostnames: []string{cluster.HostName}})

	digest, err := plan.ConfigDigest()
	if err != nil {
		return nil, err
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, configAnnotation, digest)

	if opts.ownImage() && !opts.supervised() {
		return pod, nil
	}
	args, err := pod.ManagerArgs()
	if err != nil {
		return nil, err
	}
	container := pod.Manager()
	if len(container.Command) > 0 && !opts.ownImage() {
		repointCommands(&template.Spec, container.Image, container.Command[0])
	}
	container.Command, container.Args = []string{imageBinary}, args
	return pod, nil
}

// repointCommands corrects the other containers that run the manager's binary by its path in the real image.
func repointCommands(pod *corev1.PodSpec, image, binary string) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if container.Image == image && len(container.Command) > 0 && container.Command[0] == binary {
			container.Command[0] = imageBinary
		}
	}
}

// supervise puts the manager, or Delve, under the supervisor. The pod's security context stays as it is.
func supervise(pod *manifest.Plan, supervisorImage string, opts manager.Options) {
	spec, container := &pod.Deployment.Spec.Template.Spec, pod.Manager()
	mount := corev1.VolumeMount{Name: "ctrldev", MountPath: supervisorDir}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name: "install-ctrldev-supervisor", Image: supervisorImage, ImagePullPolicy: corev1.PullIfNotPresent,
		VolumeMounts: []corev1.VolumeMount{mount}, SecurityContext: restricted(),
	})
	container.VolumeMounts = append(container.VolumeMounts, mount)

	command := append([]string{swappedBinary}, container.Args...)
	if opts.Mode == manager.Debug {
		command = append([]string{debugHelperDir + delveInHelperDir}, debug.DelveArgs(swappedBinary, container.Args, loopback(delvePort))...)
	}
	container.Command, container.Args = []string{supervisorProgram, "run", loopback(supervisorPort), swappedBinary}, command

	// A manager that has crashed or is paused must not be restarted, nor be taken out of its Services:
	// the next one would wait for a probe. The readiness probe still marks the first time that it serves.
	container.LivenessProbe, container.StartupProbe = nil, nil
	if container.ReadinessProbe != nil {
		container.ReadinessProbe.FailureThreshold = math.MaxInt32
	}
	// The container also pays for Delve and for the page cache of each new binary.
	for _, resource := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		delete(container.Resources.Limits, resource)
	}
}

// repairDebugger makes what Skaffold's debug transform added fit a restricted pod and an image that is only loaded.
func repairDebugger(pod *manifest.Plan, helperImage string) {
	containers := pod.Deployment.Spec.Template.Spec.InitContainers
	for i := range containers {
		if helper := &containers[i]; helper.Name == debugHelperContainer {
			helper.Image, helper.ImagePullPolicy, helper.SecurityContext = helperImage, corev1.PullIfNotPresent, restricted()
		}
	}
}

// restricted satisfies the strictest Pod Security Standard.
func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		RunAsUser:                new(int64(image.NonRootUser)),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
