package kindcluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/kube"
)

// awaitProxyScript looks for the line $0 in kube-proxy's metrics. A kind configuration may move them, so running out of time fails nothing.
const awaitProxyScript = `timeout 60 sh -c 'until curl --silent --noproxy "*" http://127.0.0.1:10249/metrics | grep -Eq "$0"; do sleep 0.1; done' "$0" || true`

// AwaitServices waits until kube-proxy has programmed each node. A pod that starts
// earlier cannot reach the API server, and a manager exits over that.
func (c *Cluster) AwaitServices(ctx context.Context) error {
	nodes, err := c.Nodes()
	if err != nil {
		return err
	}
	client, err := kube.Connect(c.project.Kubeconfig())
	if err != nil {
		return err
	}
	_, err = client.Core.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	service, err := client.Core.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return err
	}
	// Only this gauge tells a kube-proxy that has written its rules from one that is starting, in all its modes.
	synced := fmt.Sprintf(`^kubeproxy_sync_proxy_rules_last_timestamp_seconds(\{ip_family=%q\})? [1-9]`, service.Spec.IPFamilies[0])
	return kube.Each(ctx, nodes, func(ctx context.Context, node string) error {
		return c.NodeCommand(ctx, node, nil, "sh", "-c", awaitProxyScript, synced)
	})
}
