package rbac

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestMarkers(t *testing.T) {
	for want, permissions := range map[string][]trace.Permission{
		`groups="",resources=secrets,verbs=get;list;watch`:              {{Verb: "list", Resource: "secrets"}},
		`groups=apps,resources=deployments,verbs=get;list;watch;delete`: {{Verb: "delete", Group: "apps", Resource: "deployments", Name: "a"}, {Verb: "get", Group: "apps", Resource: "deployments", Namespace: "b"}},
		`groups="",resources=pods/log,verbs=get`:                        {{Verb: "get", Resource: "pods/log"}},
		`groups="",resources=events,verbs=create;patch`:                 {{Verb: "create", Resource: "events"}},
		`urls=/metrics,verbs=get`:                                       {{Verb: "get", URL: "/metrics"}},
	} {
		if got := strings.Join(Markers(permissions), "\n"); got != "// +kubebuilder:rbac:"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnused(t *testing.T) {
	used := map[trace.Permission]bool{
		{Verb: "get", Resource: "pods", Namespace: "a", Name: "p"}:                     true,
		{Verb: "update", Group: "apps", Resource: "deployments/scale", Namespace: "a"}: true,
		{Verb: "get", URL: "/logs/today"}:                                              true,
	}
	for _, test := range []struct{ namespace, rule, want string }{
		{"", `{apiGroups: [""], resources: [pods, secrets], verbs: [delete, get]}`, "pods [delete]; secrets [get delete]"},
		{"b", `{apiGroups: [""], resources: [pods], verbs: [get]}`, "pods [get]"},
		{"a", `{apiGroups: [""], resources: [pods], resourceNames: [p], verbs: [get]}`, ""},
		{"a", `{apiGroups: [""], resources: [pods], resourceNames: [q], verbs: [get]}`, "pods [get]"},
		{"", `{apiGroups: [apps], resources: [deployments, "*/scale"], verbs: ["*"]}`, "deployments.apps [*]"},
		{"", `{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}`, "*.* [list]"},
		{"", `{nonResourceURLs: ["/logs/*", /metrics], verbs: [get]}`, "/metrics [get]"},
	} {
		var rule rbacv1.PolicyRule
		if err := yaml.Unmarshal([]byte(test.rule), &rule); err != nil {
			t.Fatal(err)
		}
		var rows []string
		for _, row := range unused([]Grant{{Namespace: test.namespace, Rules: []rbacv1.PolicyRule{rule}}}, used) {
			rows = append(rows, fmt.Sprint(row.subject(), " ", row.Verbs))
		}
		if got := strings.Join(rows, "; "); got != test.want {
			t.Errorf("%s in %q: got %q, want %q", test.rule, test.namespace, got, test.want)
		}
	}
}
