package hostrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/state"
)

// tokenLife outlasts a weekend with the lid closed. A token is renewed halfway through it.
const tokenLife = 7 * 24 * time.Hour

// mirror does the kubelet's part: it keeps the manager's credentials and mounts on disk and up to date.
type mirror struct {
	dir    dir
	pod    *corev1.Pod
	client *deploy.Client

	// uid is that of the Pod in the cluster, and live holds that Pod as it was last seen.
	uid  types.UID
	live cache.Store

	tokens  map[string]token
	written contents
}

type token struct {
	value []byte
	renew time.Time
}

// newMirror starts from empty volumes, as a new pod does.
func newMirror(d dir, pod *corev1.Pod, server string, client *deploy.Client) (*mirror, error) {
	if err := errors.Join(os.RemoveAll(d.tree()), state.MkdirAll(filepath.Join(d.tree(), "tmp"))); err != nil {
		return nil, err
	}
	account := filepath.Join(d.tree(), serviceAccountDir)
	const name = "ctrldev"
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server, TLSServerName: client.Config.ServerName, CertificateAuthority: filepath.Join(account, "ca.crt"),
		}},
		// Clients read a token's file again every minute.
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: filepath.Join(account, "token")}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: pod.Namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	return &mirror{dir: d, pod: pod, client: client, tokens: map[string]token{}}, state.WriteFile(d.kubeconfig(), kubeconfig, 0o600)
}

// watch signals changed whenever the Pod, or a mounted Secret or ConfigMap, does, until ctx ends.
func (m *mirror) watch(ctx context.Context, changed chan<- struct{}) {
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	follow := func(resource, name string, object runtime.Object) cache.Store {
		byName := fields.OneTermEqualSelector("metadata.name", name)
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(m.client.Core.CoreV1().RESTClient(), resource, m.pod.Namespace, byName),
			ObjectType:    object,
			Handler:       cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, now any) { signal(now) }},
		})
		go informer.RunWithContext(ctx)
		return store
	}
	m.live = follow("pods", m.pod.Name, &corev1.Pod{})
	for from := range mountedSources(m.pod) {
		if from.kind == secretKind {
			follow("secrets", from.name, &corev1.Secret{})
		} else {
			follow("configmaps", from.name, &corev1.ConfigMap{})
		}
	}
}

// livePod is nil if the cluster has no Pod for the manager, or is deleting it.
func (m *mirror) livePod() *corev1.Pod {
	for _, object := range m.live.List() {
		if pod, ok := object.(*corev1.Pod); ok && pod.UID == m.uid && pod.DeletionTimestamp == nil {
			return pod
		}
	}
	return nil
}

// current is the pod that the downward API describes, with the labels and annotations that it has now.
func (m *mirror) current() *corev1.Pod {
	pod := *m.pod
	pod.UID = cmp.Or(m.uid, pod.UID)
	if live := m.livePod(); live != nil {
		pod.Labels, pod.Annotations = live.Labels, live.Annotations
	}
	return &pod
}

// stale reports whether a token is due to be renewed.
func (m *mirror) stale() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.tokens)), func(t token) bool { return time.Now().After(t.renew) })
}

// sync brings the files up to date, or leaves them as they are if something is missing.
func (m *mirror) sync(ctx context.Context) error {
	config := rest.CopyConfig(m.client.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return err
	}
	files, err := volumeInputs{
		pod:       m.current(),
		read:      clusterReader(ctx, m.client.Core, m.pod.Namespace),
		token:     func(audience string) ([]byte, error) { return m.token(ctx, audience) },
		clusterCA: config.CAData,
	}.files()
	if err != nil {
		return err
	}
	if err := writeChanges(m.dir.tree(), m.written, files); err != nil {
		return err
	}
	m.written = files
	return nil
}

func (m *mirror) token(ctx context.Context, audience string) ([]byte, error) {
	if held, ok := m.tokens[audience]; ok && time.Now().Before(held.renew) {
		return held.value, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	account := m.pod.Spec.ServiceAccountName
	granted, err := m.client.Core.CoreV1().ServiceAccounts(m.pod.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("getting a token for ServiceAccount %s: %w", account, err)
	}
	// A time from the server has no monotonic reading, so it also passes while the machine sleeps.
	expiry := granted.Status.ExpirationTimestamp.Time
	m.tokens[audience] = token{[]byte(granted.Status.Token), expiry.Add(-time.Until(expiry) / 2)}
	return m.tokens[audience].value, nil
}

// writeChanges turns the files below tree from before into after, and leaves alone what the manager wrote.
func writeChanges(tree string, before, after contents) error {
	for name := range before {
		if _, kept := after[name]; !kept {
			if err := os.RemoveAll(filepath.Join(tree, name)); err != nil {
				return err
			}
		}
	}
	// Backwards, so that tls.key is there for a manager that waits for tls.crt.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(after))) {
		var err error
		switch old, had := before[name]; {
		case had && bytes.Equal(old, after[name]):
		case strings.HasSuffix(name, "/"):
			err = state.MkdirAll(filepath.Join(tree, name))
		default:
			err = state.WriteFile(filepath.Join(tree, name), after[name], 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
