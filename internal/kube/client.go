// Package kube is the client of a project's cluster. It also says why a workload is not ready, and frees a manager's Leases.
package kube

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
)

const (
	// FieldManager is the name under which ctrldev writes.
	FieldManager = "ctrldev"
	// concurrency is how many requests are in flight at once.
	concurrency = 8
)

// Client talks to one project's cluster.
type Client struct {
	Config   *rest.Config
	Core     kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	// Guest is nil on a cluster of ctrldev's own.
	Guest *guest.Guest
	// kubeconfig is the file that it was made from.
	kubeconfig string
}

// Connect reads a kubeconfig, and no other. It sends no request.
func Connect(kubeconfig string) (*Client, error) {
	return ConnectAs(kubeconfig, FieldManager, rest.ImpersonationConfig{})
}

// ConnectAs is Connect for another program, and for another user if one is given.
func ConnectAs(kubeconfig, program string, user rest.ImpersonationConfig) (*Client, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("reading the cluster's kubeconfig: %w", err), "run `ctrldev up`")
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("%s: %w", kubeconfig, err), "run `ctrldev up`")
	}
	config.QPS = -1
	config.UserAgent, config.Impersonate = program, user
	config.WarningHandler = rest.NoWarnings{}
	visitor := guest.Of(filepath.Dir(kubeconfig))
	// A cluster of ctrldev's is on this machine, where compression only costs time.
	if config.DisableCompression = visitor == nil; visitor != nil {
		config.ContentType = runtime.ContentTypeJSON
		config.Wrap(visitor.Guard)
	}

	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client := &Client{Config: config, Guest: visitor, kubeconfig: kubeconfig}
	if client.Core, err = kubernetes.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if client.Dynamic, err = dynamic.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if client.Metadata, err = metadata.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	return client, nil
}

// Namespaces are those to look in for what concerns the project. On a cluster of its own, the only one stands for all.
func (c *Client) Namespaces() []string {
	if c.Guest == nil {
		return []string{metav1.NamespaceAll}
	}
	return c.Guest.Terms().Namespaces()
}

// Each calls do for all items, several at once, and returns the first error.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// LookUp returns an object's metadata, or nil if there is no such object.
func (c *Client) LookUp(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	live, err := c.Metadata.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	return live, nil
}

// IgnoreNotFound returns nil for the API server's answer that there is no such thing.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
