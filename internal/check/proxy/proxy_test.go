package proxy

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWhatCountsAsAWrite(t *testing.T) {
	for line, want := range map[string]bool{
		"POST /api/v1/namespaces/a/configmaps":                    true,
		"PUT /apis/example.com/v1/widgets/w/status":               true,
		"PATCH /apis/apps/v1/namespaces/a/deployments/d":          true,
		"DELETE /api/v1/namespaces/a/pods":                        true,
		"POST /apis/example.com/v1/namespaces/a/events":           true,
		"GET /api/v1/namespaces/a/configmaps?watch=true":          false,
		"POST /api/v1/namespaces/a/configmaps?dryRun=All":         false,
		"POST /api/v1/namespaces/a/events":                        false,
		"PATCH /apis/events.k8s.io/v1/namespaces/a/events/e":      false,
		"PUT /apis/coordination.k8s.io/v1/namespaces/a/leases/l":  false,
		"POST /apis/authorization.k8s.io/v1/subjectaccessreviews": false,
		"POST /api/v1/namespaces/a/serviceaccounts/s/token":       false,
		"POST /api/v1/namespaces/a/pods/p/exec":                   false,
		"PATCH /elsewhere":                                        false,
	} {
		method, target, _ := strings.Cut(line, " ")
		r := httptest.NewRequest(method, target, nil)
		if got := requestOf(r).mayWrite(r); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
