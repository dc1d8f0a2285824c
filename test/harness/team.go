package harness

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// Team is a kind cluster that ctrldev did not create, with a registry that wants a password.
type Team struct {
	*Cluster
	// Registry is its address for this machine. The nodes pull from the one that the cluster advertises.
	Registry string
	// DockerConfig is a directory with the registry's credentials.
	DockerConfig string

	dir string
}

const teamName = "ctrldev-e2e-team"

// NewTeam has the sample's image on its node. It lasts until the test ends.
func NewTeam(t testing.TB, p *Project) *Team {
	t.Helper()
	images, kind := NeedEngine(t), NeedProgram(t, "kind")
	team := &Team{dir: t.TempDir()}
	config, admin := filepath.Join(team.dir, "kind.yaml"), filepath.Join(team.dir, "admin")
	p.Write(t, config, `{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4,
  containerdConfigPatches: ["[plugins.'io.containerd.grpc.v1.cri'.registry]\nconfig_path = '/etc/containerd/certs.d'"]}`)
	remove := func() { p.Exec(t, kind, "delete", "cluster", "--name", teamName, "--kubeconfig", admin) }
	remove()
	t.Cleanup(remove)
	p.Exec(t, kind, "create", "cluster", "--name", teamName, "--image", images.Node, "--config", config, "--kubeconfig", admin)
	p.Exec(t, kind, "load", "docker-image", "--name", teamName, images.MDBook)
	team.Cluster = Connect(t, admin)
	team.serveRegistry(t, p)
	return team
}

func (team *Team) serveRegistry(t testing.TB, p *Project) {
	t.Helper()
	// The node must reach it.
	gateways := p.Exec(t, "docker", "network", "inspect", "kind", "--format", `{{range .IPAM.Config}}{{.Gateway}} {{end}}`).Stdout
	port, err := proc.FreePort()
	Must(t, err)
	team.Registry = fmt.Sprint(regexp.MustCompile(`\d+(\.\d+){3}`).FindString(gateways), ":", port)
	hash, err := bcrypt.GenerateFromPassword([]byte("password"), bcrypt.MinCost)
	Must(t, err)
	passwords, config := filepath.Join(team.dir, "htpasswd"), filepath.Join(team.dir, "registry.yaml")
	p.Write(t, passwords, "user:"+string(hash)+"\n")
	p.Write(t, config, fmt.Sprintf(`{version: 0.1, log: {level: error, accesslog: {disabled: true}}, http: {addr: %q},
  storage: {filesystem: {rootdirectory: %q}}, auth: {htpasswd: {realm: team, path: %q}}}`, team.Registry, filepath.Join(team.dir, "images"), passwords))
	// It logs an error for each image that it lacks yet.
	p.StartProgram(t, "sh", "-c", `exec "$0" serve "$1" 2>"$1.log"`, NeedProgram(t, "docker-registry"), config)

	credentials := base64.StdEncoding.EncodeToString([]byte("user:password"))
	team.DockerConfig = filepath.Join(team.dir, "docker")
	p.Write(t, filepath.Join(team.DockerConfig, "config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, team.Registry, credentials))
	const forNodes = "registry.team.test"
	hosts := fmt.Sprintf("[host.'http://%s']\n[host.'http://%[1]s'.header]\nauthorization = 'Basic %s'\n", team.Registry, credentials)
	p.Exec(t, "docker", "exec", teamName+"-control-plane", "sh", "-c", `mkdir -p "$0" && echo "$1" >"$0/hosts.toml"`, "/etc/containerd/certs.d/"+forNodes, hosts)
	team.Apply(t, p, fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: local-registry-hosting, namespace: kube-public},
  data: {localRegistryHosting.v1: "{host: '%s', hostFromContainerRuntime: %s}"}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: registry, namespace: kube-public},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: registry, namespace: kube-public},
  roleRef: {kind: Role, name: registry}, subjects: [{kind: Group, name: "system:authenticated"}]}`, team.Registry, forNodes))
}

// Kubectl runs the real kubectl as the administrator, whatever its exit status.
func (team *Team) Kubectl(t testing.TB, p *Project, args ...string) Result {
	t.Helper()
	return p.With("KUBECONFIG="+team.Kubeconfig).StartProgram(t, NeedProgram(t, "kubectl"), args...).Wait(t)
}

// Apply applies objects as the administrator.
func (team *Team) Apply(t testing.TB, p *Project, objects string) {
	t.Helper()
	file := filepath.Join(team.dir, "objects.yaml")
	// Without a first line that is YAML, kubectl takes braces for JSON.
	p.Write(t, file, "---\n"+objects)
	team.Kubectl(t, p, "apply", "--server-side", "-f", file).Exited(t, 0)
}

// UsersKubeconfig writes a kubeconfig whose context "team" has its credentials from a plugin, and is not the current one.
// With a token they are not the administrator's. The test fails if the file is changed.
func (team *Team) UsersKubeconfig(t testing.TB, p *Project, server, namespace, token string) string {
	t.Helper()
	credential := map[string]string{"token": token}
	if token == "" {
		credential = map[string]string{"clientCertificateData": string(team.Config.CertData), "clientKeyData": string(team.Config.KeyData)}
	}
	status, err := json.Marshal(credential)
	Must(t, err)
	const version = "client.authentication.k8s.io/v1"
	dir := t.TempDir()
	p.Write(t, filepath.Join(dir, "login"), fmt.Sprintf("#!/bin/sh\ncat <<'END'\n{\"apiVersion\":%q,\"kind\":\"ExecCredential\",\"status\":%s}\nEND\n", version, status))
	p.Write(t, filepath.Join(dir, "ca.crt"), string(team.Config.CAData))
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"team": {Server: cmp.Or(server, team.Config.Host), CertificateAuthority: "ca.crt"}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"me": {Exec: &clientcmdapi.ExecConfig{APIVersion: version, Command: "./login", InteractiveMode: "Never"}}},
		Contexts:  map[string]*clientcmdapi.Context{"team": {Cluster: "team", AuthInfo: "me", Namespace: namespace}},
	})
	Must(t, err)
	path := filepath.Join(dir, "kubeconfig")
	p.Write(t, path, string(text))
	t.Cleanup(func() {
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, text) {
			t.Errorf("the user's kubeconfig was changed (%v):\n%s", err, now)
		}
	})
	return path
}
