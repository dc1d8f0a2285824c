package trace_test

import (
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestDiff(t *testing.T) {
	long := strings.Repeat("é", 300)
	for _, test := range []struct{ before, after, want string }{
		{`{metadata: {resourceVersion: "1", generation: 1}}`, `{metadata: {resourceVersion: "2", generation: 2}}`, ``},
		{`{spec: {a: 1, b: false}}`, `{spec: {a: 0, c: ""}}`, `~ spec.a: 1 → 0; - spec.b: false; + spec.c: ""`},
		{`{}`, `{metadata: {labels: {example.com/tier: web}}}`, `+ metadata.labels["example.com/tier"]: "web"`},
		{`{}`, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: x}}}`, ``},
		{`{env: [{name: B, value: b}]}`, `{env: [{name: A, value: a}, {name: B, value: b}]}`, `+ env[name=A].value: "a"`},
		{`{env: [{name: A}, {name: B}]}`, `{env: [{name: B}, {name: A}]}`, `~ env[*].name: ["A","B"] → ["B","A"]`},
		{`{env: [{name: A}]}`, `{env: []}`, `- env[name=A]: {}`},
		{`{c: [{type: Ready, status: "False"}]}`, `{c: [{type: Ready, status: "True"}]}`, `~ c[type=Ready].status: "False" → "True"`},
		{`{p: [{name: a, port: 1}, {name: a, port: 2}]}`, `{p: [{name: a, port: 1}, {name: a, port: 3}]}`, `~ p[1].port: 2 → 3`},
		{`{args: [a]}`, `{args: [a, b]}`, `~ args: ["a"] → ["a","b"]`},
		{`{a: {b: 1}}`, `{a: text}`, `~ a: {"b":1} → "text"`},
		{`{}`, `{a: "\e[2J\u202e"}`, `+ a: "\u001b[2J\u202e"`},
		{`{a: ` + long + `1}`, `{a: ` + long + `2}`, `~ a: "…` + long[:50] + `1" → "…` + long[:50] + `2"`},
	} {
		var before, after map[string]any
		must(t, yaml.Unmarshal([]byte(test.before), &before))
		must(t, yaml.Unmarshal([]byte(test.after), &after))
		var lines []string
		for _, change := range trace.Diff(before, after) {
			lines = append(lines, change.String())
		}
		if got := strings.Join(lines, "; "); got != test.want {
			t.Errorf("%s to %s:\n got %s\nwant %s", test.before, test.after, got, test.want)
		}
	}
}

// randomValue draws from so few values that two of them have much in common.
func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.Intn(4); {
	case depth == 0 || kind == 0:
		return []any{"a", "b", int64(0), false}[random.Intn(4)]
	case kind == 1:
		list := make([]any, 1+random.Intn(2))
		for i := range list {
			list[i] = randomValue(random, depth-1)
		}
		return list
	default:
		fields := map[string]any{}
		for range 1 + random.Intn(2) {
			fields[[]string{"name", "type", "a.b"}[random.Intn(3)]] = randomValue(random, depth-1)
		}
		return fields
	}
}

func TestDiffFindsEveryDifferenceBothWays(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	paths := func(changes []trace.Change) (paths []string) {
		for _, change := range changes {
			paths = append(paths, change.Path)
		}
		slices.Sort(paths)
		return paths
	}
	for range 20000 {
		a, b := map[string]any{"spec": randomValue(random, 3)}, map[string]any{"spec": randomValue(random, 3)}
		forth, back := trace.Diff(a, b), trace.Diff(b, a)
		if (len(forth) == 0) != reflect.DeepEqual(a, b) || !slices.Equal(paths(forth), paths(back)) {
			t.Fatalf("%v and %v differ by %v, and back by %v", a, b, forth, back)
		}
	}
}

func TestFailures(t *testing.T) {
	const user = `User "system:serviceaccount:a:b"`
	for _, test := range []struct {
		code    int
		message string
		want    trace.Outcome
		missing []trace.Permission
	}{
		{403, `pods is forbidden: ` + user + ` cannot list resource "pods" in API group "" at the cluster scope`,
			trace.Refused, []trace.Permission{{Verb: "list", Resource: "pods"}}},
		{403, `deployments.apps "web" is forbidden: ` + user + ` cannot update resource "deployments/scale" in API group "apps" in the namespace "n"`,
			trace.Refused, []trace.Permission{{Verb: "update", Group: "apps", Resource: "deployments/scale", Namespace: "n", Name: "web"}}},
		{403, `forbidden: ` + user + ` cannot get path "/metrics"`, trace.Refused, []trace.Permission{{Verb: "get", URL: "/metrics"}}},
		{403, `roles.rbac.authorization.k8s.io "r" is forbidden: user "u" (groups=["g"]) is attempting to grant RBAC permissions not currently held:` +
			"\n" + `{APIGroups:[""], Resources:["pods"], Verbs:["get" "delete"]}`,
			trace.Refused, []trace.Permission{{Verb: "get", Resource: "pods"}, {Verb: "delete", Resource: "pods"}}},
		{403, `admission webhook "v.example.com" denied the request: no`, trace.Rejected, nil},
		{500, `Internal error occurred: failed calling webhook "v.example.com"`, trace.Rejected, nil},
		{403, `pods "p" is forbidden: exceeded quota: q`, trace.Failed, nil},
		{409, `the object has been modified`, trace.Conflict, nil},
	} {
		if got, missing := trace.FailureOf(test.code, test.message), trace.MissingPermissions(test.message); got != test.want || !slices.Equal(missing, test.missing) {
			t.Errorf("%s: got %s for lack of %+v", test.message, got, missing)
		}
	}
}
