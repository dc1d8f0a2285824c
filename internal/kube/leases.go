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
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// LeaderAnnotation holds the lock of managers built on controller-runtime before v0.12, alone or beside a Lease.
const LeaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

// randomName is how leaders call themselves: a UUID, which controller-runtime puts after the host's name.
var randomName = regexp.MustCompile(`^(.*)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Leader is a manager, by the marks that it leaves on a lock.
type Leader struct {
	// Host is how its host name starts: the name of its workload, of its Pod, or of this machine.
	Host string `json:"host"`
	// Program is the name of its executable.
	Program string `json:"program"`
	// Peers are the project's other managers, which go on running.
	Peers []Leader `json:"peers,omitempty"`
}

// LeaderOf says how a manager's locks are told from those of the project's others.
func LeaderOf(w *manifest.Workload) Leader {
	leader := Leader{Host: w.Deployment.Name, Program: manager.Program(w.Name)}
	for _, peer := range w.Workloads {
		if peer.Name != w.Name {
			leader.Peers = append(leader.Peers, Leader{Host: peer.Deployment.Name, Program: manager.Program(peer.Name)})
		}
	}
	return leader
}

// names reports whether a holder's name is one of this manager's host.
func (l Leader) names(holder string) bool {
	// Pods keep only this much of their workload's name.
	const longestPrefix = 58
	return strings.HasPrefix(holder, l.Host[:min(len(l.Host), longestPrefix)])
}

func (l Leader) wrote(lock metav1.ObjectMeta) bool {
	return len(lock.ManagedFields) > 0 && l.Program == slices.MaxFunc(lock.ManagedFields, func(a, b metav1.ManagedFieldsEntry) int {
		return ptr.Deref(a.Time, metav1.Time{}).Compare(ptr.Deref(b.Time, metav1.Time{}).Time)
	}).Manager
}

// leavesToPeer reports whether a lock is another manager's, which would exit if it lost it.
func (l Leader) leavesToPeer(lock metav1.ObjectMeta, holder string) bool {
	return slices.ContainsFunc(l.Peers, func(peer Leader) bool {
		if peer.names(holder) && (!l.names(holder) || len(peer.Host) > len(l.Host)) {
			return true
		}
		return peer.wrote(lock) && !l.wrote(lock) && (!l.names(holder) || peer.Host == l.Host)
	})
}

// ReleaseLeases frees the leader-election locks of a manager that has stopped, so that the next one leads at once.
func (c *Client) ReleaseLeases(ctx context.Context, leader Leader) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, namespace := range c.Namespaces() {
		group.Go(func() error { return c.releaseLeases(ctx, namespace, leader) })
	}
	if c.Guest == nil {
		group.Go(func() error { return c.releaseConfigMaps(ctx, leader) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("releasing the manager's leadership: %w", err)
	}
	return nil
}

func (c *Client) releaseLeases(ctx context.Context, namespace string, leader Leader) error {
	leases, err := c.Core.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	taken := c.takenLeases()
	return Each(ctx, leases.Items, func(ctx context.Context, lease coordinationv1.Lease) error {
		if !taken.heldByManager(&lease, leader) {
			return nil
		}
		// This is what a leader writes when it steps down.
		_, err := c.Core.CoordinationV1().Leases(lease.Namespace).Patch(ctx, lease.Name, types.MergePatchType,
			[]byte(`{"spec":{"holderIdentity":"","leaseDurationSeconds":1}}`), metav1.PatchOptions{})
		return IgnoreNotFound(err)
	})
}

func (t *TakenLeases) heldByManager(lease *coordinationv1.Lease, leader Leader) bool {
	// A control plane on this machine has the same host name as a manager on it.
	controlPlane := lease.Namespace == corev1.NamespaceNodeLease || lease.Namespace == metav1.NamespaceSystem &&
		slices.ContainsFunc([]string{"kube-", "apiserver-", "cloud-controller-manager"}, func(prefix string) bool {
			return strings.HasPrefix(lease.Name, prefix)
		})
	holder := lease.Spec.HolderIdentity
	if controlPlane || holder == nil || *holder == "" || lease.Spec.AcquireTime == nil || leader.leavesToPeer(lease.ObjectMeta, *holder) {
		return false
	}
	named, random := leader.names(*holder), randomName.FindStringSubmatch(*holder)
	_, taken := t.takers[lease.Namespace+"/"+lease.Name]
	if t.shared {
		// Only the manager's own writes are seen, so the Lease may have gone to someone else since.
		return taken && named
	} else if t.takers != nil {
		// A manager may also write Leases in the name of its operands.
		return taken && (named || random != nil)
	}
	// Nothing is recorded under check. The name that ctrldev gives the manager's program is then the best evidence.
	return named || random != nil && random[1] == "" && leader.wrote(lease.ObjectMeta)
}

func (t *TakenLeases) lockedByManager(configMap metav1.ObjectMeta, leader Leader) bool {
	_, taken := t.takers[configMap.Namespace+"/"+ConfigMapLock(configMap.Name)]
	_, holder, locked := strings.Cut(configMap.Annotations[LeaderAnnotation], `"holderIdentity":"`)
	return (taken || t.takers == nil) && locked && leader.names(holder) && !leader.leavesToPeer(configMap, holder)
}

// ConfigMapLock returns the name under which such a lock is noted, which no Lease can have.
func ConfigMapLock(name string) string { return "configmap/" + name }

func (c *Client) releaseConfigMaps(ctx context.Context, leader Leader) error {
	configMaps := c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	list, err := configMaps.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	taken := c.takenLeases()
	return Each(ctx, list.Items, func(ctx context.Context, lock metav1.PartialObjectMetadata) error {
		if !taken.lockedByManager(lock.ObjectMeta, leader) {
			return nil
		}
		_, err := configMaps.Namespace(lock.Namespace).Patch(ctx, lock.Name, types.MergePatchType,
			[]byte(`{"metadata":{"annotations":{"`+LeaderAnnotation+`":null}}}`), metav1.PatchOptions{})
		return IgnoreNotFound(err)
	})
}
