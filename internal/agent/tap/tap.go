// Package tap is a proxy in front of a manager's requests, for a cluster whose audit log cannot be had.
// It has no credentials of its own, and writes of each request the line that an audit log would have.
package tap

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Event is the part of a line of the audit log that a proxy can know.
type Event struct {
	AuditID, Stage, RequestURI, Verb, UserAgent string

	User           struct{ Username string }
	ObjectRef      Target
	ResponseStatus struct {
		Code    int
		Message string
	}
	ResponseObject json.RawMessage `json:",omitempty"`
	Received       time.Time       `json:"requestReceivedTimestamp"`
}

// New returns the proxy. Only HTTP/1 can be upgraded, as a manager's exec into a pod is, so transport must speak that.
// note is called concurrently.
func New(server *url.URL, transport http.RoundTripper, note func(id string, line []byte)) http.Handler {
	instance := strconv.FormatInt(time.Now().UnixNano(), 36)
	var count atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event := Event{
			AuditID: fmt.Sprint(instance, "-", count.Add(1)), Stage: "ResponseComplete",
			RequestURI: r.URL.RequestURI(), UserAgent: r.UserAgent(), Received: time.Now(),
		}
		event.User.Username = subjectOf(r.Header.Get("Authorization"))
		if event.Verb, event.ObjectRef = Parse(r); event.Verb == "watch" {
			event.Stage = "ResponseStarted"
		}
		proxy := httputil.ReverseProxy{
			Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
			Rewrite: func(request *httputil.ProxyRequest) {
				request.SetURL(server)
				request.Out.Header.Del("Accept-Encoding")
				if event.ObjectRef.Resource != "" && event.ObjectRef.Subresource != "proxy" {
					request.Out.Header.Set("Accept", OnlyJSON(r.Header.Get("Accept")))
				}
			},
			ModifyResponse: func(response *http.Response) error {
				if err := event.complete(response); err != nil {
					return err
				}
				line, err := json.Marshal(event)
				note(event.AuditID, append(line, '\n'))
				return err
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, "the API server does not answer: "+err.Error(), http.StatusServiceUnavailable)
			},
		}
		proxy.ServeHTTP(w, r)
	})
}

// OnlyJSON narrows an Accept header to JSON, which every client reads, so that one decoder serves for all kinds.
func OnlyJSON(accept string) string {
	const json = "application/json"
	for _, offer := range strings.Split(accept, ",") {
		if offer = strings.TrimSpace(offer); strings.HasPrefix(offer, json) {
			return offer
		}
	}
	return json
}

// subjectOf reads whom a ServiceAccount's token names. It is for the API server to believe that.
func subjectOf(authorization string) string {
	var claims struct{ Sub string }
	if parts := strings.Split(authorization, "."); len(parts) == 3 {
		text, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(text, &claims)
	}
	return claims.Sub
}

func (e *Event) complete(response *http.Response) error {
	e.ResponseStatus.Code = response.StatusCode
	failed := response.StatusCode >= http.StatusBadRequest
	if !failed && (!Writes(e.Verb) || response.StatusCode == http.StatusSwitchingProtocols || e.ObjectRef.Subresource == "proxy") {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	var answer struct {
		Message  string
		Metadata struct{ Name string }
	}
	_ = json.Unmarshal(body, &answer) // anything else is left out
	e.ObjectRef.Name = cmp.Or(e.ObjectRef.Name, answer.Metadata.Name)
	if failed {
		e.ResponseStatus.Message = answer.Message
	} else if e.ObjectRef.keepsBody() {
		e.ResponseObject = withoutManagedFields(body)
	}
	return nil
}

// keepsBody follows the audit policy of ctrldev's own clusters.
func (t Target) keepsBody() bool {
	groups := []string{"authentication.k8s.io", "authorization.k8s.io", "certificates.k8s.io", "apiextensions.k8s.io", "coordination.k8s.io"}
	return !slices.Contains(groups, t.APIGroup) && t.Subresource != "token" && (t.APIGroup != "" || t.Resource != "secrets")
}

func withoutManagedFields(body []byte) []byte {
	var object, metadata map[string]json.RawMessage
	if json.Unmarshal(body, &object) != nil || json.Unmarshal(object["metadata"], &metadata) != nil {
		return nil
	}
	delete(metadata, "managedFields")
	object["metadata"], _ = json.Marshal(metadata) // it came from JSON
	body, _ = json.Marshal(object)
	return body
}
