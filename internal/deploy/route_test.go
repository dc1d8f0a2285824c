package deploy

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestHostRouteHint(t *testing.T) {
	for name, test := range map[string]struct {
		host, cause string
		firewall    bool
	}{
		"dropped":                {"172.18.0.1", "context deadline exceeded", true},
		"rejected":               {"172.18.0.1", "dial tcp 172.18.0.1:20001: connect: no route to host", true},
		"a manager that hung up": {"172.18.0.1", "EOF", false},
		"a wrong certificate":    {"172.18.0.1", "x509: unknown authority", false},
		"the local cluster":      {"127.0.0.1", "context deadline exceeded", false},
		"a manager in a pod":     {"", "context deadline exceeded", false},
	} {
		err := errors.New(`Post "https://hook.system.svc:20001/?timeout=1s": ` + test.cause)
		hint := hostRouteHint(&corev1.Service{Spec: corev1.ServiceSpec{ExternalName: test.host}}, err)
		if strings.Contains(hint, "firewall") != test.firewall || !calledService.MatchString(err.Error()) {
			t.Errorf("%s: got %q", name, hint)
		}
	}
}
