package harness

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// ForPlainEnvtest returns a copy of p in which envtest runs the real programs without ctrldev. On a machine with no
// default route, where kube-apiserver would refuse to start, a script first gives it an address to advertise.
func (p *Project) ForPlainEnvtest(t testing.TB) *Project {
	t.Helper()
	plain := p.With("KUBEBUILDER_ASSETS="+Assets(t), "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=2m")
	if _, err := utilnet.ResolveBindAddress(net.IPv4(127, 0, 0, 1)); err != nil {
		script := filepath.Join(p.UserHome, "kube-apiserver")
		p.Write(t, script, fmt.Sprintf("#!/bin/sh\nexec '%s/kube-apiserver' --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \"$@\"\n", Assets(t)))
		plain.Setenv("TEST_ASSET_KUBE_APISERVER", script)
	}
	return plain
}
