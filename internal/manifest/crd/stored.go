package crd

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Judge treats stored objects as the API server does under one schema.
type Judge struct {
	schema *structural.Structural
	values validation.SchemaValidator
	rules  *cel.Validator
}

// NewJudge fails for a schema that the API server would refuse as not structural.
func NewJudge(version Version) (*Judge, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(new(SchemaOf(version)), &internal, nil); err != nil {
		return nil, err
	}
	schema, err := structural.NewStructural(&internal)
	if err == nil {
		err = structural.ValidateStructural(nil, schema).ToAggregate()
	}
	if err != nil {
		return nil, err
	}
	return &Judge{schema, validation.NewSchemaValidatorFromOpenAPI(schema.ToKubeOpenAPI()), cel.NewValidator(schema, true, celconfig.PerCallLimit)}, nil
}

// Admit returns a copy of an object without the fields that the schema drops, and with its defaults.
func (j *Judge) Admit(object *unstructured.Unstructured) *unstructured.Unstructured {
	admitted, _ := j.admit(object)
	return &unstructured.Unstructured{Object: admitted}
}

func (j *Judge) admit(stored *unstructured.Unstructured) (object map[string]any, dropped []string) {
	object = stored.DeepCopy().Object
	dropped = pruning.PruneWithOptions(object, j.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object, j.schema)
	defaulting.Default(object, j.schema)
	return object, dropped
}

// Faults returns the fields that the schema drops from an object, and what it finds wrong with the rest. They quote no value.
func (j *Judge) Faults(ctx context.Context, stored *unstructured.Unstructured) (dropped, invalid []string) {
	object, dropped := j.admit(stored)
	faults := append(validation.ValidateCustomResource(nil, object, j.values), listtype.ValidateListSetsAndMaps(nil, j.schema, object)...)
	if len(faults) == 0 {
		// Rules may count on the types.
		faults, _ = j.rules.Validate(ctx, nil, j.schema, object, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, fault := range faults {
		invalid = append(invalid, describe(fault))
	}
	slices.Sort(invalid)
	return dropped, slices.Compact(invalid)
}

var quotedValue = regexp.MustCompile(`: ".*"$`)

func describe(fault *field.Error) string {
	switch _, demand, bySchema := strings.Cut(fault.Detail, " in body "); {
	case fault.Type == field.ErrorTypeRequired:
		return fault.Field + " is required"
	case bySchema:
		return fault.Field + " " + quotedValue.ReplaceAllString(demand, "")
	default:
		return strings.TrimPrefix(fault.Field+": ", "<nil>: ") + cmp.Or(fault.Detail, strings.ToLower(fault.Type.String()))
	}
}
