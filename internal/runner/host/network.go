package host

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/host/reach"
)

const networkSocket = "host-net.sock"

// joinNetwork has the manager reach the cluster's names and addresses, and the cluster reach the manager's Services, until ctx ends.
func (s *supervisor) joinNetwork(ctx context.Context) error {
	path, err := socketPath(s.dir, networkSocket)
	if err != nil {
		return err
	}
	_ = os.Remove(path) // left by a supervisor that was killed
	socket, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	// It closes late, when the path may be the next supervisor's.
	socket.(*net.UnixListener).SetUnlinkOnClose(false)
	network := reach.Follow(ctx, s.client, reach.Options{
		Pod: s.spec.Pod, Server: s.spec.Server, Host: cluster.Host{Address: s.spec.HostAddress, Listen: s.spec.RelayHost},
		Simulated: s.spec.Simulated, Operands: s.spec.Operands,
	})
	divert.ServeNetwork(ctx, socket, network)
	if s.client.Guest == nil {
		go network.LeadIn(ctx, s.serviceRelays(ctx))
	}
	return nil
}

// serviceRelays opens each relay when it is first asked for. The next supervisor picks the same ports, if they are free.
func (s *supervisor) serviceRelays(ctx context.Context) reach.Relay {
	opened := map[string]int{}
	return func(service *corev1.Service, port corev1.ServicePort) (_ int, err error) {
		target := s.spec.target(service, port)
		key := fmt.Sprint(service.Name, port.Port, target)
		if target != 0 && opened[key] == 0 {
			planned := slices.Collect(maps.Values(s.spec.Ports))
			opened[key], err = sparePort(string(s.dir)+key, func(relay int) bool {
				return !slices.Contains(planned, relay) &&
					relayCalls(ctx, address(s.spec.RelayHost, relay), address(loopback, s.spec.hostPort(target)), s.holding) == nil
			})
		}
		return opened[key], err
	}
}

// rival is another manager of the namespace, which a Service may select too.
type rival struct {
	Labels map[string]string      `json:"labels"`
	Ports  []corev1.ContainerPort `json:"ports"`
	// Earlier says that it comes first in the plan.
	Earlier bool `json:"earlier"`
}

func rivalsOf(w *manifest.Workload) (rivals []rival) {
	for i, other := range w.Workloads {
		if other != w && other.Deployment.Namespace == w.Deployment.Namespace {
			rivals = append(rivals, rival{other.Deployment.Spec.Template.Labels, other.Manager().Ports, i < slices.Index(w.Workloads, w)})
		}
	}
	return rivals
}

// target returns the port of the manager that a Service's port means, or 0 if that may be another container's.
// Between managers it decides as manifest.Plan.ServerOf does.
func (s *spec) target(service *corev1.Service, port corev1.ServicePort) int {
	target := containerPort(s.container(), port.TargetPort)
	_, placed := s.Ports[target]
	declared := manifest.Declares(s.container().Ports, port)
	ceded := slices.ContainsFunc(s.Rivals, func(r rival) bool {
		theirs := manifest.Declares(r.Ports, port)
		return labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(r.Labels)) && (theirs && !declared || theirs == declared && r.Earlier)
	})
	if port.Protocol == corev1.ProtocolTCP && !ceded && (placed || declared || len(s.Pod.Spec.Containers) == 1) {
		return target
	}
	return 0
}
