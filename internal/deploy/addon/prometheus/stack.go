// Package prometheus is the add-on of that name: kube-prometheus-stack, a dashboard, and what has the managers scraped.
package prometheus

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// Name is the add-on's shorthand.
const Name = "prometheus"

const group = "monitoring.coreos.com"

//go:embed values.yaml
var values []byte

// Chart returns the pinned chart, with values for a laptop.
func Chart() render.Chart {
	return render.Chart{
		Source: "oci://ghcr.io/prometheus-community/charts/kube-prometheus-stack", Version: "88.5.3",
		Values: []render.Values{{Text: values}},
	}
}

// Stack is a rendering of the chart. Its names are read from the objects, since the user's values can change them all.
type Stack struct {
	// Objects are the chart's and ctrldev's additions.
	Objects manifest.Set
	// Server is the Prometheus among them.
	Server *unstructured.Unstructured
	// Forwards lead to Prometheus, and to Grafana if there is one, in the form of --forward.
	Forwards []string
}

// NewStack completes what the chart has rendered for a namespace.
func NewStack(objects manifest.Set, namespace string) (*Stack, error) {
	server := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return is(object, "Prometheus") })
	if server < 0 {
		return nil, failure.Hint(errors.New("its chart deploys no Prometheus"),
			"`from` must name kube-prometheus-stack, and `values` must leave prometheus.enabled on and agentMode off")
	}
	s := &Stack{Objects: slices.Clone(objects), Server: objects[server]}
	s.Server.SetNamespace(cmp.Or(s.Server.GetNamespace(), namespace))
	// The NetworkPolicy that kubebuilder scaffolds admits scrapes from namespaces with this label.
	additions := []any{&corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: manifest.KindNamespace},
		ObjectMeta: metav1.ObjectMeta{Name: s.Server.GetNamespace(), Labels: map[string]string{"metrics": "enabled"}},
	}}
	services, err := servicesIn(objects)
	if err != nil {
		return nil, err
	}
	for _, program := range []string{"prometheus", "grafana"} {
		i := slices.IndexFunc(services, func(service *corev1.Service) bool {
			return service.Spec.Selector["app.kubernetes.io/name"] == program && service.Spec.ClusterIP != corev1.ClusterIPNone && len(service.Spec.Ports) > 0
		})
		if i < 0 {
			continue
		}
		in := cmp.Or(services[i].Namespace, namespace)
		s.Forwards = append(s.Forwards, fmt.Sprintf("%s/service/%s:%d", in, services[i].Name, services[i].Spec.Ports[0].Port))
		if program == "grafana" {
			additions = append(additions, dashboardConfigMap(in, services[i].Name+"-controllers"))
		}
	}
	added, err := encode(additions...)
	s.Objects = append(s.Objects, added...)
	return s, err
}

// KeepTo has Prometheus heed only the monitors and rules in these namespaces and its own, unless the user's values have chosen.
// On a shared cluster it would otherwise scrape everything that anyone has.
func (s *Stack) KeepTo(namespaces []string) (manifest.Set, error) {
	selector, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
		Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: append(slices.Clone(namespaces), s.Server.GetNamespace()),
	}}})
	if err != nil {
		return nil, err
	}
	server := s.Server.DeepCopy()
	for _, kind := range []string{"serviceMonitor", "podMonitor", "probe", "rule", "scrapeConfig"} {
		field := kind + "NamespaceSelector"
		if chosen, _, _ := unstructured.NestedMap(server.Object, "spec", field); len(chosen) > 0 {
			continue
		}
		if err := unstructured.SetNestedMap(server.Object, selector, "spec", field); err != nil {
			return nil, err
		}
	}
	objects := slices.Clone(s.Objects)
	objects[slices.Index(objects, s.Server)] = server
	return objects, nil
}

func is(object *unstructured.Unstructured, kind string) bool {
	return object.GetKind() == kind && object.GroupVersionKind().Group == group
}

func servicesIn(objects manifest.Set) (services []*corev1.Service, err error) {
	for _, object := range objects {
		if object.GetAPIVersion() != "v1" || object.GetKind() != "Service" {
			continue
		}
		service, err := manifest.Decode[corev1.Service](object)
		if err != nil {
			return nil, err
		}
		services = append(services, service)
	}
	return services, nil
}

func encode(typed ...any) (objects manifest.Set, err error) {
	for _, one := range typed {
		object, err := manifest.Encode(one)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
