package mask

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// formerValues is how many values that no Secret holds any longer are still masked.
const formerValues = 1000

// publicKeys are those of Secrets that hold mere names, which other objects need to stay readable.
var publicKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeServiceAccountToken: {corev1.ServiceAccountNamespaceKey},
	corev1.SecretTypeBootstrapToken:      {"auth-extra-groups", "expiration"},
}

// Collector gathers the values of Secrets, also the latest of those that they had, which a message may go on quoting.
// The zero value is empty, and it is safe for concurrent use.
type Collector struct {
	mu   sync.Mutex
	held map[types.UID][]string
	// former has the latest last.
	former []string
	// built is nil after a change.
	built *Masker
}

// Add takes the current version of a Secret.
func (c *Collector) Add(secret *corev1.Secret) {
	var values []string
	for key, value := range secret.Data {
		if !slices.Contains(publicKeys[secret.Type], key) {
			values = append(values, string(value))
		}
	}
	slices.Sort(values)
	c.replace(secret.UID, values)
}

// AddObject is Add for an object of any kind. It passes over all but Secrets.
func (c *Collector) AddObject(object *unstructured.Unstructured) {
	var secret corev1.Secret
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret) == nil {
		c.Add(&secret)
	}
}

// Remove takes the news that an object has gone.
func (c *Collector) Remove(uid types.UID) { c.replace(uid, nil) }

func (c *Collector) replace(uid types.UID, values []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Equal(c.held[uid], values) {
		return
	}
	for _, old := range c.held[uid] {
		if !slices.Contains(values, old) {
			c.former = append(c.former[max(0, len(c.former)+1-formerValues):], old)
		}
	}
	if c.built = nil; c.held == nil {
		c.held = map[types.UID][]string{}
	}
	if c.held[uid] = values; values == nil {
		delete(c.held, uid)
	}
}

// Values returns all that is to be masked.
func (c *Collector) Values() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values()
}

func (c *Collector) values() []string {
	return slices.Concat(append(slices.Collect(maps.Values(c.held)), c.former)...)
}

// Masker returns one that knows the values.
func (c *Collector) Masker() *Masker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.built == nil {
		c.built = New(c.values())
	}
	return c.built
}
