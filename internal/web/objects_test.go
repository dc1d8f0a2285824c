package web

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/ctrldev/ctrldev/internal/trace/readiness"
)

func decode(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

var things = kind{readiness.Kind{Name: "Thing", Resource: schema.GroupVersionResource{Group: "example.com"}, HasStatus: true}, true}

func thing(t *testing.T, text string) any {
	t.Helper()
	object := decode(t, text)
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"})
	return object
}

func selecting(name string) url.Values {
	return url.Values{"group": {"example.com"}, "kind": {"Thing"}, "name": {name}}
}

var secrets = kind{Kind: readiness.Kind{Name: "Secret", Resource: schema.GroupVersionResource{Resource: "secrets"}}}

func byHand(*shelf) (stop func()) { return func() {} }

// sceneOf has the things, and no Secret.
func sceneOf(t *testing.T, items ...any) scene {
	t.Helper()
	s := scene{objects: &objects{}, past: &readiness.History{}, Circumstances: readiness.Circumstances{Now: time.Now()}}
	s.track([]kind{things, secrets}, byHand)
	if !s.list().Loading {
		t.Error("a kind that has not been listed counts as empty")
	}
	if err := errors.Join(s.shelves[things].Replace(items, ""), s.shelves[secrets].Replace(nil, "")); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestListAndTreeShowTheJudgement(t *testing.T) {
	const ready = `{conditions: [{type: Ready, status: "True"}]}`
	now := time.Now().Format(time.RFC3339)
	var items []any
	for name, status := range map[string]string{
		"degraded": `{conditions: [{type: Degraded, status: "True", message: no disk}]}`, "plain": `{size: 1}`, "ready": ready, "refused": ready,
		"rolling": `{conditions: [{type: Ready, status: "False", reason: RollingOut}]}`,
	} {
		created := map[bool]string{true: now, false: "2026-01-01T00:00:00Z"}[name == "rolling"]
		items = append(items, thing(t, fmt.Sprintf(`{metadata: {name: %[1]s, uid: %[1]s, creationTimestamp: %q}, status: %s}`, name, created, status)))
	}
	s := sceneOf(t, items...)
	s.past.Add(refusal("services", s.Now))

	var got []string
	for _, row := range s.list().Rows {
		got = append(got, fmt.Sprintf("%s|%s|%s", row.Name, row.State, row.Tone))
	}
	want := []string{"degraded|Stuck: Degraded|bad", "plain||", "ready|Ready|good", "refused|Stuck|bad", "rolling|RollingOut|pending"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, want := range map[string]string{"degraded": "no disk", "refused": "resources=services,verbs=create"} {
		if cause := s.tree(selecting(name)).Root.Cause; !strings.Contains(fmt.Sprint(cause), want) {
			t.Errorf("the cause of %s is %v, want %q", name, cause, want)
		}
	}
}

func TestTreeOfAClusterThatIsGone(t *testing.T) {
	s := scene{objects: &objects{}, past: &readiness.History{}}
	s.report(errors.New("the cluster is not running"))
	if view := s.tree(selecting("a")); view.Problem == nil {
		t.Errorf("the tree is %+v", view)
	}
}

func outline(b *branch) string {
	var children []string
	for _, child := range b.Children {
		children = append(children, outline(child))
	}
	return strings.TrimSuffix(b.Name+"("+strings.Join(children, " ")+")", "()")
}

func TestTree(t *testing.T) {
	owned := func(name, owner string) any {
		return thing(t, fmt.Sprintf(`metadata: {name: %[1]s, uid: %[1]s, ownerReferences: [{uid: %s}]}`, name, owner))
	}
	items := []any{owned("a", "d"), owned("c", "a"), owned("b", "a"), owned("d", "b"), owned("gone", "a"), owned("many", "nobody")}
	for i := range maxChildren + 7 {
		items = append(items, owned(fmt.Sprint("child", i), "many"))
	}
	s := sceneOf(t, items...)
	if err := errors.Join(s.shelves[things].Delete(owned("gone", "a")), s.shelves[things].Add(owned("e", "c"))); err != nil {
		t.Fatal(err)
	}

	tree := func(name string) *trunk { return s.tree(selecting(name)).Root }
	for name, want := range map[string]string{"a": "a(b(d) c(e))", "b": "b(d(a(c(e))))", "e": "e"} {
		if got := outline(tree(name).branch); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if owners := tree("e").Owners; len(owners) != 1 || owners[0].Name != "c" || tree("gone") != nil {
		t.Errorf("the owners are %+v, and what is gone is %+v", owners, tree("gone"))
	}
	if many := tree("many"); len(many.Children) != maxChildren || many.Omitted != 7 {
		t.Errorf("%d children are shown and %d omitted", len(many.Children), many.Omitted)
	}
	if view := s.list(); view.Loading || len(view.Rows) != len(items) || view.Rows[0].Name != "a" {
		t.Errorf("the list is %+v", view)
	}
}

func TestPresentAndFormerSecretValuesAreMasked(t *testing.T) {
	o := scene{objects: &objects{}, past: &readiness.History{}}
	o.track([]kind{things, secrets}, byHand)
	secret := func(uid, value string) any {
		return decode(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {uid: %s}, data: {word: %q}}`, uid, base64.StdEncoding.EncodeToString([]byte(value))))
	}
	shown := func(changes ...error) string {
		text, err := json.Marshal([]any{o.list(), o.tree(selecting("a"))})
		if err := errors.Join(append(changes, err)...); err != nil {
			t.Fatal(err)
		}
		return string(text)
	}

	early := shown(o.shelves[things].Replace([]any{
		thing(t, `{metadata: {name: a, uid: a}, status: {conditions: [{type: Ready, status: "False", reason: hush-changed, message: hush-deleted hush-missed}]}}`),
		thing(t, `{metadata: {name: b, uid: b, ownerReferences: [{uid: a}]}, status: {phase: hush-present}}`),
	}, ""))
	if strings.Contains(early, "hush") {
		t.Errorf("before the Secrets are listed, the page gets %s", early)
	}
	shelf := o.shelves[secrets]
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
