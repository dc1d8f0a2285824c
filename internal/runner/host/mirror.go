package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/state"
)

// mirror does the kubelet's part: it keeps the manager's credentials and mounts on disk and up to date.
type mirror struct {
	dir    dir
	pod    *corev1.Pod
	client *kube.Client

	// uid is that of the Pod in the cluster, and live holds that Pod as it was last seen.
	uid  types.UID
	live cache.Store

	tokens *tokens
	mounts *mounts
	// credentials are those of the kubeconfig, which works whatever the pod mounts.
	credentials, kubeconfig contents
	// authority, if set, is the CA of a proxy that stands for the API server.
	authority []byte
	// complete is true once nothing has been missing.
	complete bool
}

// newMirror starts from empty volumes, as a new pod does.
func newMirror(d dir, pod *corev1.Pod, server string, client *kube.Client) (*mirror, error) {
	if err := errors.Join(os.RemoveAll(d.tree()), state.MkdirAll(filepath.Join(d.tree(), "tmp"))); err != nil {
		return nil, err
	}
	account := d.credentials()
	const name = "ctrldev"
	serverName := client.Config.ServerName
	if client.Guest != nil {
		serverName = ""
	}
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server, TLSServerName: serverName, CertificateAuthority: filepath.Join(account, "ca.crt"),
		}},
		// Clients read a token's file again every minute.
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: filepath.Join(account, "token")}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: pod.Namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	m := &mirror{dir: d, pod: pod, client: client, mounts: newMounts(d), tokens: &tokens{
		accounts: client.Core.CoreV1().ServiceAccounts(pod.Namespace), account: pod.Spec.ServiceAccountName, pod: pod.Name, held: map[tokenRequest]token{},
	}}
	m.kubeconfig = contents{"/": {string(kubeconfig), 0o600}}
	return m, writeFiles(d.kubeconfig(), m.kubeconfig)
}

// restore writes damaged files again. It reports whether there were any, which the manager may have read.
func (m *mirror) restore() (damaged bool) {
	// What cannot be written shows as the manager's own failure.
	for root, files := range map[string]contents{m.dir.kubeconfig(): m.kubeconfig, m.dir.credentials(): m.credentials} {
		if !intact(root, files) {
			damaged, _ = true, writeFiles(root, files)
		}
	}
	if m.mounts.forgetDamaged() {
		damaged, _ = true, m.mounts.write(false)
	}
	return damaged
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

// moveTo makes the Pod of this UID the manager's. The tokens of the last one have died with it.
func (m *mirror) moveTo(uid types.UID) {
	m.uid = uid
	maps.DeleteFunc(m.tokens.held, func(request tokenRequest, _ token) bool { return request.pod != "" && request.pod != uid })
}

// sync brings the files up to date, as far as nothing is missing.
func (m *mirror) sync(ctx context.Context) error {
	if err := m.syncCredentials(ctx); err != nil {
		return err
	}
	err := m.mounts.update(volumeInputs{
		pod: m.current(), read: clusterReader(ctx, m.client.Core, m.pod.Namespace), account: m.credentials,
		token: func(audience string, life time.Duration) (string, error) {
			return m.tokens.get(ctx, tokenRequest{audience, life, m.uid})
		},
	})
	m.complete = m.complete || err == nil
	return err
}

func (m *mirror) syncCredentials(ctx context.Context) error {
	config := rest.CopyConfig(m.client.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return err
	}
	token, err := m.tokens.get(ctx, tokenRequest{life: ownTokenLife})
	if err != nil {
		return err
	}
	credentials := contents{"/token": {token, secretMode}, "/ca.crt": {string(m.authority) + string(config.CAData), publicMode}, "/namespace": {m.pod.Namespace, publicMode}}
	if maps.Equal(credentials, m.credentials) {
		return nil
	}
	if err := writeFiles(m.dir.credentials(), credentials); err != nil {
		return err
	}
	m.credentials = credentials
	return nil
}
