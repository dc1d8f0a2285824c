package recorder

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/trace"
)

const (
	// askTimeout ends the wait for a conversion webhook that is paused in a debugger.
	askTimeout = 10 * time.Second
	// askAgain is how long a question that was left unanswered is not put again.
	askAgain = 30 * time.Second
)

// lookup answers what the audit log leaves open. Each method returns nothing if it cannot.
type lookup interface {
	kind(ctx context.Context, resource schema.GroupVersionResource) string
	// stateAt returns an object as it was at a resource version, in the resource's API version.
	stateAt(ctx context.Context, resource schema.GroupVersionResource, object trace.Ref, resourceVersion string) body
}

type apiServer struct {
	client *kube.Client
	// failed has the time of the last question about a resource that was left unanswered.
	failed map[schema.GroupVersionResource]time.Time
}

func newAPIServer(client *kube.Client) *apiServer {
	return &apiServer{client: client, failed: map[schema.GroupVersionResource]time.Time{}}
}

func (a *apiServer) kind(ctx context.Context, resource schema.GroupVersionResource) string {
	if time.Since(a.failed[resource]) < askAgain {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	prefix := "/apis"
	if resource.Group == "" {
		prefix = "/api"
	}
	var served metav1.APIResourceList
	if a.client.Core.Discovery().RESTClient().Get().AbsPath(prefix, resource.Group, resource.Version).Do(ctx).Into(&served) == nil {
		for _, candidate := range served.APIResources {
			if candidate.Name == resource.Resource {
				return candidate.Kind
			}
		}
	}
	a.failed[resource] = time.Now()
	return ""
}

func (a *apiServer) stateAt(ctx context.Context, resource schema.GroupVersionResource, object trace.Ref, resourceVersion string) body {
	if time.Since(a.failed[resource]) < askAgain {
		return body{}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	// Only a list can be asked for an exact version, which etcd keeps for some minutes.
	list, err := a.client.Dynamic.Resource(resource).Namespace(object.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, object.Name).String(),
		ResourceVersion: resourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
	})
	if ctx.Err() != nil {
		a.failed[resource] = time.Now()
	}
	if err != nil || len(list.Items) != 1 {
		return body{}
	}
	list.Items[0].SetManagedFields(nil)
	text, _ := list.Items[0].MarshalJSON() // it came from JSON
	return parseBody(text)
}
