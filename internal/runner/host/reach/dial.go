package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// dialLimit takes the place of the caller's own time-out, which is not known here.
const dialLimit = 10 * time.Second

// target is a port of a pod, or else of a host that is dialled directly. It is zero for the rest of the world.
type target struct {
	pod  *corev1.Pod
	host string
	port int
}

// Dial connects to a Service or a pod. For any other address it returns neither a connection nor an error.
func (n *Network) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	<-n.listed
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	var to target
	err := proc.Poll(ctx, lag, func() (_ bool, err error) {
		to, err = n.route(address)
		return err == nil, err
	})
	switch {
	case err != nil || to == target{}:
		return nil, err
	case to.pod == nil:
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(to.host, strconv.Itoa(to.port)))
	case n.Simulated:
		return n.dialOperand(ctx, to.pod, to.port)
	}
	return forward.DialPod(ctx, n.client.Config, to.pod.Namespace, to.pod.Name, to.port)
}

func (n *Network) route(address netip.AddrPort) (target, error) {
	ip, port := address.Addr().String(), int(address.Port())
	for _, service := range all[corev1.Service](n.services) {
		if slices.Contains(service.Spec.ClusterIPs, ip) {
			return n.routeService(service, port)
		}
	}
	for _, pod := range all[corev1.Pod](n.pods) {
		if answersAt(pod, ip, port) {
			return target{pod: pod, port: port}, nil
		}
	}
	// A call to a pod that has gone must neither hang nor leave the machine.
	if n.inRange(address.Addr()) {
		return target{}, errors.New("no pod or Service has this address")
	}
	return target{}, nil
}

func answersAt(pod *corev1.Pod, ip string, port int) bool {
	// A pod that has ended still shows its address, which another may have by now.
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || !slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: ip}) {
		return false
	}
	// The node's other ports are not the pod's.
	return !pod.Spec.HostNetwork || slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(declared corev1.ContainerPort) bool { return int(declared.ContainerPort) == port })
	})
}

// routeService picks one of the ready endpoints at random, as kube-proxy does.
func (n *Network) routeService(service *corev1.Service, port int) (target, error) {
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == port && p.Protocol == corev1.ProtocolTCP })
	if i < 0 {
		return target{}, fmt.Errorf("the Service %s/%s has no TCP port %d", service.Namespace, service.Name, port)
	}
	if service.Namespace == metav1.NamespaceDefault && service.Name == "kubernetes" {
		return n.apiServer()
	}
	var targets []target
	for _, slice := range n.slicesOf(service) {
		j := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return p.Port != nil && ptr.Deref(p.Name, "") == service.Spec.Ports[i].Name
		})
		for _, endpoint := range slice.Endpoints {
			if j < 0 || !ready(endpoint) {
				continue
			}
			to := target{host: n.fromHost(endpoint.Addresses[0]), port: int(*slice.Ports[j].Port)}
			if ref := endpoint.TargetRef; ref != nil && ref.Kind == "Pod" {
				if to.pod = named[corev1.Pod](n.pods, cmp.Or(ref.Namespace, slice.Namespace), ref.Name); to.pod == nil {
					continue
				}
			}
			targets = append(targets, to)
		}
	}
	if len(targets) == 0 {
		return target{}, fmt.Errorf("the Service %s/%s has no pod that is ready", service.Namespace, service.Name)
	}
	return targets[rand.IntN(len(targets))], nil
}

func (n *Network) apiServer() (target, error) {
	server, err := url.Parse(n.Server)
	if err != nil {
		return target{}, err
	}
	port, err := strconv.Atoi(cmp.Or(server.Port(), "443"))
	return target{host: server.Hostname(), port: port}, err
}
