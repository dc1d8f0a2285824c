package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/ctrldev/ctrldev/internal/kube"
)

// apiServer keeps objects by their paths, and a journal of the writes, which a real server would not show.
// The end-to-end tests cover what it leaves out: validation, webhooks and the merging of fields.
type apiServer struct {
	mu      sync.Mutex
	objects map[string]*unstructured.Unstructured
	writes  []string
	// refused is the name of an object that it finds invalid.
	refused string
	serial  int
}

const (
	crds    = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
	configs = "/api/v1/namespaces/default/configmaps/"
	widgets = "/apis/example.com/v1/namespaces/default/widgets/"
)

func startAPIServer(t *testing.T) (*apiServer, *kube.Client) {
	s := &apiServer{objects: map[string]*unstructured.Unstructured{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		answer := s.answer(r)
		if failed, ok := answer.(*apierrors.StatusError); ok {
			failed.ErrStatus.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
			w.WriteHeader(int(failed.ErrStatus.Code))
			answer = failed.ErrStatus
		}
		if err := json.NewEncoder(w).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: -1}
	return s, &kube.Client{Config: config, Core: kubernetes.NewForConfigOrDie(config),
		Dynamic: dynamic.NewForConfigOrDie(config), Metadata: metadata.NewForConfigOrDie(config)}
}

func (s *apiServer) served() map[string][]metav1.APIResource {
	served := map[string][]metav1.APIResource{
		"v1":                      {{Name: "namespaces", Kind: "Namespace"}, {Name: "configmaps", Kind: "ConfigMap", Namespaced: true}},
		"apiextensions.k8s.io/v1": {{Name: "customresourcedefinitions", Kind: "CustomResourceDefinition"}},
	}
	if s.objects[crds+"widgets.example.com"] != nil {
		served["example.com/v1"] = []metav1.APIResource{{Name: "widgets", Kind: "Widget", Namespaced: true}}
	}
	return served
}

func (s *apiServer) answer(r *http.Request) any {
	at := r.URL.Path
	if at == "/api" {
		return metav1.APIVersions{Versions: []string{"v1"}}
	}
	var groups metav1.APIGroupList
	for version, resources := range s.served() {
		if at == "/api/"+version || at == "/apis/"+version {
			return metav1.APIResourceList{GroupVersion: version, APIResources: resources}
		}
		if version != "v1" {
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: path.Dir(version),
				Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: version, Version: "v1"}}})
		}
		for _, resource := range resources {
			if path.Base(at) == resource.Name {
				return s.list(resource.Name)
			}
		}
	}
	if at == "/apis" {
		return groups
	}
	if r.Method != http.MethodGet {
		return s.write(r)
	}
	if s.objects[at] == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, at)
	}
	if strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") {
		return metadataOf(s.objects[at])
	}
	return s.objects[at]
}

func metadataOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	partial := object.DeepCopy()
	partial.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
	return partial
}

func (s *apiServer) list(resource string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList"))
	for at, object := range s.objects {
		if path.Base(path.Dir(at)) == resource {
			list.Items = append(list.Items, *metadataOf(object))
		}
	}
	return list
}

func (s *apiServer) write(r *http.Request) any {
	at, live := r.URL.Path, s.objects[r.URL.Path]
	if path.Base(at) == s.refused {
		return apierrors.NewBadRequest("the server does not like " + s.refused)
	}
	note := func(verb string) { s.writes = append(s.writes, verb+" "+path.Base(at)) }
	switch {
	case r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType):
		note("apply")
		object := &unstructured.Unstructured{}
		if body, err := io.ReadAll(r.Body); err != nil || object.UnmarshalJSON(body) != nil {
			return apierrors.NewBadRequest("not JSON")
		}
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: r.URL.Query().Get("fieldManager"),
			Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:data":{}}`)}})
		if s.put(at, object); live != nil {
			object.SetUID(live.GetUID())
		}
		return object
	case live == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, at)
	case r.Method == http.MethodPatch:
		note("strip")
		delete(s.objects, at)
	case len(live.GetFinalizers()) > 0:
		note("delete")
		// Long enough ago that nobody waits for the finalizer.
		live.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
	default:
		note("delete")
		delete(s.objects, at)
	}
	return metadataOf(live)
}

func (s *apiServer) put(at string, object *unstructured.Unstructured) {
	s.serial++
	object.SetResourceVersion(fmt.Sprint(s.serial))
	object.SetUID(types.UID(fmt.Sprint("uid-", s.serial)))
	s.objects[at] = object
}

// create makes an object as someone else would, in place of any that is there.
func (s *apiServer) create(at string, finalizers ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object := &unstructured.Unstructured{}
	object.SetNamespace(metav1.NamespaceDefault)
	object.SetName(path.Base(at))
	object.SetFinalizers(finalizers)
	s.put(at, object)
}

func (s *apiServer) refuse(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = name
}

func (s *apiServer) takeWrites() (writes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes, s.writes = s.writes, nil
	return writes
}
