package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/mask"
)

const (
	parallelRequests = 8
	maxObjects       = 5000
	maxPodLogLines   = 20000
	// simulatedNode is the annotation of a node that kwok plays, whose pods have no logs.
	simulatedNode = "kwok.x-k8s.io/node"
)

// unexported are the resources that repeat others or are the same in every cluster.
var unexported = []string{
	"componentstatuses", "events.events.k8s.io", "apiservices.apiregistration.k8s.io",
	"flowschemas.flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io",
}

// snapshot holds a cluster's objects by resource, such as "deployments.apps". It is empty if the cluster is down.
type snapshot struct {
	client  kubernetes.Interface
	objects map[string][]unstructured.Unstructured
}

func (e *exporter) readCluster(ctx context.Context, kubeconfig string) snapshot {
	client, err := kube.Connect(kubeconfig)
	if err != nil {
		e.note("cluster", err)
		return snapshot{}
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// After an error, the groups that did answer are still there.
	lists, err := discovery.NewDiscoveryClient(client.Core.Discovery().RESTClient()).ServerPreferredResourcesWithContext(limited)
	e.note("cluster", err)
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, lists))
	e.note("cluster", err)

	s := snapshot{client: client.Core, objects: map[string][]unstructured.Unstructured{}}
	var mu sync.Mutex
	_ = kube.Each(ctx, slices.Collect(maps.Keys(resources)), func(ctx context.Context, resource schema.GroupVersionResource) error {
		if name := resource.GroupResource().String(); !slices.Contains(unexported, name) {
			items := e.listOwn(ctx, client, resource)
			mu.Lock()
			defer mu.Unlock()
			s.objects[name] = items
		}
		return nil
	})
	return s
}

// listOwn leaves out, on a cluster that is not ctrldev's, all but the project's namespaces. A resource without namespaces is not found there.
func (e *exporter) listOwn(ctx context.Context, client *kube.Client, resource schema.GroupVersionResource) (items []unstructured.Unstructured) {
	for _, namespace := range client.Namespaces() {
		items = append(items, e.list(ctx, client.Dynamic.Resource(resource).Namespace(namespace), resource, client.Guest != nil)...)
	}
	return items
}

func (e *exporter) list(ctx context.Context, client dynamic.ResourceInterface, resource schema.GroupVersionResource, asGuest bool) []unstructured.Unstructured {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name := resource.GroupResource().String()
	list, err := client.List(ctx, metav1.ListOptions{Limit: maxObjects})
	if asGuest && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
		return nil
	} else if err != nil {
		e.note(name, err)
		return nil
	}
	if list.GetContinue() != "" {
		e.note(name, fmt.Errorf("only the first %d were read", maxObjects))
	}
	return slices.DeleteFunc(list.Items, func(object unstructured.Unstructured) bool {
		builtInRole := object.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
		// Kubernetes keeps kubeconfigs in ConfigMaps of its own namespaces.
		systemConfig := name == "configmaps" && (object.GetNamespace() == metav1.NamespaceSystem || object.GetNamespace() == metav1.NamespacePublic)
		return builtInRole || systemConfig
	})
}

func typed[T any](objects []unstructured.Unstructured) []T {
	var result []T
	for _, object := range objects {
		var value T
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &value) == nil {
			result = append(result, value)
		}
	}
	return result
}

func (s snapshot) secretValues() []string {
	var secrets mask.Collector
	for _, secret := range typed[corev1.Secret](s.objects["secrets"]) {
		secrets.Add(&secret)
	}
	return secrets.Values()
}

func (e *exporter) writeCluster(ctx context.Context, s snapshot) {
	e.writePodLogs(ctx, s)
	for resource, objects := range s.objects {
		if len(objects) == 0 {
			continue
		}
		if resource == "events" {
			e.writeText("events.txt", formatEvents(typed[corev1.Event](objects)))
			continue
		}
		var documents []byte
		for i := range objects {
			e.masker.Object(&objects[i])
			document, err := yaml.Marshal(objects[i].Object)
			e.note(resource, err)
			documents = append(append(documents, "---\n"...), document...)
		}
		e.writeMasked(filepath.Join("objects", resource+".yaml"), documents)
	}
}

func (e *exporter) writePodLogs(ctx context.Context, s snapshot) {
	simulated := map[string]bool{}
	for _, node := range s.objects["nodes"] {
		simulated[node.GetName()] = node.GetAnnotations()[simulatedNode] != ""
	}
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	export := func(pod corev1.Pod, file string, options corev1.PodLogOptions) {
		options.TailLines = new(int64(maxPodLogLines))
		group.Go(func() error {
			e.writeLog(ctx, filepath.Join("pods", pod.Namespace, pod.Name, file), func(ctx context.Context, to io.Writer) error {
				stream, err := s.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
				if err != nil {
					return err
				}
				defer func() { _ = stream.Close() }()
				_, err = io.Copy(to, stream)
				return err
			})
			return nil
		})
	}
	for _, pod := range typed[corev1.Pod](s.objects["pods"]) {
		if simulated[pod.Spec.NodeName] {
			continue
		}
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if container.State.Waiting == nil {
				export(pod, container.Name+".log", corev1.PodLogOptions{Container: container.Name})
			}
			if container.LastTerminationState.Terminated != nil {
				export(pod, container.Name+".previous.log", corev1.PodLogOptions{Container: container.Name, Previous: true})
			}
		}
	}
	_ = group.Wait()
}

func formatEvents(events []corev1.Event) string {
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, event := range events {
		object := event.InvolvedObject
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s/%s\t%s\t%s\n", lastSeen(event).UTC().Format(time.RFC3339),
			event.Type, cmp.Or(object.Namespace, "-"), object.Kind, object.Name, event.Reason, event.Message)
	}
	_ = table.Flush()
	return text.String()
}

func lastSeen(event corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}
