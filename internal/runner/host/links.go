package host

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// serviceLinks returns the variables by which the kubelet tells a pod of the API server, and of the Services of its namespace.
func serviceLinks(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, server string) (map[string]string, error) {
	links := map[string]string{}
	if ptr.Deref(pod.Spec.EnableServiceLinks, true) {
		services, err := client.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing the manager's Services: %w", err)
		}
		for _, service := range services.Items {
			addLinks(links, service.Name, service.Spec.ClusterIP, service.Spec.Ports)
		}
	}
	address, err := url.Parse(server)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseInt(cmp.Or(address.Port(), "443"), 10, 32)
	addLinks(links, "kubernetes", address.Hostname(), []corev1.ServicePort{{Name: "https", Port: int32(port)}})
	return links, err
}

func addLinks(links map[string]string, service, host string, ports []corev1.ServicePort) {
	if host == "" || host == corev1.ClusterIPNone {
		return
	}
	set := func(name, value string) {
		links[strings.ToUpper(strings.ReplaceAll(service+"_"+name, "-", "_"))] = value
	}
	set("service_host", host)
	for i, port := range ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
		link, prefix := protocol+"://"+net.JoinHostPort(host, number), "port_"+number+"_"+protocol
		if i == 0 {
			set("service_port", number)
			set("port", link)
		}
		if port.Name != "" {
			set("service_port_"+port.Name, number)
		}
		set(prefix, link)
		set(prefix+"_proto", protocol)
		set(prefix+"_port", number)
		set(prefix+"_addr", host)
	}
}
