package host

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// strictPods refuses a privileged pod, and has a quota that lags.
type strictPods struct {
	corev1client.PodInterface
	quotaLag int
}

func (s *strictPods) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	if pod.Spec.Containers[0].SecurityContext.Privileged != nil {
		return nil, apierrors.NewForbidden(pods.GroupResource(), pod.Name, errors.New("violates PodSecurity"))
	}
	if s.quotaLag--; s.quotaLag >= 0 {
		return nil, apierrors.NewForbidden(pods.GroupResource(), pod.Name, errors.New("exceeded quota"))
	}
	return pod, nil
}

func TestTheModestPodWaitsForAQuotaThatLags(t *testing.T) {
	wanted := testPod(t, `{name: manager, securityContext: {privileged: true}}`, `[]`)
	pod, err := admitPod(t.Context(), &strictPods{quotaLag: 2}, wanted)
	check(t, pod, err, modest(wanted), "")
}
