package tap_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/agent/tap"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"GET /api/v1/pods?watch=true":                          "watch { v1 pods   }",
		"GET /apis/apps/v1":                                    "get {     }",
		"GET /openapi/v3/apis/apps/v1":                         "get {     }",
		"GET /k8s/clusters/c-1/api/v1/namespaces/a/pods":       "list { v1 pods  a }",
		"PUT /apis/x.io/v1beta1/namespaces/a/things/b/status":  "update {x.io v1beta1 things status a b}",
		"PUT /api/v1/namespaces/a/finalize":                    "update { v1 namespaces finalize  a}",
		"DELETE /api/v1/namespaces/a/configmaps":               "deletecollection { v1 configmaps  a }",
		"POST /api/v1/namespaces/api/services/v1/proxy/api/v1": "create { v1 services proxy api v1}",
	} {
		method, path, _ := strings.Cut(line, " ")
		if verb, target := tap.Parse(httptest.NewRequest(method, path, nil)); fmt.Sprintf("%s %v", verb, target) != want {
			t.Errorf("%s is %s %v, want %s", line, verb, target, want)
		}
	}
}

func TestLinesHoldNoCredentials(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/namespaces/team/nodes") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprintf(w, `{"metadata":{"name":"made","managedFields":[{}]},"data":"content","path":%q}`, r.URL.Path)
	}))
	defer api.Close()
	server, _ := url.Parse(api.URL)
	var line string
	proxy := tap.New(server, tap.Confine("team", http.DefaultTransport), func(_ string, text []byte) { line = string(text) })
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"system:serviceaccount:a:b"}`)) + ".signature"

	for _, test := range []struct {
		method, path, reached string
		body                  bool
	}{
		{"POST", "/api/v1/namespaces/a/configmaps", "/api/v1/namespaces/a/configmaps", true},
		{"POST", "/api/v1/namespaces/a/secrets", "/api/v1/namespaces/a/secrets", false},
		{"POST", "/api/v1/namespaces/a/serviceaccounts/b/token", "/api/v1/namespaces/a/serviceaccounts/b/token", false},
		{"GET", "/api/v1/pods", "/api/v1/namespaces/team/pods", false},
		{"GET", "/api/v1/nodes", "/api/v1/nodes", false},
	} {
		request, answer := httptest.NewRequest(test.method, test.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		proxy.ServeHTTP(answer, request)
		if !strings.Contains(answer.Body.String(), strconv.Quote(test.reached)) {
			t.Errorf("%s was answered with %s", test.path, answer.Body)
		}
		if strings.Contains(line, "content") != test.body || !strings.Contains(line, "system:serviceaccount:a:b") ||
			strings.Contains(line, "signature") || strings.Contains(line, "managedFields") {
			t.Errorf("%s is noted as %s", test.path, line)
		}
	}
}

func TestOnlyJSON(t *testing.T) {
	const metadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	for accept, want := range map[string]string{
		"": "application/json",
		"application/vnd.kubernetes.protobuf, */*":                                        "application/json",
		"application/vnd.kubernetes.protobuf" + metadata + ",application/json" + metadata: "application/json" + metadata,
	} {
		if got := tap.OnlyJSON(accept); got != want {
			t.Errorf("%q: got %q", accept, got)
		}
	}
}
