package host

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/host/reach"
)

const defaultServicePort = 443

// route leads the API server from a port of the host to one of the manager's.
type route struct {
	Relay  int `json:"relay"`
	Target int `json:"target"`
}

// serviceReference is the part of a webhook, a CRD or an APIService that names a Service.
type serviceReference struct {
	admissionv1.ServiceReference
	// fields is the reference inside its object.
	fields map[string]any
}

func (r serviceReference) port() int32 { return ptr.Deref(r.Port, defaultServicePort) }

// serviceReferences returns each place where objects make the API server call a Service.
func serviceReferences(objects manifest.Set) ([]serviceReference, error) {
	var references []serviceReference
	for _, object := range objects {
		holders, path := []any{object.Object}, []string{"spec", "service"}
		switch object.GetKind() {
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			holders, _ = object.Object["webhooks"].([]any)
			path = []string{"clientConfig", "service"}
		case "CustomResourceDefinition":
			// With one version there is nothing to convert, and often no server.
			versions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "versions")
			if list, _ := versions.([]any); len(list) < 2 {
				continue
			}
			path = []string{"spec", "conversion", "webhook", "clientConfig", "service"}
		case "APIService":
		default:
			continue
		}
		for _, holder := range holders {
			parent, _ := holder.(map[string]any)
			field, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
			fields, ok := field.(map[string]any)
			if !ok {
				continue
			}
			reference := serviceReference{fields: fields}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &reference.ServiceReference); err != nil {
				return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
			}
			references = append(references, reference)
		}
	}
	return references, nil
}

// calledPort is a port of a Service through which the API server calls the manager.
type calledPort struct {
	object     *unstructured.Unstructured
	service    *corev1.Service
	port       *corev1.ServicePort
	target     int
	references []serviceReference
}

// key names the port in a way that rerouting does not change.
func (c calledPort) key() string { return c.service.Name + "/" + c.port.Name }

func calledPorts(w *manifest.Workload) ([]calledPort, error) {
	references, err := serviceReferences(w.Objects)
	if err != nil {
		return nil, err
	}
	var called []calledPort
	for _, object := range w.Objects {
		if object.GetAPIVersion() != "v1" || object.GetKind() != "Service" {
			continue
		}
		service, err := manifest.Decode[corev1.Service](object)
		if err != nil {
			return nil, err
		}
		for i := range service.Spec.Ports {
			port := &service.Spec.Ports[i]
			callers := slices.DeleteFunc(slices.Clone(references), func(r serviceReference) bool {
				return r.Namespace != service.Namespace || r.Name != service.Name || r.port() != port.Port
			})
			target := int(port.Port)
			if port.TargetPort != (intstr.IntOrString{}) {
				target = containerPort(w.Manager(), port.TargetPort)
			}
			if len(callers) > 0 && target != 0 && w.ServerOf(service, *port) == w {
				called = append(called, calledPort{object, service, port, target, callers})
			}
		}
	}
	return called, nil
}

// reroute makes the API server dial host and relay for this port. It still calls the Service by name,
// so a certificate for that name passes, whoever issued it.
func (c calledPort) reroute(host string, relay int) (err error) {
	for _, reference := range c.references {
		reference.fields["port"] = int64(relay)
	}
	reach.NoteMove(c.object, int(c.port.Port), relay)
	c.port.Port, c.port.TargetPort = int32(relay), intstr.FromInt(c.target)
	for i := range c.service.Spec.Ports {
		c.service.Spec.Ports[i].NodePort = 0
	}
	external := corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: host,
		Ports: c.service.Spec.Ports, Selector: c.service.Spec.Selector,
	}
	c.object.Object["spec"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&external)
	return err
}

// routesOf returns the routes of a plan that has been rerouted.
func routesOf(w *manifest.Workload) ([]route, error) {
	called, err := calledPorts(w)
	var routes []route
	for _, c := range called {
		routes = append(routes, route{Relay: int(c.port.Port), Target: c.target})
	}
	return routes, err
}
