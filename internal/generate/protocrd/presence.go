package protocrd

import (
	"bytes"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// settlePresence reconciles a default, or being required, with the fact that protojson leaves out the zero
// of a field without presence. Unchecked, a controller's update would turn a user's `replicas: 0` into
// the default, or be refused.
func (n *node) settlePresence(field protoreflect.FieldDescriptor, isRequired bool) error {
	if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() && (isRequired || n.Default != nil) {
		return Errorf(field, "%s is part of the oneof %s, so it can neither be required nor have a default; the oneof can be +required", field.Name(), oneof.Name())
	}
	if field.HasPresence() || !isRequired && n.Default == nil {
		return nil
	}
	zero := zeroOf(field)
	if !n.admits(zero) || n.Default != nil && bytes.Equal(bytes.Trim(n.Default.Raw, `"`), bytes.Trim(zero.Raw, `"`)) {
		return nil
	}
	if isRequired && n.refuseEmpty(field, zero) {
		return nil
	}
	advice := "declare it optional, or rule that value out with a marker"
	if field.Cardinality() == protoreflect.Repeated {
		advice = "mark it +required, which rules that value out, or move it into a message"
	}
	switch {
	case isRequired:
		return Errorf(field, "%s is required, but protobuf leaves it out when it is %s; %s", field.Name(), zero.Raw, advice)
	case field.Kind() == protoreflect.EnumKind && !field.IsList() && strings.HasSuffix(string(zero.Raw), `UNSPECIFIED"`):
		// This zero asks for the default.
		return nil
	}
	return n.defaultMarker.errorf("protobuf leaves %s out when it is %s, so an update would turn that into the default; %s", field.Name(), zero.Raw, advice)
}

// refuseEmpty reports false for numbers and booleans, whose zero is as good a value as any.
func (n *node) refuseEmpty(field protoreflect.FieldDescriptor, zero apiextensionsv1.JSON) bool {
	switch {
	case field.IsMap():
		n.MinProperties = new(int64(1))
	case field.IsList():
		n.MinItems = new(int64(1))
	case field.Kind() == protoreflect.StringKind || field.Kind() == protoreflect.BytesKind:
		n.MinLength = new(int64(1))
	case field.Kind() == protoreflect.EnumKind && len(n.Enum) > 1 && strings.HasSuffix(string(zero.Raw), `UNSPECIFIED"`):
		n.Enum = slices.DeleteFunc(n.Enum, func(value apiextensionsv1.JSON) bool { return bytes.Equal(value.Raw, zero.Raw) })
	default:
		return false
	}
	return true
}

func zeroOf(field protoreflect.FieldDescriptor) apiextensionsv1.JSON {
	zero := "0"
	switch kind := field.Kind(); {
	case field.IsMap():
		zero = "{}"
	case field.IsList():
		zero = "[]"
	case kind == protoreflect.BoolKind:
		zero = "false"
	case kind == protoreflect.StringKind || kind == protoreflect.BytesKind:
		zero = `""`
	case kind == protoreflect.EnumKind:
		return jsonOf(string(field.Enum().Values().Get(0).Name()))
	}
	return apiextensionsv1.JSON{Raw: []byte(zero)}
}
