package reach

import (
	"context"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	domain = ".cluster.local"
	// maxAliases ends a circle of Services of the type ExternalName.
	maxAliases = 8
)

// Lookup does what the cluster's DNS and a pod's search list do together.
func (n *Network) Lookup(ctx context.Context, name string) (records divert.Records, own bool) {
	switch name = strings.ToLower(name); name {
	case "localhost":
		return records, false
	case cluster.HostName:
		return divert.Records{Addresses: []string{"127.0.0.1"}}, true
	}
	<-n.listed
	// No other server knows such a name, and macOS takes seconds to give up on one that ends in .local.
	certain := strings.HasSuffix(name, ".svc") || strings.HasSuffix(strings.TrimSuffix(name, "."), domain)
	_ = proc.Poll(ctx, lag, func() (bool, error) {
		records, own = n.search(name)
		return own || !certain, nil
	})
	for range maxAliases {
		further, known := n.records(strings.TrimSuffix(records.Alias, "."))
		if !known {
			break
		}
		records = further
	}
	if strings.TrimSuffix(records.Alias, ".") == cluster.HostName {
		return n.Lookup(ctx, cluster.HostName)
	}
	return records, own || certain
}

func (n *Network) search(name string) (divert.Records, bool) {
	if absolute, ok := strings.CutSuffix(name, "."); ok {
		return n.records(absolute)
	}
	for _, suffix := range []string{"." + n.Pod.Namespace + ".svc" + domain, ".svc" + domain, domain, ""} {
		if records, known := n.records(name + suffix); known {
			return records, true
		}
	}
	return divert.Records{}, false
}

// records takes a full name: [HOST.]SERVICE.NAMESPACE.svc or ADDRESS.NAMESPACE.pod, and the domain.
func (n *Network) records(name string) (records divert.Records, known bool) {
	name, inDomain := strings.CutSuffix(name, domain)
	switch parts := strings.Split(name, "."); {
	case !inDomain:
	case len(parts) == 3 && parts[2] == "pod":
		if address, err := netip.ParseAddr(strings.ReplaceAll(parts[0], "-", ".")); err == nil {
			records.Addresses = []string{address.String()}
		}
	case len(parts) == 3 && parts[2] == "svc":
		records = n.serviceRecords(named[corev1.Service](n.services, parts[1], parts[0]), "")
	case len(parts) == 4 && parts[3] == "svc" && parts[0] != "":
		records = n.serviceRecords(named[corev1.Service](n.services, parts[2], parts[1]), parts[0])
	}
	return records, records.Alias != "" || len(records.Addresses) > 0
}

// serviceRecords are those of the Service itself if host is empty.
func (n *Network) serviceRecords(service *corev1.Service, host string) (records divert.Records) {
	switch {
	case service == nil:
	case host == "" && service.Spec.Type == corev1.ServiceTypeExternalName:
		if _, err := netip.ParseAddr(service.Spec.ExternalName); err == nil {
			return divert.Records{Addresses: []string{n.fromHost(service.Spec.ExternalName)}}
		}
		records.Alias = service.Spec.ExternalName
	case host == "" && service.Spec.ClusterIP != corev1.ClusterIPNone:
		records.Addresses = service.Spec.ClusterIPs
	default:
		for _, slice := range n.slicesOf(service) {
			for _, endpoint := range slice.Endpoints {
				if ready(endpoint) && (host == "" || host == ptr.Deref(endpoint.Hostname, strings.ReplaceAll(endpoint.Addresses[0], ".", "-"))) {
					records.Addresses = append(records.Addresses, endpoint.Addresses[0])
				}
			}
		}
	}
	return records
}

// fromHost turns the address at which the cluster has this machine into one that the machine has itself.
func (n *Network) fromHost(address string) string {
	if address == n.Host.Address {
		return n.Host.Listen
	}
	return address
}
