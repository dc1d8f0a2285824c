package protocrd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"sigs.k8s.io/yaml"
)

// constrain applies the markers of a field or a message.
func (n *node) constrain(markers []marker) error {
	// A bound must be known before it is made exclusive, and a list's keys before its type is checked.
	late := func(m marker) int {
		if strings.Contains(m.name, ":Exclusive") || m.name == listType {
			return 1
		}
		return 0
	}
	for _, m := range slices.SortedStableFunc(slices.Values(markers), func(a, b marker) int { return late(a) - late(b) }) {
		if err := n.apply(m); err != nil {
			return m.wrap(err)
		}
	}
	if m, found := (comment{markers: markers}).last(listMapKey); found && (n.XListType == nil || *n.XListType != "map") {
		return m.wrap(errors.New("it needs +listType=map"))
	}
	return nil
}

func (n *node) apply(m marker) error {
	switch m.name {
	case required, optional:
		return nil
	case defaultValue, shortDefault:
		return n.setDefault(m)
	case listType:
		return n.setListType(m.value)
	case listMapKey:
		return n.addListKey(m.value)
	case mapType, structType:
		return cmp.Or(n.is("object"), choose(&n.XMapType, m.value, "atomic", "granular"))
	}
	if name, found := strings.CutPrefix(m.name, itemsPrefix); found {
		if n.element == nil {
			return errors.New("it applies to a repeated field or a map")
		}
		return n.element.validate(name, m)
	}
	if name, found := strings.CutPrefix(m.name, validationPrefix); found {
		return n.validate(name, m)
	}
	return nil
}

func (n *node) validate(name string, m marker) error {
	count := func(jsonType string, limit **int64) error {
		var value int32
		err := cmp.Or(n.is(jsonType), store(m.value, &value))
		*limit = new(int64(value))
		return err
	}
	switch name {
	case "MinLength":
		return count("string", &n.MinLength)
	case "MaxLength":
		return count("string", &n.MaxLength)
	case "MinItems":
		return count("array", &n.MinItems)
	case "MaxItems":
		return count("array", &n.MaxItems)
	case "MinProperties":
		return count("object", &n.MinProperties)
	case "MaxProperties":
		return count("object", &n.MaxProperties)
	case "Pattern":
		return n.addPattern(m.value)
	case "Format":
		return n.setFormat(m.value)
	case "Enum":
		return n.setEnum(m.value)
	case "XValidation":
		return n.addRule(m)
	case "MultipleOf":
		return n.setMultiple(m.value)
	}
	if n.integers != nil {
		return n.integers.narrow(name, m.value)
	}
	return cmp.Or(n.is("number"), n.narrow(name, m.value))
}

// is returns an error unless the node has the type that a marker applies to.
func (n *node) is(jsonType string) error {
	switch {
	case n.Type == jsonType:
		return nil
	case n.element != nil && (n.element.Type == jsonType || jsonType == "number" && n.element.integers != nil):
		return fmt.Errorf("it applies to a JSON %s; for each element, start it with +%s", jsonType, itemsPrefix)
	}
	return fmt.Errorf("it applies to a JSON %s, which this is not", jsonType)
}

func oneOf[T ~string](value T, choices ...string) error {
	if slices.Contains(choices, string(value)) {
		return nil
	}
	return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
}

func choose(target **string, value string, choices ...string) error {
	if err := store(value, target); err != nil {
		return err
	}
	return oneOf(**target, choices...)
}

func (r *integers) narrow(name, value string) error {
	bound, inward := r.least, int64(1)
	if strings.HasSuffix(name, "Maximum") {
		bound, inward = r.most, -1
	}
	if strings.HasPrefix(name, "Exclusive") {
		var exclusive bool
		if err := store(value, &exclusive); err != nil || !exclusive {
			return err
		}
		bound.Add(bound, big.NewInt(inward))
	} else if number, ok := new(big.Int).SetString(value, 10); !ok || number.Cmp(r.least) < 0 || number.Cmp(r.most) > 0 {
		return fmt.Errorf("%q is not an integer from %d to %d", value, r.least, r.most)
	} else {
		bound.Set(number)
	}
	if r.least.Cmp(r.most) > 0 {
		return errors.New("it leaves no value")
	}
	return nil
}

// narrow is for floating-point numbers.
func (n *node) narrow(name, value string) error {
	bound, exclusive := &n.Minimum, &n.ExclusiveMinimum
	if strings.HasSuffix(name, "Maximum") {
		bound, exclusive = &n.Maximum, &n.ExclusiveMaximum
	}
	if strings.HasPrefix(name, "Exclusive") {
		return store(value, exclusive)
	}
	number, err := parseNumber(value)
	if err == nil && (n.Minimum != nil && number < *n.Minimum || n.Maximum != nil && number > *n.Maximum) {
		err = fmt.Errorf("%s is outside the field's range", value)
	}
	*bound = &number
	return err
}

func parseNumber(value string) (float64, error) {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsInf(number, 0) || !json.Valid([]byte(value)) {
		return 0, fmt.Errorf("%q is not a number", value)
	}
	return number, nil
}

func (n *node) setMultiple(value string) error {
	if n.XIntOrString {
		return errors.New("a 64-bit integer is a string in JSON; use XValidation with int(self)")
	}
	number, err := parseNumber(value)
	if err == nil && (number <= 0 || n.integers != nil && number != math.Trunc(number)) {
		err = fmt.Errorf("%s is not a positive value of the field's type", value)
	}
	if n.MultipleOf = &number; n.integers != nil {
		return err
	}
	return cmp.Or(n.is("number"), err)
}

func (n *node) addPattern(value string) error {
	pattern, err := unquote(value)
	if err == nil {
		_, err = regexp.Compile(pattern)
	}
	if n.Pattern == "" {
		n.Pattern = pattern
	} else {
		n.AllOf = append(n.AllOf, schema{Pattern: pattern})
	}
	return cmp.Or(n.is("string"), err)
}

func (n *node) setFormat(value string) error {
	own := n.Format
	if err := cmp.Or(n.is("string"), store(value, &n.Format)); err != nil {
		return err
	}
	// A Timestamp needs its own to refuse what protojson cannot read, such as a 13th month.
	if own != "" && own != n.Format {
		return fmt.Errorf("the field already has the format %s", own)
	}
	if !strfmt.Default.ContainsName(n.Format) {
		return fmt.Errorf("the API server knows no format %q", n.Format)
	}
	return nil
}

func (n *node) setEnum(value string) error {
	items, err := splitList(value)
	if err != nil {
		return err
	}
	var values []apiextensionsv1.JSON
	for _, item := range items {
		var spellings []apiextensionsv1.JSON
		if n.Type == "string" || n.XIntOrString {
			spellings = append(spellings, jsonOf(item))
		}
		if n.integers != nil || n.Type == "number" {
			if _, err := parseNumber(item); err != nil {
				return err
			}
			spellings = append(spellings, jsonOf(json.Number(item)))
		}
		if len(spellings) == 0 {
			return n.is("string")
		}
		if !n.admits(spellings[0]) {
			return fmt.Errorf("%s is not a value of the field", item)
		}
		values = append(values, spellings...)
	}
	n.Enum = values
	return nil
}

// setDefault reads YAML's flow style, which takes in both JSON and kubebuilder's {key: value}.
func (n *node) setDefault(m marker) (err error) {
	n.defaultMarker = m
	value := m.value
	if n.Type == "string" || n.XIntOrString {
		value, err = unquote(value)
		n.Default = new(jsonOf(value))
		return err
	}
	if n.Type == "array" && strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		value = "[" + value[1:len(value)-1] + "]"
	}
	raw, err := yaml.YAMLToJSONStrict([]byte(value))
	if err != nil || bytes.Equal(raw, []byte("null")) {
		return fmt.Errorf("%q is not a value in JSON or YAML", m.value)
	}
	n.Default = &apiextensionsv1.JSON{Raw: raw}
	return nil
}

func (n *node) addRule(m marker) error {
	added := rule{position: m.position, subject: "the rule"}
	var reason string
	err := m.scan(map[string]any{
		"rule": &added.Rule, "message": &added.Message, "messageExpression": &added.MessageExpression,
		"reason": &reason, "fieldPath": &added.FieldPath, "optionalOldSelf": &added.OptionalOldSelf,
	})
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(added.Rule) == "":
		return errors.New("it needs a rule")
	case strings.ContainsAny(added.Rule+added.Message, "\r\n"):
		return errors.New("the rule and the message must each be one line")
	case reason != "":
		added.Reason = new(apiextensionsv1.FieldValueErrorReason(reason))
		err = oneOf(reason, "FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate")
	}
	n.rules = append(n.rules, added)
	return err
}

func (n *node) setListType(value string) error {
	if err := cmp.Or(n.is("array"), choose(&n.XListType, value, "atomic", "set", "map")); err != nil {
		return err
	}
	switch element := n.element; {
	case *n.XListType == "map" && len(n.XListMapKeys) == 0:
		return errors.New("a map needs +listMapKey")
	case *n.XListType != "set":
	case element.Nullable || element.Type == "object" && (element.XMapType == nil || *element.XMapType != "atomic"):
		return errors.New("a set holds scalars, or messages with +structType=atomic")
	}
	return nil
}

func (n *node) addListKey(value string) error {
	var name string
	if err := cmp.Or(n.is("array"), store(value, &name)); err != nil {
		return err
	}
	switch key := n.element.property(name); {
	case key == nil:
		return fmt.Errorf("the elements have no field that is called %s in JSON", name)
	case key.Type == "object" || key.Type == "array" || key.Nullable:
		return fmt.Errorf("%s is not a scalar", name)
	case key.Default == nil && !slices.Contains(n.element.Required, name):
		return fmt.Errorf("%s must be required or have a default", name)
	case !slices.Contains(n.XListMapKeys, name):
		n.XListMapKeys = append(n.XListMapKeys, name)
	}
	return nil
}
