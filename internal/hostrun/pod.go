package hostrun

import (
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	loopback = "127.0.0.1"

	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// podOf returns the pod as the host process sees it. The supervisor replaces its UID, once the cluster has given one.
func podOf(plan *manifest.Plan) *corev1.Pod {
	template := plan.Deployment.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = podName(plan.Deployment.Name), plan.Deployment.Namespace
	digest := state.Digest(pod.Namespace, pod.Name)
	pod.UID = types.UID("00000000-0000-4000-" + digest[:4] + "-" + digest[4:])
	pod.Spec.NodeName = "host"
	pod.Spec.InitContainers = nil
	pod.Spec.Containers = []corev1.Container{*plan.Manager().DeepCopy()}
	pod.Spec.ServiceAccountName = plan.ServiceAccount()
	for i, mount := range pod.Spec.Containers[0].VolumeMounts {
		pod.Spec.Containers[0].VolumeMounts[i].MountPath = path.Join("/", mount.MountPath)
	}
	return pod
}

// omissions names the parts of the pod that a host process cannot be given.
func omissions(plan *manifest.Plan) []string {
	pod := plan.Deployment.Spec.Template.Spec
	var notes []string
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if container.Name != plan.Container {
			notes = append(notes, fmt.Sprintf("Container %s does not run on the host.", container.Name))
		}
	}
	for _, mount := range plan.Manager().VolumeMounts {
		if volume := volumeNamed(&pod, mount.Name); volume.EmptyDir == nil && projectionsOf(volume) == nil {
			notes = append(notes, fmt.Sprintf("Volume %s is an empty directory on the host.", mount.Name))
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
func podField(pod *corev1.Pod, fieldPath string) (string, error) {
	for prefix, values := range map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations} {
		if key, ok := strings.CutPrefix(fieldPath, prefix+"['"); ok {
			return values[strings.TrimSuffix(key, "']")], nil
		}
		if fieldPath == prefix {
			var lines []string
			for _, key := range slices.Sorted(maps.Keys(values)) {
				lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
			}
			return strings.Join(lines, "\n"), nil
		}
	}
	switch fieldPath {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs":
		return loopback, nil
	}
	return "", fmt.Errorf("the downward API has no field %q", fieldPath)
}

// resourceField answers the downward API's resourceFieldRef.
func resourceField(container *corev1.Container, ref *corev1.ResourceFieldSelector) (string, error) {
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
			amount = resource.MustParse("64Gi")
			if name == string(corev1.ResourceCPU) {
				amount = *resource.NewQuantity(int64(runtime.NumCPU()), resource.DecimalSI)
			}
		}
	}
	divisor := ref.Divisor.MilliValue()
	if divisor <= 0 {
		divisor = 1000
	}
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10), nil
}
