package protoapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Each case has "»" at the start of the line that must be blamed.
func TestFaultsHaveFileAndLine(t *testing.T) {
	const v = "// +kubebuilder:validation:"
	field := func(fields string) string { return widget("", fields) }
	kind := func(markers string) string { return widget(markers, "int32 size = 1; int64 big = 2;") }
	const plain = "// +ctrldev:kind=Widget\nmessage WidgetSpec {}\n"
	second := func(version, rest string) string {
		return "-- api/v2/widget.proto --\n" + strings.Replace(header, "things.v1", version, 1) + rest
	}
	var doubling string
	for i := range 20 {
		doubling += fmt.Sprintf("message M%d { M%d a = 1; M%[2]d b = 2; } ", i, i+1)
	}

	for want, files := range map[string]string{
		"syntax error":                            field("»string = 1;"),
		"unknown type Missing":                    field("»Missing m = 1;"),
		`no root has the imported file "x.proto"`: header + "»import \"x.proto\";\n" + plain,

		"WidgetSpec contains itself through WidgetSpec.parent": field("»WidgetSpec parent = 1;"),
		"A contains itself through A.b, B.as": header + "import \"other.proto\";\n// +ctrldev:kind=Widget\nmessage WidgetSpec { A a = 1; }\n" +
			"-- other.proto --\nsyntax = \"proto3\";\nmessage A { B b = 1; }\nmessage B {\n»map<string, A> as = 1;\n}\n",
		"is an Any":                field("»map<string, google.protobuf.Any> a = 1;"),
		"has extensions":           strings.Replace(header, "proto3", "proto2", 1) + "// +ctrldev:kind=Widget\n»message WidgetSpec { extensions 1 to 5; }\n",
		"more than 50000 fields":   field("M0 m = 1;") + "»" + doubling + "message M20 {}\n",
		"would be called DeepCopy": field("»bool deep_copy = 1;"),
		"the oneof deep_copy":      field("»oneof deep_copy { bool b = 1; }"),

		"needs a group":            "syntax = \"proto3\";\n»package things.v1;\n" + plain,
		"needs a version":          "syntax = \"proto3\";\n// +groupName=example.com\n»package things;\n" + plain,
		"a group is a domain":      "syntax = \"proto3\";\n»// +groupName=things\npackage things.v1;\n" + plain,
		"is example.com elsewhere": kind("") + "-- api/v1/z.proto --\nsyntax = \"proto3\";\n»// +groupName=example.org\npackage things.v1;\n// +ctrldev:kind=Z\nmessage ZSpec {}\n",
		"starts with a capital":    header + "»// +ctrldev:kind=../widget\nmessage WidgetSpec {}\n",
		"above a message":          header + "»// +ctrldev:kind=Widget\nenum E { A = 0; }\n",
		"declared twice":           kind("") + "// +ctrldev:kind=Widget\n»message Other {}\n",
		"needs the Go type Widget": header + "// +ctrldev:kind=Widget\n»message Widget {}\n",
		"is not in the module":     strings.Replace(header, "package", "»package", 1) + "option go_package = \"example.com/m2/api\";\n" + plain,
		"invalid path element":     strings.Replace(header, "package", "»package", 1) + "option go_package = \"example.com/m/../x\";\n" + plain,
		"not the name of a Go":     strings.Replace(header, "package", "»package", 1) + "option go_package = \"example.com/m/api;v1,paths=import\";\n" + plain,
		"has a comma":              kind("") + "-- api/v1/a,b.proto --\n" + strings.Replace(header, "package", "»package", 1) + "// +ctrldev:kind=Z\nmessage ZSpec {}\n",
		"exactly one of them":      kind("") + second("things.v2", "// +ctrldev:kind=Widget\n»message WidgetSpec {}\n"),
		"make the same CRD":        kind("") + second("things.v2", "// +ctrldev:kind=Widget\n// +kubebuilder:resource:scope=Cluster\n»message WidgetSpec {}\n"),
		"already holds":            kind("") + second("things.v2", "option go_package = \"example.com/m/api/v1\";\n// +ctrldev:kind=Z\n»message ZSpec {}\n"),
		"also a kind in api/v2/types.go": header + "// +ctrldev:kind=Widget\n»message WidgetSpec {}\n" +
			"-- api/v2/types.go --\n// +groupName=example.com\npackage v2\n// +kubebuilder:object:root=true\ntype Widget struct{}\n",

		"needs a message WidgetStatus":   kind("»// +kubebuilder:subresource:status"),
		"put +ctrldev:kind=NAME":         kind("»// +kubebuilder:object:root=true"),
		"not one of Namespaced":          kind("»// +kubebuilder:resource:scope=Global"),
		`"../x" is not a name`:           kind("»// +kubebuilder:resource:path=../x"),
		"not one of its arguments":       kind("»// +kubebuilder:resource:short=w"),
		"is not key=value":               kind("»// +kubebuilder:printcolumn:name=A,B"),
		"leads nowhere":                  kind("»// +kubebuilder:printcolumn:name=A,type=string,JSONPath=.spec.sise"),
		"needs type=string":              kind("»// +kubebuilder:printcolumn:name=A,type=integer,JSONPath=.spec.big"),
		"not the path of a JSON integer": kind("»// +kubebuilder:subresource:scale:specpath=.spec.big,statuspath=.spec.size"),

		"did you mean +kubebuilder:validation:MaxLength?": field("/**\n * Text.\n» * +kubebuilder:validation:MaxLenght=3\n */\nstring s = 1;"),
		"belongs on a message with":                       field("bool b = 2;\n\n»// +kubebuilder:subresource:status\n\n\n// Text.\nstring s = 1;"),
		"is not a count":                                  field("»string s = 1; " + v + "MaxLength=many"),
		"applies to a JSON string, which":                 field(v + "MaxLength=3\nstring s = 1;\n»" + v + "MaxLength=3\nint32 i = 2;"),
		"start it with +kubebuilder:validation:items:":    field("»" + v + "Pattern=a\nrepeated string s = 1;"),
		"missing closing )":                               field("»" + v + "Pattern=`(`\nstring s = 1;"),
		"is not quoted as in Go":                          field("»" + v + "Pattern=\"\\d\"\nstring s = 1;"),
		"knows no format":                                 field("»" + v + "Format=colour\nstring s = 1;"),
		"from 0 to 4294967295":                            field("»" + v + "Minimum=-1\nuint32 u = 1;"),
		"leaves no value":                                 field("»" + v + "ExclusiveMaximum=true\n" + v + "Maximum=0\nuint64 u = 1;"),
		"use XValidation with int":                        field("»" + v + "MultipleOf=2\nint64 i = 1;"),
		"C is not a value":                                field("enum E { A = 0; B = 1; }\n»" + v + "Enum=B;C\nE e = 1;"),
		"needs +listMapKey":                               field("»// +listType=map\nrepeated string s = 1;"),
		"has the format date-time":                        field("»" + v + "Format=date\ngoogle.protobuf.Timestamp t = 1;"),
		"must be required or have":                        field("message M { string k = 1; }\n// +listType=map\n»// +listMapKey=k\nrepeated M m = 1;"),
		"a set holds scalars":                             field("message M {}\n»// +listType=set\nrepeated M m = 1;"),

		"leaves size out when it is 0":   field("»// +kubebuilder:default=1\nint32 size = 1;"),
		"leaves on out when it is false": field("»// +kubebuilder:default=true\nbool on = 1;"),
		"leaves s out when it is []":     field("»// +kubebuilder:default={a,b}\nrepeated string s = 1;"),
		`leaves e out when it is "LOW"`:  field("enum E { LOW = 0; HIGH = 1; }\n»// +kubebuilder:default=HIGH\nE e = 1;"),
		"size is required, but":          field("// +required\n»int32 size = 1;"),
		"part of the oneof o":            field("oneof o {\n// +kubebuilder:default=a\n»string s = 1;\n}"),
		"less than or equal to 5":        field("»// +kubebuilder:default=9\n" + v + "Maximum=5\noptional int32 size = 1;"),
		"unknown fields":                 field("message M {}\n»// +kubebuilder:default={x: 1}\nM m = 1;"),

		"undefined field 'sise'":     kind("»" + v + "XValidation:rule=\"self.sise > 0\""),
		"uses oldSelf within":        field("»" + v + "items:XValidation:rule=\"self == oldSelf\"\nrepeated bool b = 1;"),
		"has a fieldPath":            kind("»" + v + "XValidation:rule=\"true\",fieldPath=.sise"),
		"the rule could cost":        field("»" + v + "XValidation:rule=\"self.all(a, self.exists_one(b, a == b))\"\nrepeated string s = 1;"),
		"int32 keys of m could cost": field("message M {\n»map<int32, bool> m = 1;\n}\nrepeated M ms = 1;"),
		"CEL does not see a Value":   field("»map<bool, google.protobuf.Value> m = 1;"),
	} {
		t.Run(want, func(t *testing.T) {
			before, _, _ := strings.Cut("-- "+widgetFile+" --\n"+files, "»")
			end := strings.LastIndex(before, " --\n")
			place := fmt.Sprintf("%s:%d: ", before[strings.LastIndex(before[:end], "-- ")+3:end], strings.Count(before[end:], "\n"))

			err := newFixture(t, strings.Replace(files, "»", "", 1)).generate()
			if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) || len(failure.Hints(err)) != 1 {
				t.Errorf("got %v with the hints %q, want it at %s", err, failure.Hints(err), place)
			}
		})
	}
}
