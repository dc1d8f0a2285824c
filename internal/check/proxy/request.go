package proxy

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Request is what the manager asks for, in the terms of RBAC.
type Request struct {
	Verb string
	// Resource is empty for a request such as discovery, which has only a Path.
	Resource                     schema.GroupVersionResource
	Subresource, Namespace, Name string
	Path                         string
}

func requestOf(r *http.Request) Request {
	factory := apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	info, err := factory.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return Request{Verb: strings.ToLower(r.Method), Path: r.URL.Path}
	}
	return Request{
		Verb: info.Verb, Resource: schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource},
		Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
	}
}

// IsReview reports whether the request asks who someone is, or what they may do.
func (q Request) IsReview() bool {
	return q.Resource.Group == "authentication.k8s.io" || q.Resource.Group == "authorization.k8s.io"
}

// mayWrite leaves out what changes no state that a controller is judged by.
func (q Request) mayWrite(r *http.Request) bool {
	switch {
	case !slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, q.Verb), q.Path != "", r.URL.Query().Has("dryRun"):
		return false
	case q.Resource.Resource == "events" && (q.Resource.Group == "" || q.Resource.Group == "events.k8s.io"):
		return false
	case q.Resource.Group == "coordination.k8s.io", q.IsReview():
		return false
	}
	return !slices.Contains([]string{"token", "exec", "attach", "portforward", "proxy"}, q.Subresource)
}

// electsLeader recognises the locks that older managers keep in a ConfigMap or in Endpoints.
func electsLeader(q Request, body []byte) bool {
	return (q.Resource.Resource == "configmaps" || q.Resource.Resource == "endpoints") &&
		bytes.Contains(body, []byte(resourcelock.LeaderElectionRecordAnnotationKey))
}
