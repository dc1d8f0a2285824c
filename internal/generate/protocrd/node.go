package protocrd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// mostNodes bounds a schema, which repeats a message wherever it is used. No larger one fits into etcd.
const mostNodes = 50_000

// node is a schema in the making, which still knows where its parts came from.
type node struct {
	// schema lacks what render adds from the fields below.
	schema
	properties []property
	// element is the items of an array, or the values of a map.
	element  *node
	integers *integers
	rules    []rule
	// defaultMarker is what gave the node its default.
	defaultMarker marker
}

type property struct {
	name string
	*node
}

// rule is a CEL rule.
type rule struct {
	apiextensionsv1.ValidationRule
	position
	// subject is what messages call it.
	subject string
}

func (n *node) property(name string) *node {
	if i := slices.IndexFunc(n.properties, func(p property) bool { return p.name == name }); i >= 0 {
		return n.properties[i].node
	}
	return nil
}

func (n *node) isMap() bool { return n.Type == "object" && n.element != nil }

// isTyped reports whether CEL can see the node.
func (n *node) isTyped() bool {
	return n.XIntOrString || n.Type != "" && (n.element == nil || n.element.isTyped())
}

func (n *node) render() *schema {
	s := n.DeepCopy()
	if n.integers != nil {
		n.integers.bound(s)
	}
	for _, rule := range n.rules {
		s.XValidations = append(s.XValidations, rule.ValidationRule)
	}
	if len(n.properties) > 0 {
		s.Properties = map[string]schema{}
	}
	for _, p := range n.properties {
		s.Properties[p.name] = *p.render()
	}
	if n.isMap() {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: n.element.render()}
	} else if n.element != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: n.element.render()}
	}
	return s
}

// builder turns a message into nodes.
type builder struct {
	// path is the fields that lead to the message at hand.
	path  []protoreflect.FieldDescriptor
	nodes int
}

func (b *builder) message(message protoreflect.MessageDescriptor) (*node, error) {
	if message.ExtensionRanges().Len() > 0 {
		return nil, Errorf(message, "%s has extensions, and a CRD must list every field", message.Name())
	}
	comment, err := readComment(message, onMessage|onKind)
	if err != nil {
		return nil, err
	}
	n := &node{schema: schema{Type: "object", Description: comment.description}}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if n.property(field.JSONName()) != nil {
			return nil, Errorf(field, "another field of %s is also called %s in JSON", message.Name(), field.JSONName())
		}
		child, isRequired, err := b.field(field)
		if err != nil {
			return nil, err
		}
		if n.properties = append(n.properties, property{field.JSONName(), child}); isRequired {
			n.Required = append(n.Required, field.JSONName())
		}
	}
	for i := range message.Oneofs().Len() {
		if oneof := message.Oneofs().Get(i); !oneof.IsSynthetic() {
			if err := b.oneof(n, oneof); err != nil {
				return nil, err
			}
		}
	}
	return n, n.constrain(comment.markers)
}

func (b *builder) field(field protoreflect.FieldDescriptor) (n *node, isRequired bool, err error) {
	if b.nodes++; b.nodes > mostNodes {
		return nil, false, Errorf(field, "the schema has more than %d fields, counting each use of a message, which is more than the API server can store", mostNodes)
	}
	comment, err := readComment(field, onField)
	if err != nil {
		return nil, false, err
	}
	b.path = append(b.path, field)
	defer func() { b.path = b.path[:len(b.path)-1] }()
	switch {
	case field.IsMap():
		n = &node{schema: schema{Type: "object"}, rules: keyRules(field)}
		n.element, err = b.value(field.MapValue())
	case field.IsList():
		n = &node{schema: schema{Type: "array"}}
		n.element, err = b.value(field)
	default:
		n, err = b.value(field)
	}
	if err != nil {
		return nil, false, err
	}
	n.Description = cmp.Or(comment.description, n.Description)
	if err := n.constrain(comment.markers); err != nil {
		return nil, false, err
	}
	isRequired = comment.requires() || field.Cardinality() == protoreflect.Required
	return n, isRequired, n.settlePresence(field, isRequired)
}

// value returns the node of one of a field's values.
func (b *builder) value(field protoreflect.FieldDescriptor) (*node, error) {
	message, user := field.Message(), b.path[len(b.path)-1]
	if message == nil {
		n := scalarNode(field)
		if field.Enum() == nil || n.Nullable {
			return n, nil
		}
		comment, err := readComment(field.Enum(), 0)
		n.Description = comment.description
		return n, err
	}
	if n := wellKnownNode(message); n != nil {
		return n, nil
	}
	switch message.FullName() {
	case "google.protobuf.Empty":
		return &node{schema: schema{Type: "object"}}, nil
	case "google.protobuf.Any":
		return nil, Errorf(user, "%s is an Any, whose fields a CRD cannot list; use a oneof, or google.protobuf.Struct", user.Name())
	}
	if start := slices.IndexFunc(b.path, func(step protoreflect.FieldDescriptor) bool { return step.Parent().FullName() == message.FullName() }); start >= 0 {
		var steps []string
		for _, step := range b.path[start:] {
			steps = append(steps, fmt.Sprintf("%s.%s", step.Parent().Name(), step.Name()))
		}
		return nil, Errorf(user, "%s contains itself through %s, and a CRD cannot be recursive; refer to it by name, or use google.protobuf.Struct",
			message.Name(), strings.Join(steps, ", "))
	}
	return b.message(message)
}

// keyRules admits the keys that protojson writes. A schema has no other way to speak of keys.
func keyRules(field protoreflect.FieldDescriptor) []rule {
	var test string
	switch kind := field.MapKey().Kind(); kind {
	case protoreflect.StringKind:
		return nil
	case protoreflect.BoolKind:
		test = "k == 'true' || k == 'false'"
	default:
		keys, number := integersOf(kind), "int(k)"
		if keys.wide && keys.least.Sign() == 0 {
			number = "uint(k)"
		}
		if test = "string(" + number + ") == k"; !keys.wide {
			test += fmt.Sprintf(" && int(k) >= %d && int(k) <= %d", keys.least, keys.most)
		}
	}
	return []rule{{
		apiextensionsv1.ValidationRule{Rule: "self.all(k, " + test + ")", Message: fmt.Sprintf("keys must be of type %s", field.MapKey().Kind())},
		positionOf(field), fmt.Sprintf("the rule that checks the %s keys of %s", field.MapKey().Kind(), field.Name()),
	}}
}

// oneof prefers a CEL rule, whose message can name the fields. Where that could cost too much, as in
// a list, or cannot see a field, the schema says the same.
func (b *builder) oneof(n *node, oneof protoreflect.OneofDescriptor) error {
	comment, err := readComment(oneof, onOneof)
	if err != nil {
		return err
	}
	useRule := !slices.ContainsFunc(b.path, func(step protoreflect.FieldDescriptor) bool { return step.IsList() || step.IsMap() })
	var names, terms []string
	var choices []schema
	for i := range oneof.Fields().Len() {
		name := oneof.Fields().Get(i).JSONName()
		escaped, visible := apiservercel.Escape(name)
		useRule = useRule && visible && n.property(name).isTyped() && !n.property(name).Nullable
		names, terms = append(names, name), append(terms, "(has(self."+escaped+") ? 1 : 0)")
		choices = append(choices, schema{Required: []string{name}})
	}
	comparison, amount := " == 1", "exactly one"
	if !comment.requires() {
		comparison, amount = " <= 1", "at most one"
		choices = append(choices, schema{Not: &schema{AnyOf: slices.Clone(choices)}})
	}
	if !useRule {
		n.AllOf = append(n.AllOf, schema{OneOf: choices})
		return nil
	}
	n.rules = append(n.rules, rule{
		apiextensionsv1.ValidationRule{Rule: strings.Join(terms, " + ") + comparison, Message: "set " + amount + " of " + strings.Join(names, ", ")},
		positionOf(oneof), "the rule for the oneof " + string(oneof.Name()),
	})
	return nil
}
