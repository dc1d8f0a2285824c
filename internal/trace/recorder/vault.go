package recorder

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/ctrldev/ctrldev/internal/mask"
)

const (
	// clockSlack is how far the cluster's clock may be from this machine's.
	clockSlack = 2 * time.Second
	// maxUntaken bounds the versions of a Secret that wait for their line of the audit log.
	maxUntaken = 500
	// goneFor is how long a deleted Secret waits for that line.
	goneFor = time.Minute
)

// vault follows the cluster's Secrets, in memory only: their values to mask them, and their versions to tell what a write did.
type vault struct {
	client kubernetes.Interface

	mu sync.Mutex
	// since is when the vault began to see every version.
	since   time.Time
	secrets map[types.NamespacedName]*history
	values  mask.Collector
}

type history struct {
	// taken is the state after the last write that was judged.
	taken   *corev1.Secret
	untaken []secretVersion
	newest  *corev1.Secret
	gone    time.Time
}

type secretVersion struct {
	*corev1.Secret
	arrived time.Time
}

func newVault(client kubernetes.Interface) *vault {
	return &vault{client: client, secrets: map[types.NamespacedName]*history{}}
}

// watch follows the Secrets until ctx ends. It returns once all are known, or false if ctx ends first.
func (v *vault) watch(ctx context.Context) bool {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(v.client.CoreV1().RESTClient(), "secrets", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Secret{},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc:    func(secret any, existed bool) { v.add(secret.(*corev1.Secret), existed) },
			UpdateFunc: func(_, secret any) { v.add(secret.(*corev1.Secret), false) },
			DeleteFunc: func(secret any) {
				if name, err := cache.DeletionHandlingObjectToName(secret); err == nil {
					v.remove(name.AsNamespacedName())
				}
			},
		},
	})
	go informer.RunWithContext(ctx)
	synced := cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.since = time.Now()
	return synced
}

// add notes a version of a Secret. existed says that no write of it is still to be judged.
func (v *vault) add(secret *corev1.Secret, existed bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	name := types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name}
	h := v.secrets[name]
	if h == nil {
		h = &history{newest: secret}
		v.secrets[name] = h
	}
	if versionOf(secret) > versionOf(h.newest) {
		h.newest, h.gone = secret, time.Time{}
	}
	// A version that arrives late is masked too, as a former one.
	v.values.Add(secret)
	v.values.Add(h.newest)
	if existed {
		h.taken = secret
		return
	}
	// What expect has asked for may be ahead of the watch.
	h.untaken = h.untaken[max(0, len(h.untaken)-maxUntaken):]
	place, known := slices.BinarySearchFunc(h.untaken, versionOf(secret), func(other secretVersion, version uint64) int {
		return cmp.Compare(versionOf(other.Secret), version)
	})
	if !known && versionOf(secret) > versionOf(h.taken) {
		h.untaken = slices.Insert(h.untaken, place, secretVersion{secret, time.Now()})
	}
}

func versionOf(secret *corev1.Secret) uint64 {
	if secret == nil {
		return 0
	}
	version, _ := strconv.ParseUint(secret.ResourceVersion, 10, 64)
	return version
}

func (v *vault) remove(name types.NamespacedName) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if h := v.secrets[name]; h != nil {
		h.gone = time.Now()
		v.values.Remove(h.newest.UID)
	}
	maps.DeleteFunc(v.secrets, func(_ types.NamespacedName, h *history) bool { return !h.gone.IsZero() && time.Since(h.gone) > goneFor })
}

// expect makes sure that the vault knows the result of a write, however far its watch is behind.
func (v *vault) expect(ctx context.Context, event *auditEvent) {
	if ref := event.ObjectRef; ref.Name != "" && event.Received.After(v.since) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		// A Secret that is gone again is left to the watch.
		if secret, err := v.client.CoreV1().Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}); err == nil {
			v.add(secret, false)
		}
	}
}

// take pairs a write with the next version of its Secret. Both results are the same if there is none,
// and either is nil if it is not known.
func (v *vault) take(event *auditEvent) (before, after *corev1.Secret) {
	v.mu.Lock()
	defer v.mu.Unlock()
	h := v.secrets[types.NamespacedName{Namespace: event.ObjectRef.Namespace, Name: event.ObjectRef.Name}]
	if event.ObjectRef.Name == "" {
		h = v.oldestGenerated(event.ObjectRef.Namespace)
	}
	if h == nil {
		return nil, nil
	}
	if event.Received.Before(v.since) {
		return nil, h.newest
	}
	// A version that was there well before the request cannot be its result.
	for len(h.untaken) > 0 && h.untaken[0].arrived.Before(event.Received.Add(-clockSlack)) {
		h.taken, h.untaken = h.untaken[0].Secret, h.untaken[1:]
	}
	before = h.taken
	if len(h.untaken) > 0 && (event.Verb != "delete" || h.untaken[0].DeletionTimestamp != nil) {
		h.taken, h.untaken = h.untaken[0].Secret, h.untaken[1:]
	}
	return before, h.taken
}

// oldestGenerated finds the Secret of a create whose name the API server has chosen.
func (v *vault) oldestGenerated(namespace string) (oldest *history) {
	for name, h := range v.secrets {
		if name.Namespace == namespace && h.taken == nil && len(h.untaken) > 0 && h.newest.GenerateName != "" &&
			(oldest == nil || h.untaken[0].arrived.Before(oldest.untaken[0].arrived)) {
			oldest = h
		}
	}
	return oldest
}
