package kindcluster

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
)

// Host says how the nodes reach the user's machine.
func (c *Cluster) Host(ctx context.Context) (cluster.Host, error) {
	rec, err := c.record()
	// The machine's own address changes with its network.
	if err != nil || rec.HostAddress != "" && isLocal(net.ParseIP(rec.HostListen)) {
		return cluster.Host{Address: rec.HostAddress, Listen: rec.HostListen}, err
	}
	nodes, err := c.Nodes()
	if err != nil {
		return cluster.Host{}, err
	}
	outward, err := c.rootlessWayIn(ctx)
	if err != nil {
		return cluster.Host{}, err
	}
	host, err := findHost(isLocal, outward, func(argv ...string) (string, error) {
		out, err := c.nodeOutput(ctx, nodes[0], nil, argv...)
		return string(out), err
	})
	if err != nil {
		return host, err
	}
	return host, c.updateRecord(func(rec *record) { rec.HostAddress, rec.HostListen = host.Address, host.Listen })
}

// rootlessWayIn returns the address of the machine's default route, if the engine is a rootless one on this machine.
// Its containers reach that address, and neither loopback nor a bridge.
func (c *Cluster) rootlessWayIn(ctx context.Context) (net.IP, error) {
	eng, err := c.Engine(ctx)
	if err != nil {
		return nil, err
	}
	info, err := eng.Info(ctx)
	if err != nil || !info.Rootless || runtime.GOOS != "linux" {
		return nil, err
	}
	// With no route there is no way in, which matters only to those who need one.
	address, _ := utilnet.ChooseHostInterface()
	return address.To4(), nil
}

func findHost(isLocal func(net.IP) bool, rootlessWayIn net.IP, onNode func(argv ...string) (string, error)) (cluster.Host, error) {
	if rootlessWayIn != nil {
		// Podman gives its containers a copy of that address, and relays another to the real one.
		answer, _ := onNode("getent", "ahostsv4", "host.containers.internal")
		if relayed := firstIP(answer); relayed != nil && !isLocal(relayed) {
			return cluster.Host{Address: relayed.String(), Listen: rootlessWayIn.String()}, nil
		} else if relayed == nil {
			return cluster.Host{Address: rootlessWayIn.String(), Listen: rootlessWayIn.String()}, nil
		}
	}
	route, err := onNode("ip", "-4", "route", "show", "default")
	if err != nil {
		return cluster.Host{}, err
	}
	gateway := firstIP(route)
	if gateway != nil && isLocal(gateway) {
		return cluster.Host{Address: gateway.String(), Listen: gateway.String()}, nil
	}
	// The gateway is in a virtual machine or a user namespace, and the engine relays an address of its choice.
	for _, name := range []string{"host.docker.internal", "host.containers.internal", "host.lima.internal"} {
		answer, _ := onNode("getent", "ahostsv4", name)
		if address := firstIP(answer); address != nil && isLocal(address) {
			return cluster.Host{Address: address.String(), Listen: address.String()}, nil
		} else if address != nil {
			return cluster.Host{Address: address.String(), Listen: "127.0.0.1"}, nil
		}
	}
	if gateway == nil {
		return cluster.Host{}, failure.Hint(errors.New("the cluster's node has no route to this machine"), "check the engine's network `kind`")
	}
	// Such an engine offers no way back, which matters only to those who need one.
	return cluster.Host{Address: gateway.String(), Listen: "127.0.0.1"}, nil
}

func firstIP(text string) net.IP {
	for field := range strings.FieldsSeq(text) {
		if ip := net.ParseIP(field); ip != nil {
			return ip
		}
	}
	return nil
}

func isLocal(ip net.IP) bool {
	addresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}
