package host

import (
	"context"
	"log"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// redialPause follows the loss of the tunnel, and each attempt while its pod starts.
const redialPause = 500 * time.Millisecond

// prepareTunnel does without one that cannot be had, unless it is needed.
func (r *Runner) prepareTunnel(ctx context.Context, needed bool) (err error) {
	if r.tunnel != nil {
		return nil
	}
	if r.tunnel, err = r.opts.Tunnel(ctx); err != nil {
		r.tunnel = nil
	}
	if err != nil && !needed {
		r.ui.Debugf("The manager's Services will lead nowhere: %v", err)
		return ctx.Err()
	}
	return err
}

// tunnelPod makes the manager's Pod a real one, which runs only the tunnel. With its labels and ports, the Services need no change.
func tunnelPod(pod *corev1.Pod, tunnel corev1.Container) *corev1.Pod {
	pod = pod.DeepCopy()
	security := &corev1.PodSecurityContext{}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			port.HostPort = 0
			if tunnel.Ports = append(tunnel.Ports, port); port.ContainerPort < 1024 {
				security.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}
			}
		}
	}
	pod.Spec = corev1.PodSpec{
		Containers: []corev1.Container{tunnel}, SecurityContext: security, TerminationGracePeriodSeconds: new(int64(0)),
		ServiceAccountName: pod.Spec.ServiceAccountName, AutomountServiceAccountToken: new(false),
		ImagePullSecrets: pod.Spec.ImagePullSecrets, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations,
	}
	delete(pod.Annotations, "kubectl.kubernetes.io/default-container")
	noteDigest(&pod.ObjectMeta, []any{pod.Annotations[digestAnnotation], tunnel})
	return pod
}

// tunnelledPorts are those that are known to be the manager's. Any other of this machine may be another program's.
func (s *spec) tunnelledPorts() []int {
	ports := sets.New(s.servingPorts()...)
	for _, port := range s.container().Ports {
		if _, placed := s.Ports[int(port.ContainerPort)]; placed {
			ports.Insert(int(port.ContainerPort))
		}
	}
	if port, served := s.Names["metrics"]; served {
		ports.Insert(port)
	}
	return sets.List(ports)
}

// keepTunnel takes the calls to the manager's Pod, and connects again whenever it must, until ctx ends.
func (s *supervisor) keepTunnel(ctx context.Context) error {
	if s.spec.Tunnel == nil {
		return nil
	}
	key, err := agent.LoadKey(ctx, s.dir.project())
	if err != nil {
		return err
	}
	pod := agent.NewClient(key, func(ctx context.Context) (net.Conn, error) {
		return forward.DialPod(ctx, s.client.Config, s.spec.Pod.Namespace, s.spec.Pod.Name, agent.TunnelPort)
	})
	go func() {
		for lastProblem := ""; proc.Sleep(ctx, redialPause) == nil; {
			err := pod.Tunnel(ctx, s.spec.tunnelledPorts(), func(ctx context.Context, port int, caller net.Conn) {
				passCall(ctx, caller, address(loopback, s.spec.hostPort(port)), s.holding)
			})
			if err.Error() != lastProblem {
				lastProblem = err.Error()
				log.Printf("the tunnel is down: %v", err)
			}
		}
	}()
	return nil
}
