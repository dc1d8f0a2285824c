package protocrd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"google.golang.org/protobuf/reflect/protoreflect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"
)

// Definition is the CRD of a kind.
type Definition struct {
	*apiextensionsv1.CustomResourceDefinition
	// Kinds are its versions.
	Kinds []Kind
}

// Definitions returns a CRD for each kind, with all of its versions.
func Definitions(ctx context.Context, kinds []Kind) (definitions []Definition, err error) {
	for _, kind := range kinds {
		crd, err := kind.define(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(definitions, func(d Definition) bool { return d.Name == crd.Name || kind.isVersionOf(d.Kinds[0]) })
		if i < 0 {
			definitions = append(definitions, Definition{crd, []Kind{kind}})
			continue
		}
		known := &definitions[i]
		if !reflect.DeepEqual(known.Spec.Names, crd.Spec.Names) || known.Spec.Scope != crd.Spec.Scope {
			return nil, Errorf(kind.Spec, "%s and %s make the same CRD, but differ in their kind or in +%s", kind.Spec.FullName(), known.Kinds[0].Spec.FullName(), resource)
		}
		known.Kinds, known.Spec.Versions = append(known.Kinds, kind), append(known.Spec.Versions, crd.Spec.Versions...)
	}
	for _, definition := range definitions {
		if err := definition.chooseStorage(); err != nil {
			return nil, err
		}
	}
	return definitions, nil
}

func (d Definition) chooseStorage() error {
	versions := d.Spec.Versions
	slices.SortFunc(versions, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) int { return cmp.Compare(a.Name, b.Name) })
	stored := 0
	for i := range versions {
		if versions[i].Storage = versions[i].Storage || len(versions) == 1; versions[i].Storage {
			stored++
		}
	}
	if last := d.Kinds[len(d.Kinds)-1]; stored != 1 {
		return Errorf(last.Spec, "%s has %d versions, and exactly one of them needs +%s", last.Name, len(versions), storageVersion)
	}
	return nil
}

// define returns the CRD with this one version.
func (k Kind) define(ctx context.Context) (*apiextensionsv1.CustomResourceDefinition, error) {
	root, err := k.root(ctx)
	if err != nil {
		return nil, err
	}
	singular := strings.ToLower(k.Name)
	spec := apiextensionsv1.CustomResourceDefinitionSpec{
		Group: k.Group,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: k.Name, ListKind: k.Name + "List", Singular: singular, Plural: flect.Pluralize(singular)},
		Scope: apiextensionsv1.NamespaceScoped,
	}
	v := version{root, &apiextensionsv1.CustomResourceDefinitionVersion{
		Name: k.Version, Served: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root.render()},
	}}
	for _, m := range k.comment.markers {
		if m.name == resource {
			err = setNames(&spec, m)
		} else {
			err = v.apply(m)
		}
		if err != nil {
			return nil, m.wrap(err)
		}
	}
	spec.Versions = append(spec.Versions, *v.CustomResourceDefinitionVersion)
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: spec.Names.Plural + "." + k.Group},
		Spec:       spec,
	}, nil
}

// root returns the node of a whole object.
func (k Kind) root(ctx context.Context) (*node, error) {
	root := &node{schema: schema{Type: "object", Description: k.Description, Required: []string{"spec"}}, properties: []property{
		{"apiVersion", &node{schema: schema{Type: "string"}}},
		{"kind", &node{schema: schema{Type: "string"}}},
		{"metadata", &node{schema: schema{Type: "object"}}},
	}}
	var b builder
	for _, part := range []struct {
		name    string
		message protoreflect.MessageDescriptor
	}{{"spec", k.Spec}, {"status", k.Status}} {
		if part.message == nil {
			continue
		}
		n, err := b.message(part.message)
		if err != nil {
			return nil, err
		}
		root.properties = append(root.properties, property{part.name, n})
	}
	return root, new(verifier).verify(ctx, root, setting{copies: 1})
}

func setNames(spec *apiextensionsv1.CustomResourceDefinitionSpec, m marker) error {
	names := &spec.Names
	err := m.scan(map[string]any{
		"scope": (*string)(&spec.Scope), "path": &names.Plural, "singular": &names.Singular, "shortName": &names.ShortNames, "categories": &names.Categories,
	})
	for _, name := range slices.Concat([]string{names.Plural, names.Singular}, names.ShortNames, names.Categories) {
		err = cmp.Or(err, checkLabel(name))
	}
	return cmp.Or(err, oneOf(spec.Scope, "Namespaced", "Cluster"))
}

// version is a version of a CRD, with the nodes that its markers' paths refer to.
type version struct {
	root *node
	*apiextensionsv1.CustomResourceDefinitionVersion
}

func (v version) apply(m marker) error {
	switch m.name {
	case statusSubresource:
		v.Subresources = cmp.Or(v.Subresources, &apiextensionsv1.CustomResourceSubresources{})
		v.Subresources.Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
	case scaleSubresource:
		return v.addScale(m)
	case printColumn:
		return v.addColumn(m)
	case selectableField:
		var field apiextensionsv1.SelectableField
		err := m.scan(map[string]any{"JSONPath": &field.JSONPath})
		if !slices.Contains(v.SelectableFields, field) {
			v.SelectableFields = append(v.SelectableFields, field)
		}
		return cmp.Or(err, v.checkPath(field.JSONPath, ".s", "string", "integer", "boolean"))
	case storageVersion:
		v.Storage = true
	case unservedVersion:
		v.Served = false
	case deprecatedVersion:
		v.Deprecated = true
		return m.scan(map[string]any{"warning": &v.DeprecationWarning})
	}
	return nil
}

func (v version) addScale(m marker) error {
	scale := &apiextensionsv1.CustomResourceSubresourceScale{}
	v.Subresources = cmp.Or(v.Subresources, &apiextensionsv1.CustomResourceSubresources{})
	v.Subresources.Scale = scale
	err := m.scan(map[string]any{"specpath": &scale.SpecReplicasPath, "statuspath": &scale.StatusReplicasPath, "selectorpath": &scale.LabelSelectorPath})
	if err == nil && scale.LabelSelectorPath != nil {
		err = v.checkPath(*scale.LabelSelectorPath, ".s", "string")
	}
	return cmp.Or(err, v.checkPath(scale.SpecReplicasPath, ".spec.", "integer"), v.checkPath(scale.StatusReplicasPath, ".status.", "integer"))
}

func (v version) addColumn(m marker) error {
	var column apiextensionsv1.CustomResourceColumnDefinition
	err := m.scan(map[string]any{
		"name": &column.Name, "type": &column.Type, "JSONPath": &column.JSONPath,
		"description": &column.Description, "format": &column.Format, "priority": &column.Priority,
	})
	if err != nil {
		return err
	}
	if column.Name == "" || !strings.HasPrefix(column.JSONPath, ".") || jsonpath.New("").Parse("{"+column.JSONPath+"}") != nil {
		return errors.New("it needs a name, a type and a JSONPath such as .spec.size")
	}
	v.AdditionalPrinterColumns = append(v.AdditionalPrinterColumns, column)
	// What follows a filter or an escape is not checked.
	plain := column.JSONPath[:strings.IndexAny(column.JSONPath+"[", `[\*`)]
	shown, err := v.find(plain)
	if err == nil && shown != nil && shown.XIntOrString && column.Type != "string" {
		err = fmt.Errorf("%s has 64 bits, so it is a string in JSON, and needs type=string", plain)
	}
	return cmp.Or(
		oneOf(column.Type, "string", "integer", "number", "boolean", "date"),
		oneOf(cmp.Or(column.Format, "date"), "int32", "int64", "float", "double", "byte", "date", "date-time", "password"),
		err,
	)
}

// checkPath returns an error unless path has the prefix, and leads to a field of one of the types.
func (v version) checkPath(path, prefix string, types ...string) error {
	found, err := v.find(path)
	if err == nil && (found == nil || !strings.HasPrefix(path, prefix) || !slices.Contains(types, found.Type)) {
		err = fmt.Errorf("%q is not the path of a JSON %s in the spec or the status", path, strings.Join(types, " or "))
	}
	return err
}

// find returns the node at a path such as .spec.size, or nil if the path leads where the schema does not.
func (v version) find(path string) (*node, error) {
	n := v.root
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		switch next := n.property(name); {
		case name == "" || n == v.root && name == "metadata" || n.XPreserveUnknownFields != nil:
			return nil, nil
		case n.isMap():
			n = n.element
		case next == nil:
			return nil, fmt.Errorf("%s leads nowhere: no field there is called %s in JSON", path, name)
		default:
			n = next
		}
	}
	return n, nil
}
