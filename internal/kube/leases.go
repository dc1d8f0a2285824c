package kube

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LeaderAnnotation holds the lock of managers built on controller-runtime before v0.12, alone or beside a Lease.
const LeaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

// randomName is how leaders call themselves: a UUID, which controller-runtime puts after the host's name.
var randomName = regexp.MustCompile(`^(.*)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// ReleaseLeases frees the leader-election locks of a manager that has stopped, so that the next one leads at once.
// hostPrefix is how its host name starts: the name of its Deployment, of its Pod, or of this machine.
func (c *Client) ReleaseLeases(ctx context.Context, hostPrefix string) error {
	// Pods keep only this much of their Deployment's name.
	const longestPrefix = 58
	hostPrefix = hostPrefix[:min(len(hostPrefix), longestPrefix)]

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.releaseLeases(ctx, hostPrefix) })
	group.Go(func() error { return c.releaseConfigMaps(ctx, hostPrefix) })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("releasing the manager's leadership: %w", err)
	}
	return nil
}

func (c *Client) releaseLeases(ctx context.Context, hostPrefix string) error {
	leases, err := c.Core.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	taken := c.takenLeases()
	return Each(ctx, leases.Items, func(ctx context.Context, lease coordinationv1.Lease) error {
		if !taken.heldByManager(&lease, hostPrefix) {
			return nil
		}
		// This is what a leader writes when it steps down.
		_, err := c.Core.CoordinationV1().Leases(lease.Namespace).Patch(ctx, lease.Name, types.MergePatchType,
			[]byte(`{"spec":{"holderIdentity":"","leaseDurationSeconds":1}}`), metav1.PatchOptions{})
		return IgnoreNotFound(err)
	})
}

func (t *TakenLeases) heldByManager(lease *coordinationv1.Lease, hostPrefix string) bool {
	// A control plane on this machine has the same host name as a manager on it.
	controlPlane := lease.Namespace == corev1.NamespaceNodeLease || lease.Namespace == metav1.NamespaceSystem &&
		slices.ContainsFunc([]string{"kube-", "apiserver-", "cloud-controller-manager"}, func(prefix string) bool {
			return strings.HasPrefix(lease.Name, prefix)
		})
	holder := lease.Spec.HolderIdentity
	if controlPlane || holder == nil || *holder == "" || lease.Spec.AcquireTime == nil {
		return false
	}
	named, random := strings.HasPrefix(*holder, hostPrefix), randomName.FindStringSubmatch(*holder)
	if t.takers != nil {
		// A manager may also write Leases in the name of its operands.
		_, taken := t.takers[lease.Namespace+"/"+lease.Name]
		return taken && (named || random != nil)
	}
	// Nothing is recorded under check. The name that ctrldev gives the manager's program is then the best evidence.
	return named || random != nil && random[1] == "" && slices.ContainsFunc(lease.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "manager"
	})
}

func (t *TakenLeases) lockedByManager(configMap metav1.ObjectMeta, hostPrefix string) bool {
	_, taken := t.takers[configMap.Namespace+"/"+ConfigMapLock(configMap.Name)]
	return (taken || t.takers == nil) && strings.Contains(configMap.Annotations[LeaderAnnotation], `"holderIdentity":"`+hostPrefix)
}

// ConfigMapLock returns the name under which such a lock is noted, which no Lease can have.
func ConfigMapLock(name string) string { return "configmap/" + name }

func (c *Client) releaseConfigMaps(ctx context.Context, hostPrefix string) error {
	configMaps := c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	list, err := configMaps.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	taken := c.takenLeases()
	return Each(ctx, list.Items, func(ctx context.Context, lock metav1.PartialObjectMetadata) error {
		if !taken.lockedByManager(lock.ObjectMeta, hostPrefix) {
			return nil
		}
		_, err := configMaps.Namespace(lock.Namespace).Patch(ctx, lock.Name, types.MergePatchType,
			[]byte(`{"metadata":{"annotations":{"`+LeaderAnnotation+`":null}}}`), metav1.PatchOptions{})
		return IgnoreNotFound(err)
	})
}
