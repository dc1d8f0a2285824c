package reach

import (
	"context"
	"fmt"
	"maps"
	"net"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

// eventPause keeps a manager that retries at once from flooding the cluster.
const eventPause = time.Second

// operandLimit leaves time to tell of an operand that does not answer.
const operandLimit = 2 * time.Second

// dialOperand connects to what answers for a simulated pod.
func (n *Network) dialOperand(ctx context.Context, pod *corev1.Pod, port int) (conn net.Conn, err error) {
	called := fmt.Sprintf("port %d of the simulated pod %s/%s", port, pod.Namespace, pod.Name)
	err = fmt.Errorf("no operand in ctrldev.yaml answers for %s", called)
	for _, operand := range n.Operands {
		if operand.AnswersFor(pod.Labels, port) {
			if conn, err = (&net.Dialer{Timeout: operandLimit}).DialContext(ctx, "tcp", strings.Replace(operand.Address, cluster.HostName, "127.0.0.1", 1)); err == nil {
				return conn, nil
			}
			err = fmt.Errorf("the operand for %s does not answer: %w", called, err)
			break
		}
	}
	n.tell(ctx, pod, port, err)
	return nil, err
}

// tell puts a failed call on the pod as an Event, where every view finds it even if the manager keeps the error to itself.
func (n *Network) tell(ctx context.Context, pod *corev1.Pod, port int, problem error) {
	name := fmt.Sprintf("ctrldev-%s-%d", pod.UID, port)
	n.mu.Lock()
	maps.DeleteFunc(n.told, func(_ string, at time.Time) bool { return time.Since(at) > eventPause })
	_, recent := n.told[name]
	if !recent {
		n.told[name] = time.Now()
	}
	n.mu.Unlock()
	if recent {
		return
	}
	event := corev1ac.Event(name, pod.Namespace).
		WithInvolvedObject(corev1ac.ObjectReference().WithAPIVersion("v1").WithKind("Pod").WithNamespace(pod.Namespace).WithName(pod.Name).WithUID(pod.UID)).
		WithSource(corev1ac.EventSource().WithComponent(kube.FieldManager)).
		WithType(corev1.EventTypeWarning).WithReason(readiness.Unanswered).WithMessage(problem.Error()).WithLastTimestamp(metav1.Now())
	// The manager has the same error whatever comes of this.
	_, _ = n.client.Core.CoreV1().Events(pod.Namespace).Apply(ctx, event, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true})
}
