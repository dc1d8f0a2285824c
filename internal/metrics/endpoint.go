package metrics

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

func findEndpoint(ctx context.Context, client *kube.Client, status manager.Status) (dialer, error) {
	port := status.Ports["metrics"]
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	}
	if status.Run == manager.Pod {
		namespace, name, _ := strings.Cut(status.Where, "/")
		pod, err := client.Core.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		own := slices.DeleteFunc(slices.Clone(pod.Spec.Containers), func(c corev1.Container) bool { return c.Name != status.Container })
		// Its own container is asked first, and then a proxy beside it.
		port = podPort(append(own, pod.Spec.Containers...))
		dial = func(ctx context.Context) (net.Conn, error) {
			return forward.DialPod(ctx, client.Config, namespace, name, port)
		}
	}
	if port == 0 {
		return nil, failure.Hint(errors.New("the manager serves no metrics"), "switch them on, for example with `ctrldev up -- --metrics-bind-address=:8443`")
	}
	return dial, nil
}

// podPort returns 0 if a flag switches the metrics off.
func podPort(containers []corev1.Container) int {
	if port, stated := manifest.MetricsPort(containers...); stated {
		return port
	}
	return manifest.DefaultMetricsPort
}
