package proxy

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// Answer is a whole response of the API server, or one that is made to look so.
type Answer struct {
	Code int

	header http.Header
	body   []byte
	scales func(bytes int)
}

// readAnswer returns nil if the response breaks off.
func readAnswer(response *http.Response) *Answer {
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil
	}
	return &Answer{Code: response.StatusCode, header: response.Header, body: body}
}

// Failure returns the answer with which the API server reports status.
func Failure(status metav1.Status) *Answer {
	status.APIVersion, status.Kind = "v1", "Status"
	body, _ := json.Marshal(status) // a Status always can be
	return &Answer{Code: int(status.Code), header: http.Header{"Content-Type": {"application/json"}}, body: body}
}

func (a *Answer) writeTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(a.Code)
	_, _ = w.Write(a.body) // fails only for a manager that has gone
}

// OK reports whether the request was carried out. A nil Answer is not OK.
func (a *Answer) OK() bool { return a != nil && a.Code < http.StatusMultipleChoices }

// Object returns the object as a write has left it, or nil if the answer holds none.
func (a *Answer) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if !a.OK() || object.UnmarshalJSON(a.body) != nil || object.GetUID() == "" {
		return nil
	}
	return object
}

// Metadata is Object for less work. It is empty if the answer holds no object.
func (a *Answer) Metadata() (metadata struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
}) {
	if a.OK() {
		_ = json.Unmarshal(a.body, &struct {
			Metadata any `json:"metadata"`
		}{&metadata})
	}
	return metadata
}

// Size is that of the body of an answer to a write.
func (a *Answer) Size() int { return len(a.body) }

// Weigh is for Observer.Other. It has scales told of each part of the body as that is passed on.
func (a *Answer) Weigh(scales func(bytes int)) { a.scales = scales }

// weighed is a body on its way to the manager.
type weighed struct {
	io.ReadCloser
	scales func(bytes int)
}

func (w weighed) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.scales(n)
	return n, err
}

// Message returns why a request failed, as the API server put it.
func (a *Answer) Message() string {
	var status metav1.Status
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(a.body, nil, &status); err != nil {
		return ""
	}
	return status.Message
}
