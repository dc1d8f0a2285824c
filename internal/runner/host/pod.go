package host

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kubectl/pkg/util/fieldpath"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	loopback = "127.0.0.1"

	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	// accountVolume is mounted there. No volume of a pod can have this name.
	accountVolume = "service account"
)

// podOf returns the pod as the host process sees it. The supervisor replaces its UID, once the cluster has given one.
func podOf(w *manifest.Workload) *corev1.Pod {
	pod := podFor(workloadOf(w))
	digest := state.Digest(pod.Namespace, pod.Name)
	pod.UID = types.UID("00000000-0000-4000-" + digest[:4] + "-" + digest[4:])
	pod.Spec.NodeName = "host"
	own := slices.IndexFunc(pod.Spec.Containers, func(container corev1.Container) bool { return container.Name == w.Container })
	pod.Spec.Containers[0], pod.Spec.Containers[own] = pod.Spec.Containers[own], pod.Spec.Containers[0]
	pod.Spec.ServiceAccountName = w.ServiceAccount()
	for i, mount := range pod.Spec.Containers[0].VolumeMounts {
		pod.Spec.Containers[0].VolumeMounts[i].MountPath = path.Join("/", mount.MountPath)
	}
	return pod
}

// mountAccount adds the mount that admission gives a pod, unless the pod or its account declines it.
func mountAccount(pod *corev1.Pod, account *corev1.ServiceAccount) {
	container := &pod.Spec.Containers[0]
	wanted := ptr.Deref(cmp.Or(pod.Spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken), true)
	if wanted && !slices.Contains(mountPaths(container), serviceAccountDir) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: accountVolume, MountPath: serviceAccountDir})
	}
}

func hostnameOf(pod *corev1.Pod) string { return cmp.Or(pod.Spec.Hostname, pod.Name) }

// omissions names the parts of the pod that a host process cannot be given.
func omissions(w *manifest.Workload) []string {
	pod := workloadOf(w).Spec.Template.Spec
	var notes []string
	if w.Place() > 0 {
		notes = append(notes, fmt.Sprintf("On the host, %s shares no volume with the rest of its pod.", w.Name))
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if w.Place() == 0 && !slices.ContainsFunc(w.Neighbours(), func(n *manifest.Workload) bool { return n.Container == container.Name }) {
			notes = append(notes, fmt.Sprintf("Container %s does not run on the host.", container.Name))
		}
	}
	for _, mount := range w.Manager().VolumeMounts {
		switch volume := volumeNamed(&pod, mount.Name); {
		case volume.PersistentVolumeClaim != nil:
			notes = append(notes, fmt.Sprintf("Volume %s is a directory on the host, apart from its claim, that lasts until `ctrldev down`.", mount.Name))
		case volume.EmptyDir == nil && projectionsOf(volume) == nil:
			notes = append(notes, fmt.Sprintf("Volume %s is an empty directory on the host.", mount.Name))
		case slices.ContainsFunc(projectionsOf(volume), func(p corev1.VolumeProjection) bool { return p.ClusterTrustBundle != nil || p.PodCertificate != nil }):
			notes = append(notes, fmt.Sprintf("Volume %s lacks its trust bundles and pod certificates on the host.", mount.Name))
		}
	}
	return notes
}

func volumeNamed(pod *corev1.PodSpec, name string) corev1.VolumeSource {
	for _, volume := range pod.Volumes {
		if volume.Name == name {
			return volume.VolumeSource
		}
	}
	return corev1.VolumeSource{}
}

// containerPort returns the number of a port, or 0 if the container has none of that name.
func containerPort(container *corev1.Container, port intstr.IntOrString) int {
	for _, declared := range container.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return int(declared.ContainerPort)
		}
	}
	return port.IntValue()
}

// podField answers the downward API's fieldRef.
func podField(pod *corev1.Pod, path string) (string, error) {
	switch path {
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs":
		return loopback, nil
	}
	value, err := fieldpath.ExtractFieldPathAsString(pod, path)
	if err != nil {
		return "", fmt.Errorf("the downward API has no field %q", path)
	}
	return value, nil
}

// resourceField answers the downward API's resourceFieldRef.
func resourceField(pod *corev1.Pod, ref *corev1.ResourceFieldSelector) (string, error) {
	containers := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
	named := slices.IndexFunc(containers, func(container corev1.Container) bool {
		return ref.ContainerName == "" || container.Name == ref.ContainerName
	})
	if named < 0 {
		return "", fmt.Errorf("the pod has no container %s", ref.ContainerName)
	}
	container := &containers[named]
	var amount resource.Quantity
	switch kind, name, _ := strings.Cut(ref.Resource, "."); {
	case kind != "limits" && kind != "requests":
		return "", fmt.Errorf("the downward API has no resource %q", ref.Resource)
	case kind == "requests" && container.Resources.Requests.Name(corev1.ResourceName(name), resource.DecimalSI).Sign() > 0:
		amount = container.Resources.Requests[corev1.ResourceName(name)]
	default:
		// A request defaults to the limit, and a limit to all that the node has.
		amount = container.Resources.Limits[corev1.ResourceName(name)]
		if kind == "limits" && amount.IsZero() {
			node := map[corev1.ResourceName]int64{
				corev1.ResourceCPU: int64(runtime.NumCPU()), corev1.ResourceMemory: int64(machine.Granted().Memory), corev1.ResourceEphemeralStorage: 64 << 30,
			}
			amount = *resource.NewQuantity(node[corev1.ResourceName(name)], resource.DecimalSI)
		}
	}
	divisor := ref.Divisor.MilliValue()
	if divisor <= 0 {
		divisor = 1000
	}
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10), nil
}
