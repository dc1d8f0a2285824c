package host

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// hostLabel marks the Deployment, ReplicaSet and Pod that stand for the process.
	hostLabel = "ctrldev.dev/host"
	// digestAnnotation says what the Deployment or the Pod was made from.
	digestAnnotation = "ctrldev.dev/digest"
	// programAnnotation names the manager that they stand for, unless that is the main one.
	programAnnotation = "ctrldev.dev/program"
	// noScheduler keeps a pod off every node, so that no kubelet starts it, pulls for it or gives it an address.
	noScheduler = "ctrldev-host"
	// templateHash takes the place of the hash in the names of a Deployment's ReplicaSet and pods.
	templateHash = "host"
)

func podName(deployment string) string { return deployment + "-" + templateHash }

// mark labels an object as ours. The value fits no other object, since managers copy their own labels to what they create.
func mark(object *metav1.ObjectMeta) {
	metav1.SetMetaDataLabel(object, hostLabel, state.Digest(object.Namespace, object.Name))
}

func noteDigest(object *metav1.ObjectMeta, madeFrom any) {
	text, _ := json.Marshal(madeFrom) // API types always encode
	metav1.SetMetaDataAnnotation(object, digestAnnotation, state.Digest(string(text)))
}

func marked(object metav1.Object) bool {
	return object.GetLabels()[hostLabel] == state.Digest(object.GetNamespace(), object.GetName())
}

// workloadOf returns the manager's workload as a Deployment that runs nothing. It is paused, so that it makes no ReplicaSet of its own.
func workloadOf(w *manifest.Workload) *appsv1.Deployment {
	from := w.Deployment.DeepCopy()
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: from.Namespace, Name: from.Name, Labels: from.Labels, Annotations: from.Annotations},
		Spec:       from.Spec,
	}
	deployment.Spec.Paused, deployment.Spec.Replicas = true, new(int32(1))
	pod := &deployment.Spec.Template.Spec
	pod.SchedulerName, pod.NodeName, pod.Volumes = noScheduler, "", append(pod.Volumes, w.Claims()...)
	if w.Place() > 0 {
		deployment.Name += "-" + w.Container
	}
	if w.Name != "" {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, programAnnotation, manager.Program(w.Name))
		metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, programAnnotation, manager.Program(w.Name))
	}
	for i := range pod.Containers {
		pod.Containers[i].Image = cmp.Or(pod.Containers[i].Image, pod.Containers[i].Name)
	}
	mark(&deployment.ObjectMeta)
	noteDigest(&deployment.ObjectMeta, deployment)
	return deployment
}

func replicaSetFor(deployment *appsv1.Deployment, owner metav1.OwnerReference) *appsv1.ReplicaSet {
	from := deployment.Spec.DeepCopy()
	hash := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: templateHash}
	from.Template.Labels, from.Selector.MatchLabels = labels.Merge(from.Template.Labels, hash), labels.Merge(from.Selector.MatchLabels, hash)
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: podName(deployment.Name), Labels: labels.Merge(from.Template.Labels, nil),
			Annotations: from.Template.Annotations, OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: from.Replicas, Selector: from.Selector, Template: from.Template},
	}
	mark(&set.ObjectMeta)
	return set
}

func podFor(deployment *appsv1.Deployment) *corev1.Pod {
	template := deployment.Spec.Template.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: podName(deployment.Name), Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, templateHash)
	mark(&pod.ObjectMeta)
	noteDigest(&pod.ObjectMeta, deployment.Spec.Template)
	return pod
}

// modest returns the pod without what admission may refuse: it asks for no resources and no class, and meets the strictest Pod Security Standard.
func modest(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	spec := &pod.Spec
	spec.PriorityClassName, spec.Priority, spec.RuntimeClassName, spec.Resources = "", nil, nil, nil
	spec.HostNetwork, spec.HostPID, spec.HostIPC = false, false, false
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for i, volume := range spec.Volumes {
		if projectionsOf(volume.VolumeSource) == nil {
			spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	// A quota refuses a container that leaves these unstated.
	nothing := corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			container.Resources = corev1.ResourceRequirements{Requests: nothing, Limits: nothing}
			container.SecurityContext = &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}
			for j := range container.Ports {
				container.Ports[j].HostPort = 0
			}
		}
	}
	return pod
}

// runningStatus has no address, which keeps the pod out of every Service.
func runningStatus(pod *corev1.Pod) corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass, StartTime: &now, Message: "The manager runs on the host."}
	for _, condition := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return status
}
