package deploy

import (
	"context"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/kube"
)

// maxNames bounds what ObjectNames lists of one kind.
const maxNames = 2000

// ObjectNames returns the objects of the CRDs that the project has installed, each as kind/name.
// The namespace "" stands for all. With an error it returns those that it could list.
func (d *Deployer) ObjectNames(ctx context.Context, namespace string) ([]string, error) {
	resources, err := CustomResources(d.project)
	if err != nil {
		return nil, err
	}
	var (
		mu    sync.Mutex
		names []string
	)
	err = kube.Each(ctx, resources, func(ctx context.Context, resource schema.GroupResource) error {
		kind, err := d.client.served(ctx, resource.String())
		if err != nil || kind.Version == "" {
			return kube.IgnoreNotFound(err)
		}
		list, err := d.client.Metadata.Resource(kind.resource()).List(ctx, metav1.ListOptions{Limit: maxNames})
		if err != nil {
			return kube.IgnoreNotFound(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, object := range list.Items {
			if namespace == "" || object.Namespace == "" || object.Namespace == namespace {
				names = append(names, strings.ToLower(kind.Kind)+"/"+object.Name)
			}
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}
