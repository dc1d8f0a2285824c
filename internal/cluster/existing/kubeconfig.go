package existing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/state"
)

// identity tells a cluster from one that has taken its place under the same name.
type identity struct {
	Server string `json:"server"`
	// Authority is a digest of its CA, if the kubeconfig has one, and UID that of kube-system, if the user may read it.
	Authority string    `json:"authority,omitempty"`
	UID       types.UID `json:"uid,omitempty"`
}

// is goes by the best evidence that both have. A cluster on this machine may well move to another port.
func (i identity) is(other identity) bool {
	switch {
	case i.UID != "" && other.UID != "":
		return i.UID == other.UID
	case i.Authority != "" && onThisMachine(i.Server) && onThisMachine(other.Server):
		return i.Authority == other.Authority
	}
	return i.Server == other.Server && i.Authority == other.Authority
}

func onThisMachine(server string) bool {
	address, err := url.Parse(server)
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback() || net.ParseIP(address.Hostname()).IsUnspecified())
}

// usersKubeconfigs returns the files that kubectl would read.
func usersKubeconfigs() (files []string) {
	for _, file := range clientcmd.NewDefaultClientConfigLoadingRules().Precedence {
		if file, err := filepath.Abs(file); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// readContext returns a kubeconfig that has only the context. The user's keys and plugins stay where they are.
func readContext(files []string, name string) (*clientcmdapi.Config, error) {
	// These rules have none for migrating files, which would write.
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	if err != nil {
		return nil, failure.Hint(err, "correct it, or name another with --kubeconfig")
	}
	if config.CurrentContext = name; config.Contexts[name] == nil {
		return nil, failure.Hint(failure.Usage("there is no context %q in %s", name, strings.Join(files, ", ")),
			"choose from: %s; or name the file with --kubeconfig", cmp.Or(strings.Join(slices.Sorted(maps.Keys(config.Contexts)), ", "), "none"))
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, fmt.Errorf("the context %s: %w", name, err)
	}
	// client-go saves each token that it refreshes in the default kubeconfig, and one that is not saved may log the user out.
	if user := config.AuthInfos[config.Contexts[name].AuthInfo]; user != nil && user.AuthProvider != nil {
		return nil, failure.Hint(failure.Usage("the context %s logs in with the auth-provider %s, which would write to your kubeconfig", name, user.AuthProvider.Name),
			"use a context with an exec plugin, such as kubelogin, or with a token")
	}
	// With the CA in it, the copy cannot come to lead to another cluster.
	server := config.Clusters[config.Contexts[name].Cluster]
	return config, clientcmdapi.FlattenContent(&server.CertificateAuthority, &server.CertificateAuthorityData, "")
}

// follow replaces the project's kubeconfig with the context as it is now, unless that leads elsewhere. It returns the context's namespace.
func (c *Cluster) follow(ctx context.Context, rec *record) (namespace string, err error) {
	config, err := readContext(rec.Kubeconfigs, rec.Context)
	if err != nil {
		return "", err
	}
	now, err := identify(ctx, config)
	switch {
	case err != nil:
		return "", failure.Hint(fmt.Errorf("the context %s does not answer: %w", rec.Context, err), "try `kubectl --context %s get pods`", shellescape.Quote(rec.Context))
	case rec.Identity.Server != "" && !rec.Identity.is(now):
		return "", failure.Hint(fmt.Errorf("the context %s now leads to another cluster (%s) than the one that this project is on (%s)", rec.Context, now.Server, rec.Identity.Server),
			"`ctrldev down` leaves the old one; if that is gone, `ctrldev down --forget` does")
	}
	rec.Identity = now
	text, err := clientcmd.Write(*config)
	if err == nil {
		// The record comes first: without its directory, the kubeconfig would pass for that of a cluster of ctrldev's own.
		err = c.save(*rec)
	}
	if err == nil {
		err = state.WriteFile(c.project.Kubeconfig(), text, 0o600)
	}
	return config.Contexts[rec.Context].Namespace, err
}

func identify(ctx context.Context, config *clientcmdapi.Config) (found identity, err error) {
	access, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return found, err
	}
	if found.Server = access.Host; len(access.CAData) > 0 {
		found.Authority = state.Digest(string(access.CAData))
	}
	access.UserAgent, access.WarningHandler = kube.FieldManager, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(access)
	if err != nil {
		return found, err
	}
	limit := answerLimit
	if access.ExecProvider != nil {
		limit = loginLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil && !apierrors.IsForbidden(err) {
		return found, err
	} else if err == nil {
		found.UID = system.UID
	}
	return found, nil
}

// Verify fails if the context now leads elsewhere.
func (c *Cluster) Verify(ctx context.Context) error {
	rec, err := c.record()
	if err == nil {
		_, err = c.follow(ctx, &rec)
	}
	return err
}

// Revisit is Verify for a command that only undoes things. Where the context has gone or leads elsewhere,
// the project's copy of it is used, if that still leads to the cluster.
func (c *Cluster) Revisit(ctx context.Context) error {
	rec, err := c.record()
	if err != nil {
		return err
	}
	if rec.Context != "" {
		if _, err = c.follow(ctx, &rec); err == nil {
			return nil
		}
	}
	copied, copyErr := clientcmd.LoadFromFile(c.project.Kubeconfig())
	if copyErr == nil {
		var old identity
		if old, copyErr = identify(ctx, copied); copyErr == nil && (rec.Context == "" || rec.Identity.is(old)) {
			return nil
		}
	}
	return cmp.Or(err, copyErr)
}
