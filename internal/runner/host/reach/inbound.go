package reach

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// managerLabel marks the EndpointSlices that lead to one manager.
	managerLabel = "ctrldev.dev/manager"
	// A pause follows each pass, so that a manager which undoes its writes starts no race.
	passPause, retryPause = 100 * time.Millisecond, time.Second
)

// Relay returns the port of Host.Listen that leads to the manager for a port of one of its Services, or 0 if the
// manager is not what serves that port. It gives the same answer each time.
type Relay func(service *corev1.Service, port corev1.ServicePort) (int, error)

// LeadIn keeps the way open from the cluster to the manager's Services, until ctx ends.
func (n *Network) LeadIn(ctx context.Context, relay Relay) {
	<-n.listed
	var lastProblem string
	for {
		var retry <-chan time.Time
		if err := errors.Join(n.publish(ctx, relay), n.routeWebhooks(ctx, relay)); err != nil {
			if retry = time.After(retryPause); err.Error() != lastProblem {
				log.Printf("leading calls to the manager: %v", err)
			}
			lastProblem = err.Error()
		}
		if proc.Sleep(ctx, passPause) != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-n.changed:
		case <-retry:
		}
	}
}

func (n *Network) selectsManager(service *corev1.Service) bool {
	return service != nil && service.Namespace == n.Pod.Namespace && len(service.Spec.Selector) > 0 &&
		labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(n.Pod.Labels))
}

// publish gives each of the manager's Services one more EndpointSlice, so that kube-proxy sends its calls to the host
// and the Service stays as it is. The manager's Pod owns them, so they go when it does.
func (n *Network) publish(ctx context.Context, relay Relay) error {
	pod := named[corev1.Pod](n.pods, n.Pod.Namespace, n.Pod.Name)
	if n.Simulated || n.Host.Address == "" || pod == nil {
		return nil
	}
	client, mark := n.client.Core.DiscoveryV1().EndpointSlices(pod.Namespace), state.Digest(pod.Name, n.Pod.Spec.Containers[0].Name)
	var wanted []string
	var failures []error
	for _, service := range all[corev1.Service](n.services) {
		// Without an address of its own, a Service has no ports that could be translated.
		if !n.selectsManager(service) || net.ParseIP(service.Spec.ClusterIP) == nil {
			continue
		}
		slice, err := n.sliceFor(service, pod, mark, relay)
		if err != nil || len(slice.Ports) == 0 {
			failures = append(failures, err)
			continue
		}
		wanted = append(wanted, slice.Name)
		if named[discoveryv1.EndpointSlice](n.endpoints, pod.Namespace, slice.Name) == nil {
			if _, err := client.Create(ctx, slice, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
				failures = append(failures, err)
			}
		}
	}
	for _, slice := range all[discoveryv1.EndpointSlice](n.endpoints) {
		if slice.Namespace == pod.Namespace && slice.Labels[managerLabel] == mark && !slices.Contains(wanted, slice.Name) {
			failures = append(failures, kube.IgnoreNotFound(client.Delete(ctx, slice.Name, metav1.DeleteOptions{})))
		}
	}
	return errors.Join(failures...)
}

// sliceFor returns a slice whose name changes with its content.
func (n *Network) sliceFor(service *corev1.Service, pod *corev1.Pod, mark string, relay Relay) (*discoveryv1.EndpointSlice, error) {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: kube.FieldManager, managerLabel: mark},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{n.Host.Address}}},
	}
	content := []string{mark, string(pod.UID), n.Host.Address}
	for _, port := range service.Spec.Ports {
		number, err := relay(service, port)
		if err != nil {
			return nil, err
		} else if number != 0 {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Port: new(int32(number))})
			content = append(content, fmt.Sprint(port.Name, " ", number))
		}
	}
	slice.Name = service.Name + "-host-" + state.Digest(content...)
	return slice, nil
}
