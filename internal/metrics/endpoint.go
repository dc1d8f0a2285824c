package metrics

import (
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// defaultPort is controller-runtime's.
const defaultPort = 8080

var addressFlag = regexp.MustCompile(`\s--?metrics[\w-]*(?:addr|address|port)[= ](?:\S*:)?(\d+)\b`)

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

// podPort returns the port that a flag or a port's name gives to metrics, or 0 if the flag switches them off.
func podPort(containers []corev1.Container) int {
	for _, container := range containers {
		line := " " + strings.Join(slices.Concat(container.Command, container.Args), " ")
		if matches := addressFlag.FindAllStringSubmatch(line, -1); matches != nil {
			port, _ := strconv.Atoi(matches[len(matches)-1][1])
			return port
		}
	}
	for _, container := range containers {
		for _, port := range container.Ports {
			if strings.Contains(port.Name, "metrics") {
				return int(port.ContainerPort)
			}
		}
	}
	return defaultPort
}
