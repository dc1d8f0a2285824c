package local

import (
	"bytes"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/ctrldev/ctrldev/internal/pki"
	"github.com/ctrldev/ctrldev/internal/state"
)

// The base names of a cluster's certificates and keys, in its directory pki.
const (
	authority  = "ca"
	serving    = "serving"
	admin      = "admin"
	tokenKey   = "service-account.key"
	superusers = "system:masters"
)

func (d directory) pki(name string) string { return d.path("pki", name) }

func (d directory) kubeconfig(server string) string { return d.path(server + ".kubeconfig") }

// ServingCertificate returns the API server's own, for a proxy that stands in for it on loopback.
func (c *Cluster) ServingCertificate() (pki.Pair, error) { return pki.Load(c.dir.pki(serving)) }

// writeCredentials issues what is missing, damaged or about to expire, and writes the kubeconfigs for the record's port.
func (c *Cluster) writeCredentials(r record) error {
	ca, err := pki.EnsureCA(c.dir.pki(authority), "ctrldev "+c.project.Name)
	if err != nil {
		return err
	}
	hosts := []string{loopback, "localhost", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
	if _, err := ca.Ensure(c.dir.pki(serving), pki.Request{Name: apiServer, Hosts: hosts, Server: true}); err != nil {
		return err
	}
	if _, err := keyutil.PrivateKeyFromFile(c.dir.pki(tokenKey)); err != nil {
		key, err := keyutil.MakeEllipticPrivateKeyPEM()
		if err != nil {
			return err
		}
		if err := state.WriteFile(c.dir.pki(tokenKey), key, 0o600); err != nil {
			return err
		}
	}

	// Each has a user of its own, so that the audit log tells them apart.
	for _, client := range []struct{ base, user, kubeconfig string }{
		{admin, "kubernetes-admin", c.project.Kubeconfig()},
		{controllerManager, "system:kube-controller-manager", c.dir.kubeconfig(controllerManager)},
		{scheduler, "system:kube-scheduler", c.dir.kubeconfig(scheduler)},
		{kwok, "system:kwok", c.dir.kubeconfig(kwok)},
	} {
		pair, err := ca.Ensure(c.dir.pki(client.base), pki.Request{Name: client.user, Groups: []string{superusers}, Client: true})
		if err != nil {
			return err
		}
		if err := WriteKubeconfig(client.kubeconfig, "local-"+c.project.Name, "https://"+r.address(), ca.Cert, pair); err != nil {
			return err
		}
	}
	return nil
}

// WriteKubeconfig writes one with a single context, unless path has it already.
func WriteKubeconfig(path, name, server string, ca []byte, client pki.Pair) error {
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: client.Cert, ClientKeyData: client.Key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	return state.WriteFile(path, text, 0o600)
}
