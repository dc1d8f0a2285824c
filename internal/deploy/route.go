package deploy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// simulatedNode is the local cluster's only node.
const simulatedNode = "simulated"

var calledService = regexp.MustCompile(`Post "?https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/]`)

// explainRoute replaces the advice on a webhook call that got no answer, if the fault lies on the way to its server.
func (c client) explainRoute(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	called := calledService.FindStringSubmatch(err.Error())
	if called == nil {
		return err
	}
	namespace, name := called[2], called[1]
	if simulated := c.refuseSimulated(ctx, "a webhook", namespace, name); simulated != nil {
		return simulated
	}
	service, getErr := c.Core.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if getErr != nil {
		return err
	}
	if hint := hostRouteHint(service, err); hint != "" {
		// Not wrapped, which would keep the advice that it came with.
		return failure.Hint(errors.New(err.Error()), "%s", hint)
	}
	return err
}

// hostRouteHint is for a manager on the host that a node fails to connect to.
func hostRouteHint(service *corev1.Service, err error) string {
	host := net.ParseIP(service.Spec.ExternalName)
	if host == nil || host.IsLoopback() || !mentions(err, "deadline exceeded", "Client.Timeout", "i/o timeout", "connection refused", "no route to host") {
		return ""
	}
	return fmt.Sprintf("the node calls this machine at %s; unless the manager is paused, a firewall such as ufw or firewalld is in the way: "+
		"let the engine's network `kind` in, or use `--run pod` or `--cluster local`", host)
}

// refuseSimulated fails if a Service leads to pods that are only simulated, and so will never answer webhook.
func (c client) refuseSimulated(ctx context.Context, webhook, namespace, name string) error {
	service, err := c.Core.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	leadsToPods := err == nil && service.Spec.Type != corev1.ServiceTypeExternalName && len(service.Spec.Selector) > 0
	if !leadsToPods || !c.simulatesPods(ctx) {
		return nil
	}
	return failure.Hint(
		fmt.Errorf("%s is served by %s, whose pods the local cluster only simulates", webhook, c.workloadBehind(ctx, service)),
		"use `--cluster kind`, where it runs (after `ctrldev down`, which deletes this cluster's objects); "+
			"or leave the webhook out, as `--webhooks off` does with the overlay's admission webhooks; or, if that is the manager, name it with --deployment")
}

func (c client) simulatesPods(ctx context.Context) bool {
	nodes, err := c.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	// The local cluster gets its node a moment after it has started.
	return err == nil && (len(nodes.Items) == 0 || nodes.Items[0].Name == simulatedNode)
}

// workloadBehind names the workload whose pods a Service selects.
func (c client) workloadBehind(ctx context.Context, service *corev1.Service) string {
	in := service.Namespace + "/"
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		resource := appsv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
		list, err := c.Dynamic.Resource(resource).Namespace(service.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		for _, workload := range list.Items {
			pod, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "template", "metadata", "labels")
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod)) {
				return kind + " " + in + workload.GetName()
			}
		}
	}
	return "the Service " + in + service.Name
}
