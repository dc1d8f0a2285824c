package roundtrip

import (
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// source makes random messages, and favours the values at the edges of each type.
type source struct {
	*rand.Rand
	// filled has the fields that it has set.
	filled map[protoreflect.FullName]bool
}

func pick[T any](s source, values ...T) T { return values[s.IntN(len(values))] }

func (s source) fill(message protoreflect.Message) {
	if known := s.wellKnown(message.Descriptor().FullName()); known != nil {
		proto.Merge(message.Interface(), known)
		return
	}
	fields := message.Descriptor().Fields()
	for _, i := range s.Perm(fields.Len()) {
		field := fields.Get(i)
		if s.IntN(4) == 0 && field.Cardinality() != protoreflect.Required {
			continue
		}
		s.filled[field.FullName()] = true
		value := message.NewField(field)
		switch {
		case field.IsMap():
			for range s.IntN(4) {
				value.Map().Set(s.value(field.MapKey(), protoreflect.Value{}).MapKey(), s.value(field.MapValue(), value.Map().NewValue()))
			}
		case field.IsList():
			for range s.IntN(4) {
				value.List().Append(s.value(field, value.List().NewElement()))
			}
		default:
			value = s.value(field, value)
		}
		message.Set(field, value)
	}
}

func (s source) value(field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		s.fill(empty.Message())
		return empty
	case protoreflect.EnumKind:
		values := field.Enum().Values()
		return protoreflect.ValueOfEnum(values.Get(s.IntN(values.Len())).Number())
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(s.IntN(2) == 0)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(s.text())
	case protoreflect.BytesKind:
		data := make([]byte, s.IntN(6))
		for i := range data {
			data[i] = byte(s.Uint32())
		}
		return protoreflect.ValueOf(data)
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(s.double())
	case protoreflect.FloatKind:
		// Without the exponent's lowest bit, it is finite.
		random := math.Float32frombits(s.Uint32() &^ (1 << 23))
		return protoreflect.ValueOf(pick(s, 0, 0.1, 16777217, math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32, random, random))
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(pick(s, 0, math.MinInt32, math.MaxInt32, int32(s.Uint32())>>s.IntN(32)))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(pick(s, 0, math.MaxUint32, s.Uint32()>>s.IntN(32)))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(pick(s, 0, math.MaxUint64, s.Uint64(), s.Uint64()>>s.IntN(64)))
	default:
		return protoreflect.ValueOf(pick(s, 0, math.MinInt64, math.MaxInt64, 1<<53+1, int64(s.Uint64()), int64(s.Uint64())>>s.IntN(64)))
	}
}

func (s source) double() float64 {
	random := math.Float64frombits(s.Uint64() &^ (1 << 52))
	return pick(s, 0, 1, -0.1, 1<<63, 1e20, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64, float64(int64(s.Uint64())), random, random)
}

func (s source) text() string {
	text := pick(s, "", "", "", "null", "metadata", "apiVersion", "1")
	for range s.IntN(4) {
		text += pick(s, "a", ".", " ", "\n", "\x00", `"`, `\`, "<&>", "é", "\u2028", "\ufffd", "🦓")
	}
	return text
}

// wellKnown returns nil for a message whose fields can be set freely.
func (s source) wellKnown(name protoreflect.FullName) proto.Message {
	nanos := pick(s, 0, 1, 5e8, 999_999_999, s.Int32N(1e9))
	switch name {
	case "google.protobuf.Timestamp":
		const first, last = -62135596800, 253402300799
		return &timestamppb.Timestamp{Seconds: pick(s, 0, first, last, first+s.Int64N(last-first)), Nanos: nanos}
	case "google.protobuf.Duration":
		const longest = 315576000000
		sign := pick[int32](s, 1, -1)
		return &durationpb.Duration{Seconds: int64(sign) * pick(s, 0, longest, s.Int64N(longest)>>s.IntN(38)), Nanos: sign * nanos}
	case "google.protobuf.FieldMask":
		return &fieldmaskpb.FieldMask{Paths: []string{"a", "long_name.b2", "c.d_e"}[:s.IntN(4)]}
	case "google.protobuf.Struct":
		return s.object(3)
	case "google.protobuf.ListValue":
		return s.list(3)
	case "google.protobuf.Value":
		return s.dynamic(3)
	}
	return nil
}

func (s source) dynamic(depth int) *structpb.Value {
	return pick(s,
		structpb.NewNullValue(), structpb.NewBoolValue(s.IntN(2) == 0), structpb.NewNumberValue(s.double()), structpb.NewStringValue(s.text()),
		structpb.NewStructValue(s.object(depth-1)), structpb.NewListValue(s.list(depth-1)),
	)
}

func (s source) object(depth int) *structpb.Struct {
	object := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for range s.IntN(depth + 1) {
		object.Fields[s.text()] = s.dynamic(depth)
	}
	return object
}

func (s source) list(depth int) *structpb.ListValue {
	list := &structpb.ListValue{}
	for range s.IntN(depth + 1) {
		list.Values = append(list.Values, s.dynamic(depth))
	}
	return list
}
