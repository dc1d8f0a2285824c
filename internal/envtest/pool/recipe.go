package pool

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/state"
)

// The files that envtest puts in an API server's certificate directory.
const (
	servingCertFile  = "apiserver.crt"
	servingKeyFile   = "apiserver.key"
	clientCAFile     = "client-cert-auth-ca.crt"
	tokenCertFile    = "sa-signer.crt"
	tokenKeyFile     = "sa-signer.key"
	envtestDirPrefix = "k8s_test_framework_"
	loopback         = "127.0.0.1"
)

// recipe is all that tells one unused plane from another.
type recipe struct {
	etcd, apiServer string
	// programs changes when either file does.
	programs string
	// flags are the API server's, without those that hold ports and paths.
	flags []string
	env   []string
}

func (r recipe) key() string {
	return state.Digest(slices.Concat([]string{r.programs}, r.flags, []string{""}, r.env)...)
}

// usualRecipe is what an Environment asks for unless it is told otherwise.
func usualRecipe(setup *Setup, env []string) recipe {
	return newRecipe(setup, env, []string{
		"--allow-privileged=true",
		"--authorization-mode=RBAC",
		"--disable-admission-plugins=ServiceAccount",
		"--service-cluster-ip-range=10.0.0.0/24",
	})
}

func newRecipe(setup *Setup, env, flags []string) recipe {
	etcd, apiServer := setup.Programs[envtest.Etcd], setup.Programs[envtest.APIServer]
	return recipe{etcd: etcd, apiServer: apiServer, programs: fileVersion(etcd) + fileVersion(apiServer), flags: flags, env: serverEnv(env)}
}

var (
	serverVariable = regexp.MustCompile(`^(KUBE_\w+|SSL_CERT_\w+|(?i:https?_proxy|no_proxy)|GODEBUG|TZ|DISABLE_HTTP2|ETCD_UNSUPPORTED_ARCH)=`)
	etcdVariable   = regexp.MustCompile(`^ETCD_\w+`)
)

// serverEnv returns the variables that change what a server does.
func serverEnv(env []string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !serverVariable.MatchString(entry) })
	slices.Sort(kept)
	return slices.Compact(kept)
}

// flagSet holds a command line of the form --name=value, which is how envtest writes one.
type flagSet map[string][]string

func parseFlags(args []string) (flagSet, error) {
	flags := flagSet{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || !strings.HasPrefix(name, "--") {
			return nil, fmt.Errorf("the suite passes %s", name)
		}
		flags[name] = append(flags[name], value)
	}
	return flags, nil
}

// take removes a flag and returns its values, joined.
func (f flagSet) take(name string) string {
	defer delete(f, name)
	return strings.Join(f[name], ",")
}

func (f flagSet) names() []string { return slices.Sorted(maps.Keys(f)) }

func madeByEnvtest(dir string) bool { return strings.HasPrefix(filepath.Base(dir), envtestDirPrefix) }

// etcdAddress returns where the claimed etcd is to listen, or why the real one must run.
func etcdAddress(c *claim) (string, error) {
	flags, err := parseFlags(c.Args)
	if err != nil {
		return "", fmt.Errorf("%w to etcd", err)
	}
	listen := flags.take("--listen-client-urls")
	address, err := url.Parse(listen)
	flags.take("--listen-peer-urls")
	flags.take("--unsafe-no-fsync")
	switch dataDir, advertise := flags.take("--data-dir"), flags.take("--advertise-client-urls"); {
	case c.Attached:
		return "", errors.New("the suite takes etcd's output")
	case !madeByEnvtest(dataDir):
		return "", errors.New("the suite has its own DataDir")
	case err != nil || listen != "http://"+net.JoinHostPort(loopback, address.Port()) || advertise != listen:
		return "", errors.New("the suite chooses etcd's address")
	case len(flags) > 0:
		return "", fmt.Errorf("the suite passes %s to etcd", flags.names()[0])
	}
	for _, entry := range c.Env {
		if name := etcdVariable.FindString(entry); name != "" && !serverVariable.MatchString(entry) && name != "ETCD_VERSION" {
			return "", fmt.Errorf("%s is set", name)
		}
	}
	return address.Host, nil
}

// order is an API server that a suite asks for and a warm plane can stand in for.
type order struct {
	flags   []string
	address string
	certDir string
}

// portable are the API server's flags whose values hold no path and no port, and whose effect is the same
// whenever the server is started. Any other flag gets a cold start.
func portable(name string) bool {
	return slices.Contains([]string{
		"--advertise-address", "--allow-privileged", "--authorization-mode", "--disable-admission-plugins",
		"--enable-admission-plugins", "--feature-gates", "--runtime-config", "--service-cluster-ip-range",
		"--service-node-port-range",
	}, name)
}

// parseOrder returns what an API server's claim asks for, or why the real one must run.
func parseOrder(c *claim) (order, error) {
	flags, err := parseFlags(c.Args)
	if err != nil {
		return order{}, fmt.Errorf("%w to kube-apiserver", err)
	}
	flags.take("--etcd-servers")
	host, port := flags.take("--bind-address"), flags.take("--secure-port")
	o := order{address: net.JoinHostPort(host, port), certDir: flags.take("--cert-dir")}
	switch {
	case c.Attached:
		return order{}, errors.New("the suite takes the API server's output")
	case !madeByEnvtest(o.certDir):
		return order{}, errors.New("the suite has its own CertDir")
	case host != loopback || port == "" || port == "0":
		return order{}, errors.New("the suite chooses the API server's address")
	}
	for _, usual := range [][2]string{
		{"--client-ca-file", filepath.Join(o.certDir, clientCAFile)},
		{"--service-account-issuer", "https://" + o.address + "/"},
		{"--service-account-key-file", filepath.Join(o.certDir, tokenCertFile)},
		{"--service-account-signing-key-file", filepath.Join(o.certDir, tokenKeyFile)},
	} {
		if flags.take(usual[0]) != usual[1] {
			return order{}, fmt.Errorf("the suite changes %s", usual[0])
		}
	}
	for _, name := range flags.names() {
		for _, value := range flags[name] {
			// Before Kubernetes 1.24, envtest closes the insecure port by this flag.
			if !portable(name) && name+"="+value != "--insecure-port=0" {
				return order{}, fmt.Errorf("the suite passes %s to kube-apiserver", name)
			}
			o.flags = append(o.flags, name+"="+value)
		}
	}
	return o, nil
}

// flagValue returns the last value of a flag.
func flagValue(args []string, name string) (value string) {
	for _, arg := range args {
		if rest, ok := strings.CutPrefix(arg, name+"="); ok {
			value = rest
		}
	}
	return value
}

// checkSource returns why the package in dir might notice a warm plane, if it might.
func checkSource(dir string) error {
	entries, _ := os.ReadDir(dir)
	var source strings.Builder
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".go") {
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			source.Write(text)
		}
	}
	if evidence := readsIssuer(source.String()); evidence != "" {
		return fmt.Errorf("the package has `%s`, and the tokens of a warm plane name another port as their issuer", evidence)
	}
	return nil
}

// A warm plane's tokens work as a cold one's do, but name the plane's own port as their issuer and audience.
// Source code can notice by asking for the issuer, or by requesting a token and looking into it.
func readsIssuer(source string) (evidence string) {
	first := func(words ...string) string {
		if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(source, word) }); i >= 0 {
			return words[i]
		}
		return ""
	}
	evidence = first("openid-configuration", `"iss"`, `"iss,`)
	if evidence == "" && first("TokenRequest", "CreateToken", `SubResource("token")`, `"create", "token"`) != "" {
		return first("Audiences", "--audience", "URLEncoding", "Issuer", "jwt", "Jwt", "JWT", "jose", "oidc", "Oidc", "OIDC")
	}
	return evidence
}
