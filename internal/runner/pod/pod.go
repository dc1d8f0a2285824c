package pod

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

const (
	// supervisorDir is the volume that holds the supervisor and the newest binaries.
	supervisorDir       = "/ctrldev"
	supervisorProgram   = supervisorDir + "/supervisor"
	supervisorVolume    = "ctrldev"
	firstSupervisorPort = 56267

	// These are Skaffold's names for the duct-tape init container and what it leaves behind.
	debugHelperContainer = "install-go-debug-support"
	debugHelperDir       = "/dbg"
	delveInHelperDir     = "/go/bin/dlv"

	configAnnotation = "ctrldev/config-digest"
)

// supervisorPort is for the manager at that place in its pod. It counts down, because the proxy's ports are above.
func supervisorPort(place int) int { return firstSupervisorPort - place }

// FilesDir is where a manager with an Options.Interpreter has its files under Dev.
func FilesDir(name string) string { return supervisorDir + "/" + manager.Program(name) + ".files" }

// fitPod makes a pod know the host, and start anew when the configuration that it reads has changed.
func fitPod(pod *manifest.Workload, hostAddress string) error {
	template := &pod.Deployment.Spec.Template
	if hostAddress != "" {
		template.Spec.HostAliases = append(template.Spec.HostAliases, corev1.HostAlias{IP: hostAddress, Hostnames: []string{cluster.HostName}})
	}
	digest, err := pod.ConfigDigest()
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, configAnnotation, digest)
	return err
}

// fitCommand makes the manager's container start the program where ctrldev has put it.
func fitCommand(pod *manifest.Workload, opts Options) error {
	if opts.Image.own() && !opts.supervised() {
		return nil
	}
	args, err := pod.ManagerArgs()
	pod.Manager().Command, pod.Manager().Args = []string{manager.PathInImage(pod.Name)}, args
	return err
}

// supervise puts the manager, or Delve, under the supervisor. The pod's security context stays as it is.
func supervise(pod *manifest.Workload, supervisorImage string, key agent.Key, opts Options) {
	spec, container := &pod.Deployment.Spec.Template.Spec, pod.Manager()
	mount := corev1.VolumeMount{Name: supervisorVolume, MountPath: supervisorDir}
	if !slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		installer := agent.Container("install-ctrldev-supervisor", supervisorImage)
		installer.Command, installer.VolumeMounts = nil, []corev1.VolumeMount{mount}
		spec.InitContainers = append(spec.InitContainers, installer)
	}
	container.VolumeMounts = append(container.VolumeMounts, mount)

	swappedBinary := supervisorDir + "/" + manager.Program(pod.Name)
	if swappedBinary == supervisorProgram {
		swappedBinary += "-manager"
	}
	command := append([]string{swappedBinary}, container.Args...)
	if len(opts.Interpreter) > 0 {
		command = slices.Concat([]string{supervisorProgram, "within", swappedBinary, FilesDir(pod.Name)}, opts.Interpreter, container.Args)
	} else if opts.Mode == manager.Debug {
		command = append([]string{debugHelperDir + delveInHelperDir}, debug.DelveArgs(swappedBinary, container.Args, "unix:"+swappedBinary+".delve")...)
	}
	container.Command = []string{supervisorProgram, "run", agent.Loopback(supervisorPort(pod.Place())), key.Lock(), swappedBinary, manager.PathInImage(pod.Name)}
	container.Args = command

	// A manager that has crashed or is paused must not be restarted, nor be taken out of its Services:
	// the next one would wait for a probe. The readiness probe still marks the first time that it serves.
	container.LivenessProbe, container.StartupProbe = nil, nil
	if pod.Place() > 0 {
		// The first manager waits for the pod, and would not hear that this one has exited or is paused.
		container.ReadinessProbe = nil
	} else if container.ReadinessProbe != nil {
		container.ReadinessProbe.FailureThreshold = math.MaxInt32
	}
	// The container also pays for Delve and for the page cache of each new binary.
	for _, resource := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		delete(container.Resources.Limits, resource)
	}
}

// repairDebugger makes what Skaffold's debug transform added fit a restricted pod and an image that is only loaded.
func repairDebugger(pod *manifest.Workload, helperImage string) {
	containers := pod.Deployment.Spec.Template.Spec.InitContainers
	for i := range containers {
		if helper := &containers[i]; helper.Name == debugHelperContainer {
			helper.Image, helper.ImagePullPolicy, helper.SecurityContext = helperImage, corev1.PullIfNotPresent, agent.Restricted()
		}
	}
}
