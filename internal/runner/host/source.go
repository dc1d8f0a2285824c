package host

import (
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
)

// source names a Secret or a ConfigMap in the manager's namespace.
type source struct{ kind, name string }

func (s source) String() string { return s.kind + " " + s.name }

// reader returns the entries of a source, or nil if it does not exist.
type reader func(source) (map[string][]byte, error)

// clusterReader reads each source from the cluster once.
func clusterReader(ctx context.Context, client kubernetes.Interface, namespace string) reader {
	seen := map[source]map[string][]byte{}
	return func(from source) (map[string][]byte, error) {
		if entries, ok := seen[from]; ok {
			return entries, nil
		}
		entries, err := fetch(ctx, client, namespace, from)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading %s: %w", from, err)
		}
		seen[from] = entries
		return entries, nil
	}
}

func fetch(ctx context.Context, client kubernetes.Interface, namespace string, from source) (map[string][]byte, error) {
	entries := map[string][]byte{}
	if from.kind == secretKind {
		secret, err := client.CoreV1().Secrets(namespace).Get(ctx, from.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		maps.Copy(entries, secret.Data)
		return entries, nil
	}
	configMap, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, from.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	maps.Copy(entries, configMap.BinaryData)
	for key, value := range configMap.Data {
		entries[key] = []byte(value)
	}
	return entries, nil
}

// all returns every entry of a source, which must exist unless it is optional.
func (read reader) all(from source, optional *bool) (map[string][]byte, error) {
	entries, err := read(from)
	if err == nil && entries == nil && !ptr.Deref(optional, false) {
		return nil, fmt.Errorf("%s does not exist", from)
	}
	return entries, err
}

// one returns one entry of a source, which must exist unless it is optional.
func (read reader) one(from source, key string, optional *bool) (value []byte, found bool, err error) {
	entries, err := read.all(from, optional)
	if err != nil {
		return nil, false, err
	}
	if value, found = entries[key]; !found && !ptr.Deref(optional, false) {
		return nil, false, fmt.Errorf("%s has no key %q", from, key)
	}
	return value, found, nil
}
