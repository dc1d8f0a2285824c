package check

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// leaf is one string, number or boolean in an object.
type leaf struct {
	path  []string
	value any
}

// leavesOf returns the values that say what an object should be: all but its metadata and its status.
func leavesOf(object *unstructured.Unstructured) []leaf {
	var leaves []leaf
	var walk func(path []string, value any)
	walk = func(path []string, value any) {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if len(path) > 0 || isContent(key) {
					walk(append(slices.Clip(path), key), value[key])
				}
			}
		case []any:
			for i, item := range value {
				walk(append(slices.Clip(path), strconv.Itoa(i)), item)
			}
		default:
			leaves = append(leaves, leaf{path, value})
		}
	}
	walk(nil, object.Object)
	return leaves
}

func isContent(key string) bool {
	return !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, key)
}

// setIn gives the leaf's value to an object, if that has a value at its path.
func (l leaf) setIn(object *unstructured.Unstructured) {
	// Both came from JSON.
	text, _ := object.MarshalJSON()
	patch, _ := jsonpatch.DecodePatch(patchOf(l))
	if edited, err := patch.Apply(text); err == nil {
		_ = object.UnmarshalJSON(edited)
	}
}

// patchOf returns the JSON patch that gives each leaf its value, in turn.
func patchOf(leaves ...leaf) []byte {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	operations := make([]operation, len(leaves))
	for i, l := range leaves {
		operations[i] = operation{Op: "replace", Value: l.value}
		for _, key := range l.path {
			operations[i].Path += "/" + escape.Replace(key)
		}
	}
	patch, _ := json.Marshal(operations) // the values came from JSON
	return patch
}

// A field's rank says how likely another value is to make sense to the controller, and not only to the API server.
const (
	rankNumber = iota
	rankText
	rankChoice
	// From here on, a field is changed only for want of any other.
	rankWord
	rankSwitch
)

var (
	prose = regexp.MustCompile(`\pL{2,}\s+\pL{2,}`)
	word  = regexp.MustCompile(`^\pL[\pL\d-]*$`)
	// Another value in such a field points at something that does not exist, or tells the controller to stand still.
	sensitiveField = regexp.MustCompile(`(?i)(ref|name|namespace|key|kind|group|version|class|id)s?$|^(paused?|suspend(ed)?)$`)
)

// option is a value that a field of a spec might take instead.
type option struct {
	leaf
	rank int
	// turn spreads the changes over ranks first, then over fields, then over the values of one field.
	turn [2]int
}

// optionsFor lists changes to an object's spec, the most promising first. Only the API server can tell which are valid.
func optionsFor(object *unstructured.Unstructured, schema *apiextensionsv1.JSONSchemaProps) []option {
	var options []option
	fields := map[int]int{}
	for _, l := range leavesOf(object) {
		values, rank := alternatives(l, schemaAt(schema, l.path))
		for i, value := range values {
			options = append(options, option{leaf{l.path, value}, rank, [2]int{i, fields[rank]}})
		}
		fields[rank] += min(len(values), 1)
	}
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Or(cmp.Compare(max(a.rank, rankChoice), max(b.rank, rankChoice)), slices.Compare(a.turn[:], b.turn[:]), cmp.Compare(a.rank, b.rank))
	})
	return options
}

func alternatives(l leaf, schema apiextensionsv1.JSONSchemaProps) (values []any, rank int) {
	if len(schema.Enum) > 0 {
		for _, choice := range schema.Enum {
			var value any
			if utiljson.Unmarshal(choice.Raw, &value) == nil && value != l.value {
				values = append(values, value)
			}
		}
		return values, rankChoice
	}
	if slices.ContainsFunc(l.path[max(0, len(l.path)-2):], sensitiveField.MatchString) {
		return nil, rankWord
	}
	switch value := l.value.(type) {
	case int64:
		for _, step := range []int64{1, 2, -1, -2} {
			if step > 0 || value+step > 0 {
				values = append(values, value+step)
			}
		}
		return values, rankNumber
	case float64:
		return []any{value + 1, value / 2}, rankNumber
	case bool:
		return []any{!value}, rankSwitch
	case string:
		return otherStrings(value, schema.Format)
	}
	return nil, rankWord
}

// otherStrings leaves alone what may have a syntax: a value that the manager cannot decode would stall its cache.
func otherStrings(value, format string) (values []any, rank int) {
	switch duration, err := time.ParseDuration(value); {
	case format != "":
		return nil, rankWord
	case err == nil && duration > 0:
		return []any{(2 * duration).String(), (3 * duration).String()}, rankWord
	case prose.MatchString(value):
		return []any{value + " ", value + "  ", value + "   "}, rankText
	case word.MatchString(value):
		return []any{value + "a", value + "b", value + "c"}, rankWord
	default:
		return nil, rankWord
	}
}

func schemaAt(schema *apiextensionsv1.JSONSchemaProps, path []string) apiextensionsv1.JSONSchemaProps {
	if schema == nil {
		return apiextensionsv1.JSONSchemaProps{}
	}
	if len(path) == 0 {
		return *schema
	}
	switch property, found := schema.Properties[path[0]]; {
	case found:
		return schemaAt(&property, path[1:])
	case schema.Items != nil:
		return schemaAt(schema.Items.Schema, path[1:])
	case schema.AdditionalProperties != nil:
		return schemaAt(schema.AdditionalProperties.Schema, path[1:])
	default:
		return apiextensionsv1.JSONSchemaProps{}
	}
}

// driftsFor returns edits of a child that the manager must undo. Most of its fields are defaults or belong to
// others, so they are those that differ in twin, which is the same child under another spec and may be nil.
func driftsFor(child, twin *unstructured.Unstructured) []leaf {
	var edits []leaf
	own := leavesOf(child)
	if twin != nil {
		for _, other := range leavesOf(twin) {
			if slices.ContainsFunc(own, func(l leaf) bool { return slices.Equal(l.path, other.path) && l.value != other.value }) {
				edits = append(edits, other)
			}
		}
	}
	if child.GetAPIVersion() == "v1" && child.GetKind() == "ConfigMap" {
		for _, l := range own {
			if l.path[0] == "data" {
				edits = append(edits, leaf{l.path, "edited by ctrldev check"})
			}
		}
	}
	return edits
}
