package crd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// Change is a difference between two editions of a CRD that the users of the earlier one may notice.
type Change struct {
	Kind    string `json:"kind"`
	Version string `json:"version,omitempty"`
	// Path reads like spec.ports[*].name. It is empty for a change to a whole kind or version.
	Path string `json:"path,omitempty"`
	What string `json:"what"`
	// Breaking is false if the change does harm only in some cases, which the schemas do not tell.
	Breaking bool `json:"breaking"`
}

func (c Change) String() string {
	subject := strings.TrimSpace(c.Kind + " " + c.Version)
	if c.Path != "" {
		subject += ": " + c.Path
	}
	return subject + " " + c.What
}

// Compare returns the changes from one set of CRDs to another. What is only added or widened is left out.
func Compare(before, after []*Definition) []Change {
	var c comparison
	for _, old := range before {
		c.kind, c.version = old.Spec.Names.Kind, ""
		if i := slices.IndexFunc(after, func(d *Definition) bool { return d.Name == old.Name }); i >= 0 {
			c.definitions(old, after[i])
		} else {
			c.breaks("", "is no longer among the manifests")
		}
	}
	return c.changes
}

type comparison struct {
	kind, version string
	changes       []Change
}

func (c *comparison) breaks(path, format string, args ...any) {
	c.changes = append(c.changes, Change{c.kind, c.version, path, fmt.Sprintf(format, args...), true})
}

func (c *comparison) mayBreak(path, format string, args ...any) {
	c.changes = append(c.changes, Change{c.kind, c.version, path, fmt.Sprintf(format, args...), false})
}

func (c *comparison) definitions(old, now *Definition) {
	if old.Spec.Names.Kind != now.Spec.Names.Kind {
		c.breaks("", "is renamed to %s", now.Spec.Names.Kind)
	}
	if old.Spec.Scope != now.Spec.Scope {
		c.breaks("", "changes its scope from %s to %s", old.Spec.Scope, now.Spec.Scope)
	}
	for _, was := range Served(old) {
		c.version = was.Name
		is, served := Find(now, was.Name)
		if !served {
			c.breaks("", "is no longer served")
			continue
		}
		if was.Storage && !is.Storage {
			c.mayBreak("", "is no longer the stored version; objects stay in it until they are next written")
		}
		if HasStatus(was) && !HasStatus(is) {
			c.breaks("", "loses its status subresource")
		}
		if hasScale(was) && !hasScale(is) {
			c.breaks("", "loses its scale subresource")
		}
		c.schemas("", SchemaOf(was), SchemaOf(is))
	}
}

func hasScale(v Version) bool { return v.Subresources != nil && v.Subresources.Scale != nil }

func (c *comparison) schemas(path string, old, now Schema) {
	if was, is := typeOf(old), typeOf(now); !admitsType(is, was) {
		c.breaks(path, "changes its type from %s to %s", was, is)
		return
	}
	if old.Nullable && !now.Nullable {
		c.breaks(path, "may no longer be null")
	}
	c.defaults(path, old.Default, now.Default)
	c.choices(path, choicesOf(old), choicesOf(now))
	c.bounds(path, old, now)
	c.syntax(path, old, now)
	c.clauses(path, old, now)
	c.fields(path, old, now)
	if old.Items != nil && old.Items.Schema != nil && now.Items != nil && now.Items.Schema != nil {
		c.schemas(path+"[*]", *old.Items.Schema, *now.Items.Schema)
	}
}

const (
	anyType     = "any"
	intOrString = "integer or string"
)

func typeOf(s Schema) string {
	if s.XIntOrString {
		return intOrString
	}
	return cmp.Or(s.Type, anyType)
}

func admitsType(wider, narrower string) bool {
	return wider == narrower || wider == anyType || wider == "number" && narrower == "integer" ||
		wider == intOrString && (narrower == "integer" || narrower == "string")
}

func (c *comparison) fields(path string, old, now Schema) {
	open := ptr.Deref(now.XPreserveUnknownFields, false)
	if ptr.Deref(old.XPreserveUnknownFields, false) && !open {
		c.breaks(path, "no longer keeps unknown fields")
	}
	for _, name := range slices.Sorted(maps.Keys(old.Properties)) {
		switch is, kept := now.Properties[name]; {
		case path == "" && isHeader(name):
		case kept:
			c.schemas(join(path, name), old.Properties[name], is)
		case valuesOf(now) != nil:
			c.schemas(join(path, name), old.Properties[name], *valuesOf(now))
		case !open:
			c.breaks(join(path, name), "is removed, and its stored values are lost")
		}
	}
	for _, name := range now.Required {
		// The API server fills in a default before it validates, also in what it has stored.
		if !slices.Contains(old.Required, name) && now.Properties[name].Default == nil && (path != "" || !isHeader(name)) {
			c.breaks(join(path, name), "is now required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.Properties)) {
		if _, existed := old.Properties[name]; !existed {
			c.defaults(join(path, name), nil, now.Properties[name].Default)
		}
	}
	switch was, is := valuesOf(old), valuesOf(now); {
	case was != nil && is != nil:
		c.schemas(path+"[*]", *was, *is)
	case was != nil && !open:
		c.breaks(path, "no longer takes keys of any name")
	}
}

// isHeader reports whether a field at the top of an object is the API server's, whatever the schema says.
func isHeader(name string) bool { return name == "apiVersion" || name == "kind" || name == "metadata" }

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// valuesOf returns the schema of a map's values, or nil.
func valuesOf(s Schema) *Schema {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

// textOf spells equal values alike.
func textOf(value *apiextensionsv1.JSON) string {
	var decoded any
	if value == nil || json.Unmarshal(value.Raw, &decoded) != nil {
		return ""
	}
	text, _ := json.Marshal(decoded) // it came from JSON
	return string(text)
}

func (c *comparison) defaults(path string, old, now *apiextensionsv1.JSON) {
	isZero := func(text string) bool { return slices.Contains([]string{"", `""`, "0", "false", "{}", "[]"}, text) }
	switch was, is := textOf(old), textOf(now); {
	case was == is, (was == "" || is == "") && isZero(was) && isZero(is):
	case was == "":
		c.mayBreak(path, "gets the default %s, in stored objects too", is)
	case is == "":
		c.breaks(path, "loses its default %s", was)
	default:
		c.breaks(path, "changes its default from %s to %s", was, is)
	}
}

// choicesOf heeds allOf, where controller-gen puts a marker that both a field and its type have.
func choicesOf(s Schema) (texts []string) {
	for _, value := range s.Enum {
		texts = append(texts, textOf(&value))
	}
	for _, clause := range s.AllOf {
		if narrower := choicesOf(clause); texts == nil {
			texts = narrower
		} else if narrower != nil {
			texts = slices.DeleteFunc(texts, func(text string) bool { return !slices.Contains(narrower, text) })
		}
	}
	return texts
}

func (c *comparison) choices(path string, old, now []string) {
	switch gone := slices.DeleteFunc(slices.Clone(old), func(text string) bool { return slices.Contains(now, text) }); {
	case len(now) == 0:
	case len(old) == 0:
		c.breaks(path, "now takes only %s", strings.Join(now, ", "))
	case len(gone) > 0:
		c.breaks(path, "no longer takes %s", strings.Join(gone, ", "))
	}
}

// limit is a bound, with the sign that makes a greater value a wider one.
type limit struct {
	name      string
	value     float64
	set, open bool
	sign      float64
}

func limitsOf(s Schema) []limit {
	number := func(name string, value *float64, open bool, sign float64) limit {
		return limit{name, ptr.Deref(value, 0), value != nil, open, sign}
	}
	count := func(name string, value *int64, sign float64) limit {
		return limit{name, float64(ptr.Deref(value, 0)), value != nil && (sign > 0 || *value > 0), false, sign}
	}
	limits := []limit{
		number("minimum", s.Minimum, s.ExclusiveMinimum, -1), number("maximum", s.Maximum, s.ExclusiveMaximum, 1),
		count("minLength", s.MinLength, -1), count("maxLength", s.MaxLength, 1),
		count("minItems", s.MinItems, -1), count("maxItems", s.MaxItems, 1),
		count("minProperties", s.MinProperties, -1), count("maxProperties", s.MaxProperties, 1),
	}
	for _, clause := range s.AllOf {
		for i, l := range limitsOf(clause) {
			if l.set && (!limits[i].set || l.narrower(limits[i])) {
				limits[i] = l
			}
		}
	}
	return limits
}

func (l limit) narrower(other limit) bool {
	return l.value*l.sign < other.value*other.sign || l.value == other.value && l.open && !other.open
}

func (l limit) String() string {
	text := strconv.FormatFloat(l.value, 'f', -1, 64)
	if l.open {
		text += " (exclusive)"
	}
	return text
}

func (c *comparison) bounds(path string, old, now Schema) {
	before := limitsOf(old)
	for i, is := range limitsOf(now) {
		switch was := before[i]; {
		case !is.set:
		case !was.set:
			c.breaks(path, "gets a %s of %s", is.name, is)
		case is.narrower(was):
			c.breaks(path, "narrows its %s from %s to %s", is.name, was, is)
		}
	}
	if step := now.MultipleOf; step != nil && (old.MultipleOf == nil || math.Mod(*old.MultipleOf, *step) != 0) {
		c.breaks(path, "must now be a multiple of %v", *step)
	}
}

func (c *comparison) syntax(path string, old, now Schema) {
	if old.Pattern == "" && now.Pattern != "" {
		c.breaks(path, "must now match %s", now.Pattern)
	} else if now.Pattern != "" && now.Pattern != old.Pattern {
		c.mayBreak(path, "changes its pattern from %s to %s", old.Pattern, now.Pattern)
	}
	switch {
	case now.Format == old.Format, slices.Contains([]string{"", "int64", "double"}, now.Format):
	case now.Type == "string":
		c.breaks(path, "must now have the format %s", now.Format)
	default:
		c.mayBreak(path, "must now fit in %s", now.Format)
	}
	if kind := ptr.Deref(now.XListType, "atomic"); kind != "atomic" && (kind != ptr.Deref(old.XListType, "") || !slices.Equal(old.XListMapKeys, now.XListMapKeys)) {
		c.mayBreak(path, "must now have items that differ in %s", cmp.Or(strings.Join(now.XListMapKeys, " or "), "value"))
	}
	for _, rule := range now.XValidations {
		same := func(other apiextensionsv1.ValidationRule) bool {
			return slices.Equal(strings.Fields(other.Rule), strings.Fields(rule.Rule))
		}
		if !slices.ContainsFunc(old.XValidations, same) {
			c.mayBreak(path, "gets the rule `%s`", rule.Rule)
		}
	}
}

// clauses only warns, since it takes a solver to tell whether one is narrower than another.
func (c *comparison) clauses(path string, old, now Schema) {
	// What choices and bounds have compared is left out.
	rest := func(clauses []Schema) (left []Schema) {
		for _, s := range clauses {
			s.Enum, s.Minimum, s.Maximum, s.MinLength, s.MaxLength, s.MinItems, s.MaxItems = nil, nil, nil, nil, nil, nil, nil
			if s.MinProperties, s.MaxProperties, s.ExclusiveMinimum, s.ExclusiveMaximum = nil, nil, false, false; !reflect.DeepEqual(s, Schema{}) {
				left = append(left, s)
			}
		}
		return left
	}
	allOf := rest(now.AllOf)
	for _, clause := range []struct {
		keyword string
		was, is any
		applies bool
	}{
		{"allOf", rest(old.AllOf), allOf, len(allOf) > 0},
		// That of an integer or string says only that.
		{"anyOf", old.AnyOf, now.AnyOf, len(now.AnyOf) > 0 && !now.XIntOrString},
		{"oneOf", old.OneOf, now.OneOf, len(now.OneOf) > 0},
		{"not", old.Not, now.Not, now.Not != nil},
	} {
		if clause.applies && !reflect.DeepEqual(clause.was, clause.is) {
			c.mayBreak(path, "gets another `%s`", clause.keyword)
		}
	}
}
