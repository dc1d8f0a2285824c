package crd

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// withSpec returns a CRD whose only version has this schema of its spec.
func withSpec(t *testing.T, spec string) *Definition {
	t.Helper()
	var d Definition
	text := `{metadata: {name: widgets.example.com}, spec: {names: {kind: Widget}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + spec + `}}}}]}}`
	if err := yaml.UnmarshalStrict([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	return &d
}

func summary(changes []Change) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, map[bool]string{true: "! ", false: "? "}[c.Breaking]+strings.TrimPrefix(c.String(), "Widget v1: "))
	}
	return strings.Join(lines, "; ")
}

func TestCompareSchemas(t *testing.T) {
	const a = "properties: {a: {type: string}}"
	for _, test := range []struct{ before, after, want string }{
		{a, a, ""},
		{a, "properties: {a: {type: string, description: new}, b: {type: object, required: [c]}}", ""},
		{a, "properties: {}", "! spec.a is removed, and its stored values are lost"},
		{a, "x-kubernetes-preserve-unknown-fields: true", ""},
		{a, "additionalProperties: {type: integer}", "! spec.a changes its type from string to integer"},
		{"x-kubernetes-preserve-unknown-fields: true", a, "! spec no longer keeps unknown fields"},
		{"additionalProperties: {type: string}", a, "! spec no longer takes keys of any name"},
		{a, a + ", required: [a]", "! spec.a is now required"},
		{a + ", required: [a]", a, ""},
		{"", "properties: {a: {default: x}}, required: [a]", `? spec.a gets the default "x", in stored objects too`},
		{"type: integer", "type: number", ""},
		{"type: number", "type: integer", "! spec changes its type from number to integer"},
		{"type: string", "x-kubernetes-int-or-string: true", ""},
		{"default: 1", "default: 2", "! spec changes its default from 1 to 2"},
		{"default: true", "default: false", "! spec changes its default from true to false"},
		{"default: 1", "", "! spec loses its default 1"},
		{"", `default: ""`, ""},
		{"enum: [a, b]", "enum: [b, c]", `! spec no longer takes "a"`},
		{"enum: [a]", "enum: [b, a]", ""},
		{"enum: [a]", "", ""},
		{"", "enum: [a]", `! spec now takes only "a"`},
		{"maximum: 5", "maximum: 4", "! spec narrows its maximum from 5 to 4"},
		{"maximum: 5", "maximum: 5, exclusiveMaximum: true", "! spec narrows its maximum from 5 to 5 (exclusive)"},
		{"minimum: 1, maximum: 5", "minimum: 0, maximum: 6", ""},
		{"minimum: -1", "minimum: 0", "! spec narrows its minimum from -1 to 0"},
		{"", "minLength: 0, maxLength: 9", "! spec gets a maxLength of 9"},
		{"enum: [a, b]", "allOf: [{enum: [a, b, c]}, {enum: [b, c]}]", `! spec no longer takes "a"`},
		{"allOf: [{enum: [a]}, {enum: [a, b]}]", "enum: [a]", ""},
		{"allOf: [{maximum: 9}, {maximum: 5}]", "allOf: [{maximum: 4}, {maximum: 9}]", "! spec narrows its maximum from 5 to 4"},
		{"allOf: [{maximum: 9}, {maximum: 5}]", "maximum: 6", ""},
		{"allOf: [{pattern: ^a}]", "allOf: [{pattern: ^b}]", "? spec gets another `allOf`"},
		{a, a + ", oneOf: [{required: [a]}]", "? spec gets another `oneOf`"},
		{"not: {required: [a]}", "", ""},
		{"type: string", "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]", ""},
		{"multipleOf: 4", "multipleOf: 2", ""},
		{"multipleOf: 2", "multipleOf: 4", "! spec must now be a multiple of 4"},
		{"", "pattern: ^a", "! spec must now match ^a"},
		{"pattern: ^a", "pattern: ^b", "? spec changes its pattern from ^a to ^b"},
		{"format: int32", "format: int64", ""},
		{"type: string", "type: string, format: uri", "! spec must now have the format uri"},
		{"nullable: true", "", "! spec may no longer be null"},
		{"items: {" + a + "}", "items: {" + a + ", required: [a]}", "! spec[*].a is now required"},
		{"", "x-kubernetes-list-type: atomic", ""},
		{"", "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]", "? spec must now have items that differ in a"},
		{"x-kubernetes-validations: [{rule: self.a}]", "x-kubernetes-validations: [{rule: ' self.a'}, {rule: self.b}]", "? spec gets the rule `self.b`"},
	} {
		if got := summary(Compare([]*Definition{withSpec(t, "{"+test.before+"}")}, []*Definition{withSpec(t, "{"+test.after+"}")})); got != test.want {
			t.Errorf("%s to %s: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestCompareDefinitions(t *testing.T) {
	for want, edit := range map[string]func(*Definition){
		"! Widget is no longer among the manifests": func(d *Definition) { d.Name = "other" },
		"! Widget changes its scope":                func(d *Definition) { d.Spec.Scope = "Cluster" },
		"! Widget v1 is no longer served":           func(d *Definition) { d.Spec.Versions[0].Served = false },
		"! Widget v1 loses its status subresource":  func(d *Definition) { d.Spec.Versions[0].Subresources = nil },
		"? Widget v1 is no longer the stored":       func(d *Definition) { d.Spec.Versions[0].Storage = false },
	} {
		after := withSpec(t, "{}")
		edit(after)
		if got := Compare([]*Definition{withSpec(t, "{}")}, []*Definition{after}); len(got) != 1 || !strings.HasPrefix(summary(got), want) {
			t.Errorf("got %q, want %q", summary(got), want)
		}
	}
}

func judgeOf(t *testing.T, d *Definition) *Judge {
	t.Helper()
	judge, err := NewJudge(d.Spec.Versions[0])
	if err != nil {
		t.Fatal(err)
	}
	return judge
}

func TestFaults(t *testing.T) {
	judge := judgeOf(t, withSpec(t, `{type: object, required: [tier, mode], x-kubernetes-validations: [{rule: self.tier != 'free', message: nothing is free}],
		properties: {tier: {type: string}, mode: {type: string, default: fast}, size: {type: integer, maximum: 3}, key: {type: string, format: uuid}}}`))
	for _, test := range []struct {
		spec map[string]any
		want string
	}{
		{map[string]any{"tier": "gold"}, "[] []"},
		{map[string]any{"colour": "red"}, "[spec.colour] [spec.tier is required]"},
		{map[string]any{"tier": "gold", "size": int64(4)}, "[] [spec.size should be less than or equal to 3]"},
		{map[string]any{"tier": "gold", "key": "hunter2"}, "[] [spec.key must be of type uuid]"},
		{map[string]any{"tier": "free"}, "[] [spec: nothing is free]"},
	} {
		if got := fmt.Sprint(judge.Faults(t.Context(), &unstructured.Unstructured{Object: map[string]any{"spec": test.spec}})); got != test.want {
			t.Errorf("%v: got %s, want %s", test.spec, got, test.want)
		}
	}
}

func TestRandomObjectsFitTheirSchema(t *testing.T) {
	d := withSpec(t, `{type: object, required: [name], properties: {
		name: {type: string, pattern: '^[A-Z]\d{2,}(-(x|yz))*$', maxLength: 8}, short: {type: string, maxLength: 2}, long: {type: string, minLength: 20},
		at: {type: string, format: date-time}, blob: {type: string, format: byte}, id: {type: string, format: uuid}, every: {type: string, format: duration},
		tier: {type: string, enum: [a, b]}, flag: {type: boolean}, port: {x-kubernetes-int-or-string: true},
		ratio: {type: number, minimum: 0, maximum: 1, exclusiveMaximum: true}, below: {type: integer, maximum: -5}, big: {type: integer, minimum: 1000, multipleOf: 7},
		tags: {type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string}},
		labels: {type: object, maxProperties: 1, additionalProperties: {type: string}},
		raw: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
		inner: {type: object, required: [must], properties: {must: {type: integer}, may: {type: string}}},
		ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [kind],
			items: {type: object, properties: {kind: {type: string, enum: [tcp, udp], default: tcp}, note: {type: string}}}}}}`)
	judge, schema := judgeOf(t, d), SchemaOf(d.Spec.Versions[0])
	for seed := range uint64(300) {
		build := func() map[string]any {
			r, object := Random{rand.New(rand.NewPCG(seed, 0)), []float64{1, 0.5}[seed%2]}, map[string]any{}
			for _, setting := range r.Settings(schema) {
				r.Apply(object, schema, setting)
			}
			return object
		}
		object := build()
		if dropped, invalid := judge.Faults(t.Context(), &unstructured.Unstructured{Object: object}); len(dropped)+len(invalid) > 0 {
			t.Fatalf("seed %d: %v, %v in %v", seed, dropped, invalid, object)
		}
		if !reflect.DeepEqual(object, build()) {
			t.Fatalf("seed %d gives two objects", seed)
		}
		if spec, _ := object["spec"].(map[string]any); seed%2 == 0 && len(spec) != len(schema.Properties["spec"].Properties) {
			t.Fatalf("seed %d: a full object lacks a field: %v", seed, spec)
		}
	}
}
