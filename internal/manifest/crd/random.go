package crd

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

// mostItems is how many a list or a map gets, unless it must have more.
const mostItems = 2

// Setting is a value for one field that is not within a list or a map.
type Setting struct {
	Path  []string
	Value any
}

// Random makes up values that fit a schema, as far as that can be known without its rules.
type Random struct {
	*rand.Rand
	// Fullness is the chance that an optional field is given.
	Fullness float64
}

// Settings returns values for the fields of an object, apart from its metadata.
func (r Random) Settings(schema Schema) []Setting { return r.settings(nil, schema) }

func (r Random) settings(path []string, schema Schema) (all []Setting) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		switch field, at := schema.Properties[name], append(slices.Clip(path), name); {
		case len(path) == 0 && isHeader(name), len(path) > 0 && r.Float64() >= r.Fullness:
		case len(field.Properties) > 0 && !field.XEmbeddedResource:
			all = append(all, r.settings(at, field)...)
		default:
			all = append(all, Setting{at, r.Value(field)})
		}
	}
	return all
}

// Apply gives an object the setting, and whatever the structs on the way to it require.
func (r Random) Apply(object map[string]any, schema Schema, setting Setting) {
	last := len(setting.Path) - 1
	for _, name := range setting.Path[:last] {
		schema = schema.Properties[name]
		inner, exists := object[name].(map[string]any)
		if !exists {
			inner = Random{Rand: r.Rand}.object(schema)
			object[name] = inner
		}
		object = inner
	}
	object[setting.Path[last]] = runtime.DeepCopyJSONValue(setting.Value)
}

// Value returns one of the schema's type, as decoded from JSON.
func (r Random) Value(schema Schema) any {
	var choice any
	switch {
	case len(schema.Enum) > 0 && utiljson.Unmarshal(schema.Enum[r.IntN(len(schema.Enum))].Raw, &choice) == nil:
		return choice
	case schema.XIntOrString, schema.Type == "integer":
		return int64(r.number(schema, 1))
	case schema.Type == "number":
		// JSON does not tell 2.0 from 2.
		if number := r.number(schema, 0.25); number != math.Trunc(number) {
			choice = number
		} else {
			choice = int64(number)
		}
		return choice
	case schema.Type == "boolean":
		return r.IntN(2) == 0 || r.Fullness == 1
	case schema.Type == "string":
		return r.text(schema)
	case schema.Type == "array":
		return r.list(schema)
	default:
		return r.object(schema)
	}
}

// number keeps to small values, which any type in the manager's code can hold.
func (r Random) number(schema Schema, step float64) float64 {
	const span = 99
	step = ptr.Deref(schema.MultipleOf, step)
	low := math.Ceil(ptr.Deref(schema.Minimum, math.Inf(-1)) / step)
	if schema.ExclusiveMinimum && low*step == ptr.Deref(schema.Minimum, 0) {
		low++
	}
	high := math.Floor(ptr.Deref(schema.Maximum, math.Inf(1)) / step)
	if schema.ExclusiveMaximum && high*step == ptr.Deref(schema.Maximum, 0) {
		high--
	}
	if high >= 1 {
		low = max(low, 1)
	} else {
		low = max(low, high-span)
	}
	return (low + float64(r.IntN(1+int(max(0, min(high-low, span)))))) * step
}

func (r Random) count(least, most *int64) int {
	return int(min(max(int64(1+r.IntN(mostItems)), ptr.Deref(least, 0)), ptr.Deref(most, math.MaxInt32)))
}

func (r Random) list(schema Schema) []any {
	items := []any{}
	if schema.Items == nil || schema.Items.Schema == nil {
		return items
	}
	item := *schema.Items.Schema
	item.Required = slices.Concat(item.Required, schema.XListMapKeys)
	identity := func(value any) string {
		fields, _ := value.(map[string]any)
		var keys []any
		for _, key := range schema.XListMapKeys {
			keys = append(keys, fields[key])
		}
		if len(keys) == 0 {
			return fmt.Sprint(value)
		}
		return fmt.Sprint(keys)
	}
	unique := ptr.Deref(schema.XListType, "atomic") != "atomic"
	const triesPerItem = 10
	for wanted, tries := r.count(schema.MinItems, schema.MaxItems), 0; len(items) < wanted && tries < triesPerItem*wanted; tries++ {
		value := r.Value(item)
		if !unique || !slices.ContainsFunc(items, func(other any) bool { return identity(other) == identity(value) }) {
			items = append(items, value)
		}
	}
	return items
}

func (r Random) object(schema Schema) map[string]any {
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if slices.Contains(schema.Required, name) || r.Float64() < r.Fullness {
			fields[name] = r.Value(schema.Properties[name])
		}
	}
	if values := valuesOf(schema); values != nil {
		for range r.count(schema.MinProperties, schema.MaxProperties) {
			fields[r.word(wordLength)] = r.Value(*values)
		}
	}
	if schema.XEmbeddedResource {
		fields["apiVersion"], fields["kind"], fields["metadata"] = "v1", "ConfigMap", map[string]any{"name": r.word(wordLength)}
	}
	return fields
}

const wordLength = 6

func (r Random) word(length int) string {
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = byte('a' + r.IntN(26))
	}
	return string(letters)
}

func (r Random) text(schema Schema) string {
	n := 1 + r.IntN(28)
	formatted := map[string]string{
		"date-time": "2021-03-%02dT04:05:06Z", "datetime": "2021-03-%02dT04:05:06Z", "date": "2021-03-%02d", "duration": "%ds", "byte": "QU%02d",
		"uri": "https://example.com/%d", "email": "user%d@example.com", "hostname": "host%d.example.com", "mac": "02:00:00:00:00:%02d",
		"ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d", "cidr": "192.0.2.%d/32", "uuid": "00000000-0000-4000-8000-0000000000%02d",
	}
	if format, known := formatted[schema.Format]; known {
		return fmt.Sprintf(format, n)
	}
	least, most := int(ptr.Deref(schema.MinLength, 0)), int(ptr.Deref(schema.MaxLength, math.MaxInt32))
	text := r.word(min(max(wordLength, least), most))
	pattern, err := regexp.Compile(schema.Pattern)
	if err != nil {
		return text
	}
	parsed, _ := syntax.Parse(schema.Pattern, syntax.Perl) // Compile has done the same
	const tries = 20
	for range tries {
		if length := utf8.RuneCountInString(text); length >= least && length <= most && pattern.MatchString(text) {
			break
		}
		text = r.match(parsed)
	}
	return text
}

// match returns text that the expression matches, but for anchors in odd places.
func (r Random) match(re *syntax.Regexp) string {
	least, most := 1, 1
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return r.oneOf(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return r.word(1)
	case syntax.OpAlternate:
		return r.match(re.Sub[r.IntN(len(re.Sub))])
	case syntax.OpQuest:
		least = 0
	case syntax.OpStar:
		least, most = 0, 3
	case syntax.OpPlus:
		most = 3
	case syntax.OpRepeat:
		if least, most = re.Min, re.Min+3; re.Max >= 0 {
			most = min(most, re.Max)
		}
	default:
	}
	var text strings.Builder
	for range least + r.IntN(most-least+1) {
		for _, part := range re.Sub {
			text.WriteString(r.match(part))
		}
	}
	return text.String()
}

// oneOf picks from pairs of first and last characters, and prefers what is printable ASCII.
func (r Random) oneOf(ranges []rune) string {
	var printable []rune
	for pair := range slices.Chunk(ranges, 2) {
		for c := max(pair[0], '!'); c <= min(pair[1], '~'); c++ {
			printable = append(printable, c)
		}
	}
	if len(printable) == 0 {
		return string(ranges[:min(1, len(ranges))])
	}
	return string(printable[r.IntN(len(printable))])
}
