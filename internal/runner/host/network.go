package host

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/cluster"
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
	go network.LeadIn(ctx, s.serviceRelays(ctx))
	return nil
}

// serviceRelays opens each relay when it is first asked for. The next supervisor picks the same ports, if they are free.
func (s *supervisor) serviceRelays(ctx context.Context) reach.Relay {
	opened := map[string]int{}
	return func(service *corev1.Service, port corev1.ServicePort) (_ int, err error) {
		target := s.spec.target(port)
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

// target returns the port of the manager that a Service's port means, or 0 if that may be another container's.
func (s *spec) target(port corev1.ServicePort) int {
	target := containerPort(s.container(), port.TargetPort)
	_, placed := s.Ports[target]
	declared := slices.ContainsFunc(s.container().Ports, func(p corev1.ContainerPort) bool { return int(p.ContainerPort) == target })
	if port.Protocol == corev1.ProtocolTCP && (placed || declared || len(s.Pod.Spec.Containers) == 1) {
		return target
	}
	return 0
}
