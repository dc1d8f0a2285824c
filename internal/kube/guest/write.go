package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrldev/ctrldev/internal/agent/tap"
)

// write is a request that can be sent more than once.
type write struct {
	request *http.Request
	body    []byte
	at      Address
	// objectPath is that of the whole object.
	objectPath string
	next       http.RoundTripper
}

func readWrite(r *http.Request, verb string, target tap.Target, next http.RoundTripper) (w *write, err error) {
	resource := schema.GroupVersionResource{Group: target.APIGroup, Version: target.APIVersion, Resource: target.Resource}
	w = &write{request: r, at: Address{resource, target.Namespace, target.Name}, objectPath: r.URL.Path, next: next}
	if r.Body != nil {
		w.body, err = io.ReadAll(r.Body)
		err = errors.Join(err, r.Body.Close())
	}
	if target.Subresource != "" {
		w.objectPath = path.Dir(w.objectPath)
	} else if verb == "create" {
		var created metav1.PartialObjectMetadata
		err = errors.Join(err, json.Unmarshal(w.body, &created))
		w.at.Name, w.objectPath = created.Name, path.Join(w.objectPath, created.Name)
	}
	return w, err
}

func (w *write) applies() bool {
	return strings.HasPrefix(w.request.Header.Get("Content-Type"), "application/apply-patch")
}

func (w *write) send(moreQuery string) (*http.Response, error) {
	r := w.request.Clone(w.request.Context())
	if len(w.body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(w.body))
	}
	if moreQuery != "" {
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+moreQuery, "&")
		r.Header.Set("Accept", "application/json")
	}
	return w.next.RoundTrip(r)
}

// lookUp reads the object with the credentials of the write.
func (w *write) lookUp() (live *unstructured.Unstructured, refused *http.Response, err error) {
	r := w.request.Clone(w.request.Context())
	r.Method, r.URL.Path, r.URL.RawPath, r.URL.RawQuery = http.MethodGet, w.objectPath, "", ""
	r.Body, r.GetBody, r.ContentLength = nil, nil, 0
	r.Header.Set("Accept", "application/json")
	return decode(w.next.RoundTrip(r))
}

// decode returns an answer's object, which is nil if there is no such thing, or else the answer if it is a failure.
func decode(response *http.Response, err error) (object *unstructured.Unstructured, refused *http.Response, _ error) {
	if err != nil {
		return nil, nil, err
	}
	body, err := io.ReadAll(response.Body)
	switch err = errors.Join(err, response.Body.Close()); {
	case err != nil || response.StatusCode == http.StatusNotFound:
		return nil, nil, err
	case response.StatusCode >= http.StatusMultipleChoices:
		response.Body = io.NopCloser(bytes.NewReader(body))
		return nil, response, nil
	}
	object = &unstructured.Unstructured{}
	return object, nil, object.UnmarshalJSON(body)
}
