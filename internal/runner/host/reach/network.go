// Package reach gives a process of the host the cluster's names and addresses. It needs nothing of the cluster but
// its API server: names are read from Services and EndpointSlices, and each connection to a pod is a port-forward.
// It also leads the cluster's calls to that process, for which the cluster must reach the host.
package reach

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	// startPatience is how long the first questions wait for the first lists.
	startPatience = 3 * time.Second
	// lag is how far the watches here may be behind the manager's own.
	lag = 100 * time.Millisecond
)

// Options say whose network it is.
type Options struct {
	// Pod is the one that the process stands for. Its first container is the manager's.
	Pod *corev1.Pod
	// Server is the URL that answers for the Service kubernetes.
	Server string
	Host   cluster.Host
	// Simulated says that no pod runs, so that only Operands answer.
	Simulated bool
	Operands  []config.Operand
}

// Network is a cluster as one of its pods sees it. It is safe for concurrent use.
type Network struct {
	Options
	client *kube.Client
	// The stores follow the cluster, so that a call to the rest of the world waits for no request.
	services, endpoints, pods, nodes cache.Store
	webhooks                         map[schema.GroupVersionResource]cache.Store
	// changed tells LeadIn of a change to any of them.
	changed chan struct{}
	// serviceRanges may be read once listed is closed.
	serviceRanges []string
	listed        chan struct{}

	mu sync.Mutex
	// told is when each Event was last written.
	told map[string]time.Time
}

// Follow watches the cluster until ctx ends.
func Follow(ctx context.Context, client *kube.Client, opts Options) *Network {
	n := &Network{
		Options: opts, client: client, webhooks: map[schema.GroupVersionResource]cache.Store{},
		changed: make(chan struct{}, 1), listed: make(chan struct{}), told: map[string]time.Time{},
	}
	signal := func(any) {
		select {
		case n.changed <- struct{}{}:
		default:
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, now any) { signal(now) }}
	var informers []cache.Controller
	follow := func(group cache.Getter, resource string, object runtime.Object) cache.Store {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(group, resource, metav1.NamespaceAll, fields.Everything()),
			ObjectType:    object, Handler: handler,
		})
		go informer.RunWithContext(ctx)
		informers = append(informers, informer)
		return store
	}
	core := client.Core.CoreV1().RESTClient()
	n.services, n.pods, n.nodes = follow(core, "services", &corev1.Service{}), follow(core, "pods", &corev1.Pod{}), cache.NewStore(cache.MetaNamespaceKeyFunc)
	if !client.Guest.Terms().Confined {
		n.nodes = follow(core, "nodes", &corev1.Node{})
	}
	n.endpoints = follow(client.Core.DiscoveryV1().RESTClient(), "endpointslices", &discoveryv1.EndpointSlice{})
	for _, resource := range webhookResources() {
		if client.Guest != nil {
			break // Only LeadIn needs them.
		}
		informer := dynamicinformer.NewFilteredDynamicInformer(client.Dynamic, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
		_, _ = informer.AddEventHandler(handler) // fails only on an informer that has stopped
		go informer.RunWithContext(ctx)
		n.webhooks[resource] = informer.GetStore()
	}
	go func() {
		defer close(n.listed)
		ctx, cancel := context.WithTimeout(ctx, startPatience)
		defer cancel()
		// Clusters before 1.33 do not tell.
		if ranges, err := client.Core.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{}); err == nil {
			for _, item := range ranges.Items {
				n.serviceRanges = append(n.serviceRanges, item.Spec.CIDRs...)
			}
		}
		_ = proc.Poll(ctx, startPatience, func() (bool, error) {
			return !slices.ContainsFunc(informers, func(informer cache.Controller) bool { return !informer.HasSynced() }), nil
		})
	}()
	return n
}

// inRange reports whether an address is one that the cluster gives to pods or Services.
func (n *Network) inRange(address netip.Addr) bool {
	ranges := slices.Clone(n.serviceRanges)
	for _, node := range all[corev1.Node](n.nodes) {
		ranges = append(ranges, node.Spec.PodCIDRs...)
	}
	return slices.ContainsFunc(ranges, func(text string) bool {
		prefix, err := netip.ParsePrefix(text)
		return err == nil && prefix.Contains(address)
	})
}

func (n *Network) slicesOf(service *corev1.Service) []*discoveryv1.EndpointSlice {
	return slices.DeleteFunc(all[discoveryv1.EndpointSlice](n.endpoints), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Namespace != service.Namespace || slice.Labels[discoveryv1.LabelServiceName] != service.Name
	})
}

func ready(endpoint discoveryv1.Endpoint) bool {
	return len(endpoint.Addresses) > 0 && (endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready)
}

func all[T any](store cache.Store) (objects []*T) {
	for _, item := range store.List() {
		objects = append(objects, item.(*T))
	}
	return objects
}

// named returns nil if there is no such object.
func named[T any](store cache.Store, namespace, name string) *T {
	item, _, _ := store.GetByKey(namespace + "/" + name)
	object, _ := item.(*T)
	return object
}
