package forward

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/util"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Diagnose returns, for each forward that listens and leads nowhere at this moment, why not.
func Diagnose(ctx context.Context, project *state.Files) []error {
	if !service(project).Alive() {
		return nil
	}
	_, specs, err := load(project)
	if err != nil {
		return []error{err}
	}
	client, err := kube.Connect(project.Kubeconfig())
	if err != nil {
		return []error{err}
	}
	var problems []error
	for _, spec := range specs {
		if _, _, err := resolve(ctx, client.Core, spec); err != nil {
			problems = append(problems, fmt.Errorf("the forward to %s leads nowhere: %w", spec.Target(), err))
		}
	}
	return problems
}

// resolve finds the pod and port that a spec means at this moment.
func resolve(ctx context.Context, client kubernetes.Interface, spec Spec) (pod string, port int, err error) {
	var list metav1.ListOptions
	remote := spec.Remote
	switch spec.Type {
	case serviceType:
		service, err := client.CoreV1().Services(spec.Namespace).Get(ctx, spec.Name, metav1.GetOptions{})
		if err != nil {
			return "", 0, err
		}
		if remote, err = targetPort(service, remote); err != nil {
			return "", 0, err
		}
		list.LabelSelector = labels.Set(service.Spec.Selector).String()
	case deploymentType:
		deployment, err := client.AppsV1().Deployments(spec.Namespace).Get(ctx, spec.Name, metav1.GetOptions{})
		if err != nil {
			return "", 0, err
		}
		list.LabelSelector = metav1.FormatLabelSelector(deployment.Spec.Selector)
	default:
		list.FieldSelector = "metadata.name=" + spec.Name
	}
	pods, err := client.CoreV1().Pods(spec.Namespace).List(ctx, list)
	if err != nil {
		return "", 0, err
	}
	// A Service sends nothing to a pod that is not ready.
	chosen := choosePod(pods.Items, spec.Type == serviceType)
	if chosen == nil {
		return "", 0, fmt.Errorf("%s has no pod that is ready", spec.object())
	}
	port, err = containerPort(chosen, remote)
	return chosen.Name, port, err
}

// portError is a mistake in a spec, which waiting does not mend.
type portError struct{ error }

func targetPort(service *corev1.Service, remote intstr.IntOrString) (intstr.IntOrString, error) {
	if len(service.Spec.Selector) == 0 {
		return remote, portError{fmt.Errorf("service %s selects no pods", service.Name)}
	}
	var offered []string
	for _, port := range service.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			continue
		}
		if remote == intstr.FromInt32(port.Port) || remote == intstr.FromString(port.Name) {
			return port.TargetPort, nil
		}
		offered = append(offered, strings.TrimSpace(fmt.Sprint(port.Port, " ", port.Name)))
	}
	return remote, portError{fmt.Errorf("service %s has no TCP port %s; it has: %s", service.Name, remote.String(), strings.Join(offered, ", "))}
}

func containerPort(pod *corev1.Pod, remote intstr.IntOrString) (int, error) {
	if remote.Type == intstr.Int {
		return remote.IntValue(), nil
	}
	if port, err := util.LookupContainerPortNumberByName(*pod, remote.StrVal); err == nil {
		return int(port), nil
	}
	return 0, portError{fmt.Errorf("pod %s has no port named %s", pod.Name, remote.StrVal)}
}

func choosePod(pods []corev1.Pod, mustBeReady bool) *corev1.Pod {
	return kube.BestPod(slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || mustBeReady && !podutils.IsPodReady(&pod)
	}))
}
