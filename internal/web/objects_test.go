package web

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func decode(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestSummary(t *testing.T) {
	const ready = `{type: Ready, status: "True"}`
	for _, test := range []struct {
		group, object, state string
		tone                 tone
	}{
		{"", `{}`, "", ""},
		{"", `status: {conditions: [` + ready + `, {type: Degraded, status: "False"}]}`, "Ready", good},
		{"", `status: {conditions: [` + ready + `, {type: Degraded, status: "True"}]}`, "Degraded", bad},
		{"", `status: {conditions: [{type: Available, status: "False", reason: RollingOut}]}`, "RollingOut", pending},
		{"", `status: {conditions: [{type: Ready, status: Unknown}]}`, "Not Ready", pending},
		{"", `status: {conditions: [{type: NotReady, status: "False"}, {type: Paused, status: "True"}]}`, "", ""},
		{"", `{metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [` + ready + `]}}`, "Not observed yet", pending},
		{"", `{metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}`, "Not observed yet", pending},
		{"", `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {conditions: [` + ready + `]}}`, "Deleting", pending},
		{"", `status: {phase: Running, conditions: [` + ready + `]}`, "Running", good},
		{"", `status: {phase: Succeeded, conditions: [{type: Ready, status: "False"}]}`, "Succeeded", good},
		{"apps", `{spec: {replicas: 3}, status: {readyReplicas: 1}}`, "1/3 ready", pending},
		{"apps", `{spec: {replicas: 0}}`, "0/0 ready", ""},
		{"", `status: fine`, "", ""},
		{"", `status: {phase: 1, observedGeneration: one, conditions: [up, {type: Ready, status: true}]}`, "Not Ready", pending},
	} {
		got, err := summarize(kind{resource: schema.GroupVersionResource{Group: test.group}}, decode(t, test.object))
		if err != nil {
			t.Fatal(err)
		}
		if got.State != test.state || got.Tone != test.tone {
			t.Errorf("%s: got %q in %q, want %q in %q", test.object, got.State, got.Tone, test.state, test.tone)
		}
	}
}

func outline(b *branch) string {
	if b == nil {
		return "none"
	}
	var children []string
	for _, child := range b.Children {
		children = append(children, outline(child))
	}
	return strings.TrimSuffix(b.Name+"("+strings.Join(children, " ")+")", "()")
}

func TestTree(t *testing.T) {
	things := kind{name: "Thing", custom: true}
	var o objects
	o.track([]kind{things})
	if !o.list().Loading {
		t.Error("a kind that has not been listed counts as empty")
	}
	thing := func(name, owner string) any {
		return decode(t, fmt.Sprintf(`metadata: {name: %[1]s, uid: %[1]s, ownerReferences: [{uid: %s}]}`, name, owner))
	}
	items := []any{thing("a", "d"), thing("c", "a"), thing("b", "a"), thing("d", "b"), thing("gone", "a"), thing("many", "nobody")}
	for i := range maxChildren + 7 {
		items = append(items, thing(fmt.Sprint("child", i), "many"))
	}
	shelf := o.shelfOf(things)
	for _, err := range []error{shelf.Replace(items, ""), shelf.Delete(thing("gone", "a")), shelf.Add(thing("e", "c"))} {
		if err != nil {
			t.Fatal(err)
		}
	}

	tree := func(name string) *branch { return o.branchOf(reference{Kind: "Thing", Name: name}) }
	for name, want := range map[string]string{"a": "a(b(d) c(e))", "b": "b(d(a(c(e))))", "e": "e", "gone": "none"} {
		if got := outline(tree(name)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if many := tree("many"); len(many.Children) != maxChildren || many.Omitted != 7 {
		t.Errorf("%d children are shown and %d omitted", len(many.Children), many.Omitted)
	}
	if view := o.list(); view.Loading || len(view.Rows) != len(items) || view.Rows[0].Name != "a" {
		t.Errorf("the list is %+v", view)
	}
}

func TestPresentAndFormerSecretValuesAreMasked(t *testing.T) {
	things, secrets := kind{name: "Thing", custom: true}, kind{name: "Secret", resource: schema.GroupVersionResource{Resource: "secrets"}}
	var o objects
	o.track([]kind{things, secrets})
	secret := func(uid, value string) any {
		return decode(t, fmt.Sprintf(`{metadata: {uid: %s}, data: {word: %q}}`, uid, base64.StdEncoding.EncodeToString([]byte(value))))
	}
	shown := func(changes ...error) string {
		text, err := json.Marshal([]any{o.list(), o.tree(url.Values{"kind": {"Thing"}, "name": {"a"}})})
		if err := errors.Join(append(changes, err)...); err != nil {
			t.Fatal(err)
		}
		return string(text)
	}

	early := shown(o.shelfOf(things).Replace([]any{
		decode(t, `{metadata: {name: a, uid: a}, status: {conditions: [{type: Ready, status: "False", reason: hush-changed, message: hush-deleted hush-missed}]}}`),
		decode(t, `{metadata: {name: b, uid: b, ownerReferences: [{uid: a}]}, status: {phase: hush-present}}`),
	}, ""))
	if strings.Contains(early, "hush") {
		t.Errorf("before the Secrets are listed, the page gets %s", early)
	}
	shelf := o.shelfOf(secrets)
	later := shown(
		shelf.Replace([]any{secret("s1", "hush-changed"), secret("s2", "hush-deleted"), secret("s3", "hush-missed")}, ""),
		shelf.Update(secret("s1", "hush-present")),
		shelf.Delete(secret("s2", "hush-deleted")),
		shelf.Replace([]any{secret("s1", "hush-present")}, ""),
	)
	if strings.Contains(later, "hush") || !strings.Contains(later, `"message":"REDACTED REDACTED"`) {
		t.Errorf("the page gets %s", later)
	}
}
