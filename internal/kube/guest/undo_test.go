package guest

import (
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestUndone(t *testing.T) {
	object := func(spec string, managers ...string) *unstructured.Unstructured {
		parsed := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: A, metadata: {name: a}, spec: {"+spec+"}}"), parsed); err != nil {
			t.Fatal(err)
		}
		for _, name := range managers {
			parsed.SetManagedFields(append(parsed.GetManagedFields(), metav1.ManagedFieldsEntry{Manager: name}))
		}
		return parsed
	}
	const original, written = "replicas: 2, image: old, hooks: [{path: old}]", "replicas: 0, image: old, hooks: [{path: new}], added: x"
	entry := Entry{Original: object(original, "helm"), Written: object(written, "helm", "ctrldev")}
	for name, test := range map[string]struct {
		live *unstructured.Unstructured
		want string
	}{
		"nothing since":          {object(written, "helm", "ctrldev"), original},
		"a new image":            {object(strings.Replace(written, "old", "newer", 1), "helm", "ctrldev", "argo"), "replicas: 2, image: newer, hooks: [{path: old}]"},
		"the same field":         {object(strings.Replace(written, "0", "5", 1), "helm", "ctrldev", "kubectl"), "replicas: 5, image: old, hooks: [{path: old}]"},
		"an injected CA":         {object(strings.Replace(written, "new}", "new, caBundle: x}", 1), "helm", "ctrldev", "injector"), original},
		"another ctrldev":        {object("replicas: 0, image: theirs", "helm", "ctrldev"), original},
		"one that has left":      {object("replicas: 1, image: first", "helm"), "replicas: 1, image: first"},
		"a field that they drop": {object(strings.Replace(written, "image: old,", "", 1), "helm", "ctrldev", "argo"), "replicas: 2, hooks: [{path: old}]"},
	} {
		if got := entry.Undone(test.live); !Alike(got, object(test.want)) {
			t.Errorf("after %s: %v", name, got.Object["spec"])
		}
	}
}

func TestCarryOverLists(t *testing.T) {
	parse := func(text string) (value any) {
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	for _, test := range []struct{ original, written, live, want string }{
		{"[a, b]", "[a, mine]", "[a, mine, theirs]", "[a, b, theirs]"},
		{"[a, b]", "[a, mine]", "[a, newer]", "[a, newer]"},
		{"[{name: a, policy: Fail}]", "[{name: a, policy: Ignore}]", "[{name: a, policy: Ignore, selector: x}]", "[{name: a, policy: Fail, selector: x}]"},
		{"[{name: a}, {name: b}]", "[{name: a}, {name: mine}]", "[{name: mine}, {name: theirs}]", "[{name: b}, {name: theirs}]"},
		{"[{name: a, at: p}, {name: a, at: q}]", "[{name: a, at: p}]", "[{name: a, at: p}, {name: b}]", "[{name: a, at: p}, {name: a, at: q}, {name: b}]"},
	} {
		if got := carryOver(parse(test.original), parse(test.written), parse(test.live)); !reflect.DeepEqual(got, parse(test.want)) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
