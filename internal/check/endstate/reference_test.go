package endstate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// objects parses lines that each have a name and then fields, in YAML's flow style.
func objects(t *testing.T, text string) manifest.Set {
	t.Helper()
	var documents []string
	for line := range strings.Lines(text) {
		name, fields, _ := strings.Cut(strings.TrimSpace(line), " ")
		documents = append(documents, fmt.Sprintf("{apiVersion: example.com/v1, kind: K, metadata: {name: %s, generation: 2}, %s}", name, fields))
	}
	set, err := manifest.Parse("test", []byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func referenceOf(t *testing.T, runs ...string) *endstate.Reference {
	t.Helper()
	var reference endstate.Reference
	for _, run := range runs {
		reference.Add(objects(t, run))
	}
	return &reference
}

func describe(differences []endstate.Difference) string {
	var parts []string
	for _, d := range differences {
		parts = append(parts, d.Object.Name, string(d.Problem))
		for _, change := range d.Changes {
			parts = append(parts, change.Path)
		}
	}
	return strings.Join(parts, " ")
}

func TestCompare(t *testing.T) {
	for _, test := range []struct{ name, first, second, got, want string }{
		{"the same", "a spec: {x: 1}", "a spec: {x: 1}", "a spec: {x: 1}", ""},
		{"a field", "a spec: {x: 1}", "a spec: {x: 1}", "a spec: {x: 2}", "a differs spec.x"},
		{"a field that varies", "a spec: {ip: p, x: 1}", "a spec: {ip: q, x: 1}", "a spec: {ip: r, x: 2}", "a differs spec.x"},
		{"a field whose name starts alike", "a spec: {ip: p, ips: 1}", "a spec: {ip: q, ips: 1}", "a spec: {ip: r, ips: 2}", "a differs spec.ips"},
		{"keys that vary", "a spec: {m: {k1: 1}, x: 1}", "a spec: {m: {k2: 1}, x: 1}", "a spec: {m: {k3: 1}, x: 2}", "a differs spec.x"},
		{"items that vary", "a spec: {l: [{name: p, v: 1}]}", "a spec: {l: [{name: q, v: 1}]}", "a spec: {l: [{name: r, v: 1}]}", ""},
		{"a status field that comes and goes", "a status: {e: f, x: 1}", "a status: {x: 1}", "a status: {x: 2}", "a differs status.x"},
		{"a time that two runs agree on", "a status: {m: 'at 2020-01-01T00:00:00Z'}", "a status: {m: 'at 2020-01-01T00:00:00Z'}", "a status: {m: 'at 2021-01-01T00:00:09Z'}", ""},
		{"the order of conditions", "a status: {c: [{type: A}, {type: B}]}", "a status: {c: [{type: A}, {type: B}]}", "a status: {c: [{type: B}, {type: A}]}", ""},
		{"a generation behind", "a status: {observedGeneration: 2}", "a status: {observedGeneration: 2}", "a status: {observedGeneration: 1}", "a differs status.observedGeneration"},
		{"missing", "a x: 1\nb x: 1", "a x: 1\nb x: 1", "a x: 1", "b missing"},
		{"extra", "a x: 1", "a x: 1", "a x: 1\nb x: 1", "b extra"},
		{"an object of only some runs", "a x: 1\nb x: 1", "a x: 1", "a x: 1\nb x: 2", ""},
		{"generated names", "a ref: c-11111\nc-11111 x: 1", "a ref: c-22222\nc-22222 x: 1", "a ref: c-33333\nc-33333 x: 1", ""},
		{"a reference to a child that is gone", "a ref: c-11111\nc-11111 x: 1", "a ref: c-22222\nc-22222 x: 1", "a ref: c-00000\nc-33333 x: 1", "a differs ref"},
		{"a generated name, missing", "c-11111 x: 1", "c-22222 x: 1", "", "c-* missing"},
		{"a duplicate", "c-11111 x: 1", "c-22222 x: 1", "c-33333 x: 1\nc-44444 x: 2", "c-44444 extra"},
	} {
		if got := describe(referenceOf(t, test.first, test.second).Compare(objects(t, test.got))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestCompareToLooksOnlyAtWhatFollowsTheSpec(t *testing.T) {
	reference := referenceOf(t, "a size: 1, edits: 0, ip: p\nold x: 1", "a size: 1, edits: 0, ip: q\nold x: 1")
	goal := objects(t, "a size: 3, edits: 0, ip: r\nnew x: 1")
	for got, want := range map[string]string{
		"a size: 3, edits: 2, ip: s\nnew x: 1\nold x: 1": "",
		"a size: 2, edits: 2, ip: s\nnew x: 1":           "a differs size",
		"a size: 3, edits: 2, ip: s\nold x: 1":           "* missing",
	} {
		if differences := describe(reference.CompareTo(goal, objects(t, got))); differences != want {
			t.Errorf("%q: got %q, want %q", got, differences, want)
		}
	}
}

func TestGeneratedChildrenArePairedByRole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		children := 1 + random.IntN(12)
		run := func(wrong int) string {
			var lines []string
			for _, role := range random.Perm(children) {
				lines = append(lines, fmt.Sprintf("c-%08x a: 'x%d', role: %d, right: %t", random.Uint32(), random.Uint32(), role, role != wrong))
			}
			return strings.Join(lines, "\n")
		}
		reference := referenceOf(t, run(-1), run(-1))
		if differences := reference.Compare(objects(t, run(-1))); len(differences) > 0 {
			t.Fatalf("%d children: a false alarm: %s", children, describe(differences))
		}
		if differences := reference.Compare(objects(t, run(random.IntN(children)))); len(differences) == 0 {
			t.Fatalf("%d children: a wrong field goes unnoticed", children)
		}
	}
}
