package tap

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Target is what a request is about, as the audit log has it. It is empty for a request such as discovery.
type Target struct{ APIGroup, APIVersion, Resource, Subresource, Namespace, Name string }

// apiPath allows for a prefix, as a gateway to several clusters has.
var apiPath = regexp.MustCompile(`^(.*?/(?:api|apis/([^/]+))/(v[0-9][^/]*))/([^/].*?)/?$`)

// Parse returns a request's verb in the terms of RBAC, and its target.
func Parse(r *http.Request) (verb string, target Target) {
	match := apiPath.FindStringSubmatch(r.URL.Path)
	if match == nil || strings.HasPrefix(r.URL.Path, "/openapi/") {
		return strings.ToLower(r.Method), target
	}
	target.APIGroup, target.APIVersion = match[2], match[3]
	parts := strings.Split(match[4], "/")
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		target.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	target.Resource, target.Name, target.Subresource = parts[0], parts[1], parts[2]

	verb = map[string]string{"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	switch watch, _ := strconv.ParseBool(r.URL.Query().Get("watch")); {
	case verb == "delete" && target.Name == "":
		verb = "deletecollection"
	case verb != "":
	case target.Name != "":
		verb = "get"
	case watch:
		verb = "watch"
	default:
		verb = "list"
	}
	return verb, target
}

// Writes reports whether a verb changes objects.
func Writes(verb string) bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, verb)
}

// Confine turns each list and watch of all namespaces into one of namespace, unless that is empty.
func Confine(namespace string, next http.RoundTripper) http.RoundTripper {
	if namespace == "" {
		return next
	}
	return confined{namespace, next}
}

type confined struct {
	namespace string
	next      http.RoundTripper
}

func (c confined) RoundTrip(r *http.Request) (*http.Response, error) {
	if verb, target := Parse(r); verb != "list" && verb != "watch" || target.Namespace != "" {
		return c.next.RoundTrip(r)
	}
	narrow := r.Clone(r.Context())
	narrow.URL.Path = apiPath.ReplaceAllString(r.URL.Path, "$1/namespaces/"+c.namespace+"/$4")
	response, err := c.next.RoundTrip(narrow)
	if err != nil || response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusForbidden {
		return response, err
	}
	// The kind may have no namespaces.
	_ = response.Body.Close()
	return c.next.RoundTrip(r)
}
