// Package roundtrip tests generated code and CRDs together, on the cluster of KUBECONFIG.
package roundtrip

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/proto/api/shared"
	zoov1 "example.com/proto/api/zoo/v1"
	"example.com/proto/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first message")
	messages  = flag.Uint64("messages", 100, "how many messages to send")
)

// connect returns a client for which a pruned field is an error.
func connect(t *testing.T) client.Client {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	testenv.Must(t, err)
	config.QPS = -1
	scheme := runtime.NewScheme()
	testenv.Must(t, zoov1.AddToScheme(scheme))
	c, err := client.New(config, client.Options{Scheme: scheme})
	testenv.Must(t, err)
	return client.WithFieldValidation(c, metav1.FieldValidationStrict)
}

func TestRandomMessagesComeBackEqual(t *testing.T) {
	c, filled := connect(t), map[protoreflect.FullName]bool{}
	sent := map[string]*zoov1.Specimen{}
	testenv.Must(t, c.DeleteAllOf(t.Context(), &zoov1.Specimen{}, client.InNamespace("default")))
	for seed := *firstSeed; seed < *firstSeed+*messages; seed++ {
		want := &zoov1.Specimen{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("seed-", seed)},
			Spec:       &zoov1.SpecimenSpec{},
			Status:     &zoov1.SpecimenStatus{},
		}
		random := source{rand.New(rand.NewPCG(seed, 0)), filled}
		random.fill(want.Spec.ProtoReflect())
		random.fill(want.Status.ProtoReflect())
		sent[want.Name] = want

		object := want.DeepCopy()
		err := c.Create(t.Context(), object)
		if err == nil {
			object.Status = &zoov1.SpecimenStatus{}
			want.Status.DeepCopyInto(object.Status)
			err = c.Status().Update(t.Context(), object)
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		checkConversions(t, object)
	}

	var list zoov1.SpecimenList
	testenv.Must(t, c.List(t.Context(), &list))
	for _, got := range list.DeepCopyObject().(*zoov1.SpecimenList).Items {
		if want := sent[got.Name]; !proto.Equal(got.Spec, want.Spec) || !proto.Equal(got.Status, want.Status) {
			t.Fatalf("%s was sent as\n%v\n%v\nand came back as\n%v\n%v", got.Name, want.Spec, want.Status, got.Spec, got.Status)
		}
	}
	if len(list.Items) != len(sent) {
		t.Errorf("%d of %d came back", len(list.Items), len(sent))
	}
	declared := (&zoov1.SpecimenSpec{}).ProtoReflect().Descriptor().ParentFile().Messages()
	for i := range declared.Len() {
		for fields, j := declared.Get(i).Fields(), 0; j < fields.Len(); j++ {
			if !filled[fields.Get(j).FullName()] {
				t.Errorf("no message had %s", fields.Get(j).FullName())
			}
		}
	}
}

// checkConversions puts an object through what controller-runtime's helpers do with it.
func checkConversions(t *testing.T, object *zoov1.Specimen) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	testenv.Must(t, err)
	converted := &zoov1.Specimen{}
	testenv.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, converted))
	if !equality.Semantic.DeepEqual(converted.Spec, object.Spec) {
		t.Fatalf("%s changed on the way through unstructured, from\n%v\nto\n%v", object.Name, object.Spec, converted.Spec)
	}

	changed := object.DeepCopy()
	if !equality.Semantic.DeepEqual(changed, object) {
		t.Fatalf("%s differs from its copy", object.Name)
	}
	if changed.Spec.Scalars != nil {
		if changed.Spec.Scalars.AString += "!"; equality.Semantic.DeepEqual(changed, object) {
			t.Fatalf("%s shares memory with its copy", object.Name)
		}
	}
}

func TestWhatACRDCannotHoldIsRefused(t *testing.T) {
	c := connect(t)
	for field, scalars := range map[string]*zoov1.Scalars{
		"aDouble": {ADouble: math.NaN()},
		"aFloat":  {AFloat: float32(math.Inf(-1))},
		"colour":  {Colour: shared.Colour(99)},
	} {
		object := &zoov1.Specimen{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "odd"}, Spec: &zoov1.SpecimenSpec{Scalars: scalars}}
		if err := c.Create(t.Context(), object, client.DryRunAll); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "spec.scalars."+field) {
			t.Errorf("%v: got %v", scalars, err)
		}
	}
}

// try sends a spec as a person would write it, and returns the object that the server would store.
func try(t *testing.T, c client.Client, kind, spec string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	testenv.Must(t, object.UnmarshalJSON(fmt.Appendf(nil,
		`{"apiVersion": "zoo.example.com/v1", "kind": %q, "metadata": {"namespace": "default", "name": "try"}, "spec": %s}`, kind, spec)))
	return object, c.Create(t.Context(), object, client.DryRunAll)
}

// One object that Go cannot read would fail the controller's list of all objects.
func TestTheServerAdmitsOnlyWhatGoCanRead(t *testing.T) {
	c := connect(t)
	for _, field := range []struct{ spec, good, bad string }{
		{`{"scalars": {"aInt32": %s}}`, `-2147483648`, `2147483648 1.5 "x"`},
		{`{"scalars": {"aUint32": %s}}`, `4294967295`, `4294967296 -1`},
		{`{"scalars": {"aInt64": %s}}`, `5 "5" -9223372036854775808`, `"9223372036854775808" "-9223372036854775809" 1e19 1.5 "" "05" "1Gi" true`},
		{`{"scalars": {"aUint64": %s}}`, `5 "18446744073709551615"`, `-1 "-1" "18446744073709551616"`},
		{`{"scalars": {"aFloat": %s}}`, `3 -9223372000000000000 1e19 3.4e38`, `3.5e38 -3.5e38`},
		{`{"scalars": {"aBytes": %s}}`, `"" "AA=="`, `"A" "!!!!" "AA==\n!"`},
		{`{"scalars": {"colour": %s}}`, `"GRAY"`, `"BLUE" 1`},
		{`{"scalars": {%s: 1}}`, `"aInt32"`, `"a_int32" "unknown"`},
		{`{"known": {"timestamp": %s}}`, `"2024-02-29T23:59:59.5+05:30"`, `"2023-02-29T00:00:00Z" "2024-01-01T24:00:00Z" "2024-01-01T00:00:60Z"
			"2024-01-01t00:00:00z" "0000-01-01T00:00:00Z" "0001-01-01T00:00:00+01:00" "9999-12-31T23:30:00-01:00" "2024-01-01T00:00:00.0123456789Z"`},
		{`{"known": {"duration": %s}}`, `"-0.5s" "90s"`, `"5m" "1" "01s" "315576000001s" "0.0123456789s"`},
		{`{"known": {"fieldMask": %s}}`, `"" "aB.c,d"`, `"a_b" "a,,b"`},
		{`{"known": {"int64Value": %s}}`, `null 1`, `"x" {"value":1}`},
		{`{"lists": {"ofString": %s}}`, `[]`, `[null]`},
		{`{"keys": {"byInt32": {%s: ""}}}`, `"-1"`, `"x" "01" "+1" "2147483648"`},
		{`{"keys": {"byUint32": {%s: ""}}}`, `"4294967295"`, `"-1" "4294967296"`},
		{`{"keys": {"byInt64": {%s: ""}}}`, `"-1"`, `"9223372036854775808" ""`},
		{`{"keys": {"byUint64": {%s: ""}}}`, `"18446744073709551615"`, `"-1"`},
		{`{"keys": {"byBool": {%s: ""}}}`, `"true"`, `"True" "1"`},
		{`{"choice": %s}`, `{} {"flag":false}`, `{"flag":false,"namespace":""}`},
		{`{"choices": [%s]}`, `{} {"flag":false}`, `{"flag":false,"namespace":""}`},
		{`{"legacy": %s}`, `{"id":0}`, `{}`},
		{`%s`, `{"anything":null} {"nothing":null}`, `{"anything":null,"nothing":null} {"nothing":"x"}`},
	} {
		for value := range strings.FieldsSeq(field.good) {
			spec := fmt.Sprintf(field.spec, value)
			stored, err := try(t, c, "Specimen", spec)
			if err == nil {
				err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &zoov1.Specimen{})
			}
			if err != nil {
				t.Errorf("%s: %v", spec, err)
			}
		}
		for value := range strings.FieldsSeq(field.bad) {
			spec := fmt.Sprintf(field.spec, value)
			if _, err := try(t, c, "Specimen", spec); !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
				t.Errorf("%s: got %v, want a refusal", spec, err)
			}
		}
	}
}

func TestDefaultsAndZeros(t *testing.T) {
	c := connect(t)
	ground := &zoov1.EnclosureSpec_Grass{}
	defaults := &zoov1.EnclosureSpec{
		Name: "a", Ground: ground, Animals: proto.Int32(2), Fenced: proto.Bool(true), Area: 100, Colour: shared.Colour_RED,
		Place: &shared.Place{Name: "north", Latitude: 51.5},
	}
	zeros := &zoov1.EnclosureSpec{
		Name: "a", Ground: ground, Animals: proto.Int32(0), Fenced: proto.Bool(false), Area: 1<<53 + 1, Colour: shared.Colour_GREY, Place: &shared.Place{},
	}
	for sent, want := range map[*zoov1.EnclosureSpec]*zoov1.EnclosureSpec{{Name: "a", Ground: ground}: defaults, zeros.DeepCopy(): zeros} {
		object := &zoov1.Enclosure{ObjectMeta: metav1.ObjectMeta{Name: "try"}, Spec: sent}
		if err := c.Create(t.Context(), object, client.DryRunAll); err != nil || !proto.Equal(object.Spec, want) {
			t.Errorf("got %v and %v, want %v", object.Spec, err, want)
		}
	}
}

func TestMarkersValidate(t *testing.T) {
	c := connect(t)
	const base = `"name": "a", "sand": "", `
	for fields, want := range map[string]string{
		base + `"animals": 10, "area": 10, "depth": 1.5, "cameras": ["192.0.2.1"], "gate": 10`: "",

		base + `"gate": "20"`:                         "",
		`"name": "", "sand": ""`:                      "spec.name",
		`"name": "a"`:                                 "set exactly one of grass, sand",
		base + `"animals": 11`:                        "less than or equal to 10",
		base + `"animals": 6, "fenced": false`:        "spec.fenced: Invalid value",
		base + `"area": 9`:                            "greater than or equal to 10",
		base + `"area": "9"`:                          "spec.area",
		base + `"area": "9007199254740994"`:           "spec.area",
		base + `"area": 9007199254740994`:             "spec.area",
		base + `"depth": 0`:                           "greater than 0",
		base + `"depth": 0.7`:                         "multiple of 0.5",
		base + `"cameras": ["gate"]`:                  "ipv4",
		base + `"cameras": ["192.0.2.1","192.0.2.1"]`: "Duplicate value",
		base + `"gate": "30"`:                         "Unsupported value",
	} {
		if _, err := try(t, c, "Enclosure", "{"+fields+"}"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}
