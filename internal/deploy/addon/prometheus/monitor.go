package prometheus

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

const kindServiceMonitor, kindPodMonitor = "ServiceMonitor", "PodMonitor"

// monitor has the fields of a ServiceMonitor or a PodMonitor that ctrldev reads or writes.
type monitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              monitorSpec `json:"spec"`
}

type monitorSpec struct {
	Selector            metav1.LabelSelector `json:"selector"`
	NamespaceSelector   *namespaceSelector   `json:"namespaceSelector,omitempty"`
	Endpoints           []endpoint           `json:"endpoints,omitempty"`
	PodMetricsEndpoints []endpoint           `json:"podMetricsEndpoints,omitempty"`
}

type namespaceSelector struct {
	Any        bool     `json:"any,omitempty"`
	MatchNames []string `json:"matchNames,omitempty"`
}

type endpoint struct {
	Port            string              `json:"port,omitempty"`
	PortNumber      int32               `json:"portNumber,omitempty"`
	TargetPort      *intstr.IntOrString `json:"targetPort,omitempty"`
	Scheme          string              `json:"scheme,omitempty"`
	HonorLabels     bool                `json:"honorLabels,omitempty"`
	BearerTokenFile string              `json:"bearerTokenFile,omitempty"`
	TLSConfig       *tlsConfig          `json:"tlsConfig,omitempty"`
}

type tlsConfig struct {
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}

func monitorsIn(objects manifest.Set) (monitors []*monitor, err error) {
	for _, object := range objects {
		if !is(object, kindServiceMonitor) && !is(object, kindPodMonitor) {
			continue
		}
		m, err := manifest.Decode[monitor](object)
		if err != nil {
			return nil, err
		}
		monitors = append(monitors, m)
	}
	return monitors, nil
}

func (m *monitor) selects(namespace string, theirs labels.Set) bool {
	in := m.Spec.NamespaceSelector
	if in == nil || !in.Any && len(in.MatchNames) == 0 {
		in = &namespaceSelector{MatchNames: []string{m.Namespace}}
	}
	selector, err := metav1.LabelSelectorAsSelector(&m.Spec.Selector)
	return err == nil && selector.Matches(theirs) && (in.Any || slices.Contains(in.MatchNames, namespace))
}

// aim is a port of a manager's pod that a monitor asks for.
type aim struct {
	port intstr.IntOrString
	// service is nil if Prometheus finds the port in the pod's spec.
	service *corev1.Service
}

func (m *monitor) aims(w *manifest.Workload, services []*corev1.Service) (aims []aim) {
	if m.selects(w.Deployment.Namespace, w.Deployment.Spec.Template.Labels) {
		for _, e := range m.Spec.PodMetricsEndpoints {
			switch {
			case e.Port != "":
				aims = append(aims, aim{port: intstr.FromString(e.Port)})
			case e.PortNumber != 0:
				aims = append(aims, aim{port: intstr.FromInt32(e.PortNumber)})
			case e.TargetPort != nil:
				aims = append(aims, aim{port: *e.TargetPort})
			}
		}
	}
	for _, service := range services {
		for _, port := range service.Spec.Ports {
			if !m.selects(service.Namespace, service.Labels) || w.ServerOf(service, port) != w {
				continue
			}
			for _, e := range m.Spec.Endpoints {
				if e.Port == "" && e.TargetPort != nil {
					aims = append(aims, aim{port: *e.TargetPort})
				} else if e.Port == "" || e.Port == port.Name {
					aims = append(aims, aim{targetOf(port), service})
				}
			}
		}
	}
	return aims
}

func targetOf(port corev1.ServicePort) intstr.IntOrString {
	return cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
}

// declared returns the number of a port that one of the containers lists, or 0.
func declared(port intstr.IntOrString, containers ...corev1.Container) int {
	for _, container := range containers {
		for _, listed := range container.Ports {
			if port == intstr.FromInt32(listed.ContainerPort) || port == intstr.FromString(listed.Name) {
				return int(listed.ContainerPort)
			}
		}
	}
	return 0
}
