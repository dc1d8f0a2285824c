package protocrd

import (
	"encoding/json"
	"math"
	"math/big"

	"google.golang.org/protobuf/reflect/protoreflect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Each schema here admits only what protojson can read. One stored object that it could not read would
// fail every list, and so stop the controller for all objects.
const (
	// largestFloat is math.MaxFloat32 as protojson writes it.
	largestFloat = 3.4028235e38
	// largestWhole is the largest float64 that an int64 holds.
	largestWhole = 1<<63 - 1024
	// longestDuration is in seconds.
	longestDuration = 315_576_000_000

	// The format byte will not do, because it refuses the empty string.
	base64Pattern    = `^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`
	timestampPattern = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	// outsideTimestamps matches the year 0, and the offsets that could lead out of the years 1 to 9999.
	outsideTimestamps = `^(0000|0001-01-01T.*\+|9999-12-31T.*-)`
	fieldMaskPath     = `[a-z][A-Za-z0-9]*(\.[a-z][A-Za-z0-9]*)*`

	nullValue = "google.protobuf.NullValue"
)

// schema is the schema of a JSON value.
type schema = apiextensionsv1.JSONSchemaProps

// scalarNode returns the node of one value of a field that holds no message.
func scalarNode(field protoreflect.FieldDescriptor) *node {
	n := &node{}
	switch kind := field.Kind(); kind {
	case protoreflect.BoolKind:
		n.Type = "boolean"
	case protoreflect.StringKind:
		n.Type = "string"
	case protoreflect.BytesKind:
		n.Type, n.Pattern = "string", base64Pattern
	case protoreflect.DoubleKind:
		n.Type, n.Format = "number", "double"
	case protoreflect.FloatKind:
		n.Type, n.Format = "number", "float"
		// To judge a whole number the API server makes an int64 of each bound, so those need a range of their own.
		for _, bound := range []float64{largestFloat, largestWhole} {
			n.AnyOf = append(n.AnyOf, schema{Minimum: new(-bound), Maximum: new(bound)})
		}
	case protoreflect.EnumKind:
		n.Type = "string"
		if field.Enum().FullName() == nullValue {
			n.Nullable, n.Pattern = true, "^NULL_VALUE$"
			break
		}
		for i := range field.Enum().Values().Len() {
			n.Enum = append(n.Enum, jsonOf(string(field.Enum().Values().Get(i).Name())))
		}
	default:
		n.integers = integersOf(kind)
		if n.XIntOrString = n.integers.wide; n.XIntOrString {
			// protojson writes a string, and reads a number too.
			n.AnyOf = []schema{{Type: "integer"}, {Type: "string"}}
		} else if n.Type, n.Format = "integer", "int32"; n.integers.least.Sign() == 0 {
			n.Format = "int64"
		}
	}
	return n
}

// integers are the values that an integer field admits.
type integers struct {
	least, most *big.Int
	// wide is true for 64 bits.
	wide bool
}

func integersOf(kind protoreflect.Kind) *integers {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return &integers{big.NewInt(math.MinInt32), big.NewInt(math.MaxInt32), false}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return &integers{new(big.Int), big.NewInt(math.MaxUint32), false}
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return &integers{new(big.Int), new(big.Int).SetUint64(math.MaxUint64), true}
	}
	return &integers{big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64), true}
}

// bound writes the range into a schema. Its bounds are floats, so they are rounded inward, and the last few
// values of a wide range can be written only as strings. A number beyond an int64 is never admitted.
func (r *integers) bound(s *schema) {
	rounded := func(bound *big.Int, inward big.RoundingMode) *float64 {
		value, _ := new(big.Float).SetPrec(53).SetMode(inward).SetInt(bound).Float64()
		return new(min(value, largestWhole))
	}
	if r.least.Cmp(big.NewInt(math.MinInt64)) > 0 {
		s.Minimum = rounded(r.least, big.ToPositiveInf)
	}
	if r.most.Cmp(big.NewInt(math.MaxInt64)) < 0 {
		s.Maximum = rounded(r.most, big.ToNegativeInf)
	}
	if r.wide {
		s.Pattern = "^" + decimalPattern(r.least, r.most) + "$"
	}
}

// wellKnownNode returns the node of a message that has a JSON form of its own, or nil.
func wellKnownNode(message protoreflect.MessageDescriptor) *node {
	if message.FullName().Parent() != "google.protobuf" {
		return nil
	}
	anything := &node{schema: schema{XPreserveUnknownFields: new(true), Nullable: true}}
	switch message.Name() {
	case "Timestamp":
		return &node{schema: schema{Type: "string", Format: "date-time", Pattern: timestampPattern, Not: &schema{Pattern: outsideTimestamps}}}
	case "Duration":
		return &node{schema: schema{Type: "string", Pattern: `^-?` + decimalPattern(new(big.Int), big.NewInt(longestDuration)) + `(\.\d{1,9})?s$`}}
	case "FieldMask":
		return &node{schema: schema{Type: "string", Pattern: `^(` + fieldMaskPath + `(,` + fieldMaskPath + `)*)?$`}}
	case "Struct":
		return &node{schema: schema{Type: "object", XPreserveUnknownFields: new(true)}}
	case "Value":
		return anything
	case "ListValue":
		return &node{schema: schema{Type: "array"}, element: anything}
	case "BoolValue", "StringValue", "BytesValue", "FloatValue", "DoubleValue", "Int32Value", "UInt32Value", "Int64Value", "UInt64Value":
		return scalarNode(message.Fields().ByName("value"))
	}
	return nil
}

func jsonOf[T string | json.Number](value T) apiextensionsv1.JSON {
	// Neither type can fail: a number has been parsed before it gets here.
	raw, _ := json.Marshal(value)
	return apiextensionsv1.JSON{Raw: raw}
}
