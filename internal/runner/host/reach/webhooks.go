package reach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/kube"
)

// movedPrefix and the number of a relay's port make an annotation, whose value is the port that the relay stands for.
const movedPrefix = "ctrldev.dev/port-"

func webhookResources() []schema.GroupVersionResource {
	version := admissionv1.SchemeGroupVersion
	return []schema.GroupVersionResource{version.WithResource("mutatingwebhookconfigurations"), version.WithResource("validatingwebhookconfigurations")}
}

// NoteMove records on an object that it has relay where it had port.
func NoteMove(object metav1.Object, port, relay int) {
	if port != relay {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{movedPrefix + strconv.Itoa(relay): strconv.Itoa(port)}))
	}
}

// unmoved undoes a move that was noted, and returns any other port as it is.
func unmoved(object metav1.Object, port int) int {
	if before, err := strconv.Atoi(object.GetAnnotations()[movedPrefix+strconv.Itoa(port)]); err == nil {
		return before
	}
	return port
}

// routeWebhooks is for the configurations that come from the manager and not from the overlay. Where kube-proxy
// serves their Service, they need nothing. Elsewhere they get what the overlay's got: an ExternalName, and a relay's port.
func (n *Network) routeWebhooks(ctx context.Context, relay Relay) error {
	var failures []error
	for resource, store := range n.webhooks {
		for _, configuration := range all[unstructured.Unstructured](store) {
			failures = append(failures, movePorts(ctx, n.client, resource, configuration, func(namespace, name string, port int) (int, error) {
				service := named[corev1.Service](n.services, namespace, name)
				if !n.selectsManager(service) || !n.Simulated && service.Spec.Type != corev1.ServiceTypeExternalName {
					return 0, nil
				}
				return n.routeWebhook(ctx, service, port, relay)
			}))
		}
	}
	return errors.Join(failures...)
}

// routeWebhook returns the port to call in place of one of the Service's, or 0 if there is none.
func (n *Network) routeWebhook(ctx context.Context, service *corev1.Service, called int, relay Relay) (int, error) {
	for _, port := range service.Spec.Ports {
		if own := unmoved(service, int(port.Port)); own != called {
			continue
		} else if own != int(port.Port) {
			return int(port.Port), nil
		}
		number, err := relay(service, port)
		if err == nil && number != 0 && service.Spec.Type != corev1.ServiceTypeExternalName {
			patch := fmt.Appendf(nil, `{"spec":{"type":%q,"externalName":%q}}`, corev1.ServiceTypeExternalName, n.Host.Address)
			_, err = n.client.Core.CoreV1().Services(service.Namespace).Patch(ctx, service.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return number, err
	}
	return 0, nil
}

// RestoreWebhooks gives the configurations that LeadIn has changed for a namespace their own ports again.
func RestoreWebhooks(ctx context.Context, client *kube.Client, namespace string) error {
	for _, resource := range webhookResources() {
		list, err := client.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, configuration := range list.Items {
			err := movePorts(ctx, client, resource, &configuration, func(in, _ string, port int) (int, error) {
				if in != namespace {
					return 0, nil
				}
				return port, nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// movePorts tells choose of each Service's port as the configuration's author wrote it, and writes what that returns unless it is 0.
func movePorts(ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, configuration *unstructured.Unstructured,
	choose func(namespace, name string, port int) (int, error),
) error {
	changed := configuration.DeepCopy()
	annotations := changed.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, movedPrefix) })
	changed.SetAnnotations(annotations)
	webhooks, _ := changed.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		field, _, _ := unstructured.NestedFieldNoCopy(fields, "clientConfig", "service")
		service, _ := field.(map[string]any)
		port, ok := service["port"].(int64)
		if !ok {
			continue
		}
		own := unmoved(configuration, int(port))
		chosen, err := choose(fmt.Sprint(service["namespace"]), fmt.Sprint(service["name"]), own)
		if err != nil {
			return err
		} else if chosen != 0 {
			port = int64(chosen)
		}
		service["port"] = port
		NoteMove(changed, own, int(port))
	}
	if equality.Semantic.DeepEqual(changed.Object["webhooks"], configuration.Object["webhooks"]) {
		return nil
	}
	_, err := client.Dynamic.Resource(resource).Update(ctx, changed, metav1.UpdateOptions{})
	return kube.IgnoreNotFound(err)
}
