package manifest

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The kinds of workload that can hold a manager.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
)

// HoldsManagers reports whether objects of a kind keep their pods running.
func HoldsManagers(kind string) bool {
	return kind == KindDeployment || kind == KindStatefulSet || kind == KindDaemonSet
}

// Ref finds a manager's container. The first release stored it without a kind.
type Ref struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace"`
	Workload  string `json:"deployment"`
	Container string `json:"container"`
}

// WorkloadKind is Kind, or its default.
func (r Ref) WorkloadKind() string { return cmp.Or(r.Kind, KindDeployment) }

// Equal reports whether two name the same container.
func (r Ref) Equal(other Ref) bool {
	r.Kind, other.Kind = r.WorkloadKind(), other.WorkloadKind()
	return r == other
}

// Manager is a container that runs a program of the project, and what the user adds to it.
type Manager struct {
	// Name is empty for the main manager, which keeps its place however its workload is renamed.
	Name string
	Ref
	// Env holds K=V, or K alone to pass on this process's variable.
	Env []string
	// Args follow the manager's own.
	Args []string
}

// Workload is one manager's part of a plan. A runner deploys it or imitates it.
type Workload struct {
	*Plan
	// Name is the manager's.
	Name string
	// Deployment also stands for a StatefulSet or a DaemonSet, with the fields that they all have. The managers of one pod share it.
	Deployment *appsv1.Deployment
	// Container names the manager's container.
	Container string
	// source has the fields that only a StatefulSet or a DaemonSet has.
	source *unstructured.Unstructured
}

// take moves a manager's workload from the plan's objects to its workloads.
func (p *Plan) take(m Manager, namespace string) (w *Workload, err error) {
	ref := m.Ref
	ref.Kind, ref.Namespace = ref.WorkloadKind(), cmp.Or(ref.Namespace, namespace)
	w = &Workload{Plan: p, Name: m.Name, Container: ref.Container}
	for _, earlier := range p.Workloads {
		if taken := earlier.Ref(); taken.Kind == ref.Kind && taken.Namespace == ref.Namespace && taken.Workload == ref.Workload {
			w.Deployment, w.source = earlier.Deployment, earlier.source
		}
	}
	if w.source == nil {
		if w.source = p.Objects.Find(ref.Kind, ref.Namespace, ref.Workload); w.source == nil {
			return nil, fmt.Errorf("the manifests have no %s %s in namespace %s", ref.Kind, ref.Workload, ref.Namespace)
		}
		if w.Deployment, err = Decode[appsv1.Deployment](w.source); err != nil {
			return nil, err
		}
		w.Deployment.Kind = KindDeployment
		p.Objects = slices.DeleteFunc(p.Objects, func(object *unstructured.Unstructured) bool { return object == w.source })
	}
	if w.Manager() == nil {
		return nil, fmt.Errorf("%s has no container %s", Describe(w.source), ref.Container)
	}
	p.Workloads = append(p.Workloads, w)
	return w, nil
}

// Ref says where the manager is.
func (w *Workload) Ref() Ref {
	ref := Ref{Kind: KindDeployment, Namespace: w.Deployment.Namespace, Workload: w.Deployment.Name, Container: w.Container}
	if w.source != nil {
		ref.Kind = w.source.GetKind()
	}
	return ref
}

// Title names the manager at the start of a sentence.
func (w *Workload) Title() string { return cmp.Or(w.Name, "The manager") }

// Copy returns the workload with a Deployment of its own.
func (w *Workload) Copy() *Workload {
	copied := *w
	copied.Deployment = w.Deployment.DeepCopy()
	return &copied
}

// Object returns the workload as it is now, in its own kind.
func (w *Workload) Object() (*unstructured.Unstructured, error) {
	common, err := Encode(w.Deployment)
	if err != nil || w.Ref().Kind == KindDeployment {
		return common, err
	}
	object := w.source.DeepCopy()
	object.Object["metadata"] = common.Object["metadata"]
	spec := fieldsAt(object.Object, "spec")
	spec["template"] = fieldsAt(common.Object, "spec", "template")
	delete(spec, "minReadySeconds")
	if object.GetKind() == KindStatefulSet {
		spec["replicas"] = int64(1)
	}
	return object, nil
}

// Claims returns the volumes that a StatefulSet adds to its first pod.
func (w *Workload) Claims() (volumes []corev1.Volume) {
	if w.source == nil {
		return nil
	}
	for _, claim := range itemsAt(fieldsAt(w.source.Object, "spec"), "volumeClaimTemplates") {
		name, _, _ := unstructured.NestedString(claim, "metadata", "name")
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + w.Deployment.Name + "-0"},
		}})
	}
	return volumes
}

// Neighbours returns the managers of this one's pod, itself among them.
func (w *Workload) Neighbours() []*Workload {
	return slices.DeleteFunc(slices.Clone(w.Workloads), func(other *Workload) bool { return other.source != w.source })
}

// Place counts the managers that come before this one in its pod.
func (w *Workload) Place() int {
	return slices.IndexFunc(w.Neighbours(), func(other *Workload) bool { return other.Name == w.Name })
}

// ServiceAccount names the manager's account, which is in the namespace of Deployment.
func (w *Workload) ServiceAccount() string {
	pod := w.Deployment.Spec.Template.Spec
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")
}

// Manager returns the manager's container, inside Deployment.
func (w *Workload) Manager() *corev1.Container {
	containers := w.Deployment.Spec.Template.Spec.Containers
	for i := range containers {
		if containers[i].Name == w.Container {
			return &containers[i]
		}
	}
	return nil
}

// ServerOf returns the manager that answers on a port of a Service, or nil. Of several that it selects, that is the first to declare the port.
func (p *Plan) ServerOf(service *corev1.Service, port corev1.ServicePort) (server *Workload) {
	for _, w := range p.Workloads {
		if len(service.Spec.Selector) == 0 || service.Namespace != w.Deployment.Namespace ||
			!labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(w.Deployment.Spec.Template.Labels)) {
			continue
		}
		if Declares(w.Manager().Ports, port) {
			return w
		}
		server = cmp.Or(server, w)
	}
	return server
}

// Declares reports whether one of a container's ports is what a Service's port leads to.
func Declares(ports []corev1.ContainerPort, port corev1.ServicePort) bool {
	target := cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
	return slices.ContainsFunc(ports, func(declared corev1.ContainerPort) bool {
		return target == intstr.FromInt32(declared.ContainerPort) || target == intstr.FromString(declared.Name)
	})
}
