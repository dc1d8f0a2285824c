package check

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

func object(t *testing.T, kind, metadata, fields string) *unstructured.Unstructured {
	t.Helper()
	set, err := manifest.Parse("test", fmt.Appendf(nil, "{apiVersion: v1, kind: %s, metadata: {%s}, %s}", kind, metadata, fields))
	if err != nil {
		t.Fatal(err)
	}
	return set[0]
}

func show(leaves ...leaf) string {
	var parts []string
	for _, l := range leaves {
		parts = append(parts, fmt.Sprintf("%s=%#v", l.path[len(l.path)-1], l.value))
	}
	return strings.Join(parts, " ")
}

func TestOptionsFor(t *testing.T) {
	var schema apiextensionsv1.JSONSchemaProps
	const text = "properties: {spec: {properties: {mode: {enum: [Fast, Slow]}, blob: {format: byte}, list: {items: {enum: [p, q]}}}}}"
	if err := yaml.Unmarshal([]byte(text), &schema); err != nil {
		t.Fatal(err)
	}
	for spec, want := range map[string]string{
		"count: 1":                               "count=2 count=3",
		"count: 2, label: two words, mode: Fast": `count=3 label="two words " mode="Slow"`,
		"a: 5, b: 5, colour: red":                "a=6 b=6 a=7",
		"list: [p]":                              `0="q"`,
		"every: 30s":                             `every="1m0s" every="1m30s"`,
		"colour: red, lit: true":                 `colour="reda" colour="redb" colour="redc"`,
		"lit: true":                              "lit=false",
		"blob: abcd, image: 'a/b:1', cron: '* * * * *', size: 1Gi, paused: false, secretRef: {name: s}, className: c": "",
	} {
		var first []leaf
		for _, o := range optionsFor(object(t, "K", "name: k", "status: {seen: 1}, spec: {"+spec+"}"), &schema) {
			first = append(first, o.leaf)
		}
		if got := show(first[:min(len(first), specChanges)]...); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestDriftsForEditsOnlyWhatFollowsTheSpec(t *testing.T) {
	child := object(t, "Service", "name: s", "spec: {type: ClusterIP, ports: [{port: 80}]}")
	twin := object(t, "Service", "name: s", "spec: {type: ClusterIP, ports: [{port: 81}, {port: 82}]}")
	edits := driftsFor(child, twin)
	if got := show(edits...); got != "port=81" {
		t.Fatalf("got %s", got)
	}
	if edits[0].setIn(child); show(leavesOf(child)...) != `port=81 type="ClusterIP"` {
		t.Errorf("the edit gives %v", child.Object)
	}
	if edits := driftsFor(child, nil); len(edits) > 0 {
		t.Errorf("without a twin, got %s", show(edits...))
	}
}

func TestPatchOfEscapesKeys(t *testing.T) {
	const want = `[{"op":"replace","path":"/data/a~1b~0c","value":false}]`
	if got := patchOf(leaf{[]string{"data", "a/b~c"}, false}); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestDependenciesFirst(t *testing.T) {
	var samples []*sample
	for _, o := range [][2]string{
		{"name: light, namespace: a", "room: kitchen"}, {"name: kitchen, namespace: a", "floor: 1"},
		{"name: ping, namespace: a", "peer: pong"}, {"name: pong, namespace: a", "peer: ping"}, {"name: house", "first: light"},
	} {
		samples = append(samples, &sample{object: object(t, "K", o[0], "spec: {"+o[1]+"}")})
	}
	var names []string
	for _, s := range dependenciesFirst(samples) {
		names = append(names, s.object.GetName())
	}
	if got := strings.Join(names, " "); got != "house kitchen light ping pong" {
		t.Errorf("got %s", got)
	}
}
