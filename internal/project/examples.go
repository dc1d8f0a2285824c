package project

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

var (
	// referenceKey matches a field that names another object, as in clusterName, templateRef.name or cluster.name,
	// and captures the word for its kind.
	referenceKey = regexp.MustCompile(`(?i)(\w+?)(?:Ref|Reference)?\.?name$`)
	patchName    = regexp.MustCompile(`(?i)patch[^/]*$|(^|/)overlays?/`)
	unfilled     = regexp.MustCompile(`\$\{\w+\}|^<[\w -]+>$`)
)

// example is a file that could be applied as a sample.
type example struct {
	yamlFile
	objects manifest.Set
	// kinds are the project's own among them.
	kinds []string
	// references are to objects that the file does not hold.
	references []reference
	// flawed is true if it cannot work as it is.
	flawed bool
}

// reference names an object. Its word is the end of the kind, in lower case.
type reference struct{ word, name string }

func (r reference) in(objects manifest.Set) bool {
	return slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
		return object.GetName() == r.name && strings.HasSuffix(strings.ToLower(object.GetKind()), r.word)
	})
}

// searchSamples takes one example of each kind: a collection of them tends to reuse names, and to
// need what a development cluster lacks.
func (p *Project) searchSamples() (paths, others []string) {
	examples := p.examples()
	chosen := chooseExamples(examples)
	for _, e := range chosen {
		paths = append(paths, p.abs(e.path))
	}
	for _, e := range examples {
		if !slices.Contains(chosen, e) {
			others = append(others, e.path)
		}
	}
	return paths, others
}

// examples returns the likeliest first.
func (p *Project) examples() (examples []*example) {
	groups := p.apiGroups()
	crds, _, _ := p.searchCRDs()
	words := []string{"secret", "configmap", "serviceaccount", "storageclass", "runtimeclass", "priorityclass"}
	for _, crd := range crds {
		if words = append(words, strings.ToLower(crd.kind)); !slices.Contains(groups, crd.group) {
			groups = append(groups, crd.group)
		}
	}
	schemas := schemaCache{crds: crds, read: map[string]*spec.Schema{}}
	for _, file := range p.yaml() {
		if file.has(crdKind) || testPath.MatchString(file.path) || copyPath.MatchString(file.path) ||
			!slices.ContainsFunc(file.groups, func(group string) bool { return slices.Contains(groups, group) }) {
			continue
		}
		e := &example{yamlFile: file, flawed: patchName.MatchString(file.path)}
		e.objects, _ = render.Read(p.abs(file.path))
		for _, object := range e.objects {
			// A manager's configuration file has a kind too, but no name.
			if slices.Contains(groups, object.GroupVersionKind().Group) && object.GetName() != "" {
				e.kinds, e.flawed = append(e.kinds, object.GetKind()), e.flawed || schemas.rejects(object)
				e.read("", object.Object["spec"], words)
			}
		}
		if len(e.kinds) > 0 {
			examples = append(examples, e)
		}
	}
	rank := func(e *example) int {
		return slices.Index([]bool{isBelow(e.path, usualSamples), samplesDir.MatchString(path.Dir(e.path)), true}, true)
	}
	slices.SortStableFunc(examples, func(a, b *example) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.size, b.size)) })
	return examples
}

// read notes the references to kinds that end in one of words, and the blanks, in the value of a field.
func (e *example) read(field string, value any, words []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			e.read(field, item, words)
		}
	case map[string]any:
		for key, inner := range value {
			if key == "name" {
				key = field + "." + key
			}
			e.read(key, inner, words)
		}
	case string:
		e.flawed = e.flawed || field != "command" && field != "args" && unfilled.MatchString(value)
		match := referenceKey.FindStringSubmatch(strings.Replace(field, "KeyRef", "Ref", 1))
		if match == nil || value == "default" || value == "standard" {
			return
		}
		said := strings.ToLower(match[1])
		for _, word := range words {
			// Either may be the longer, as in templateRef for a SandboxTemplate and passwordSecret for a Secret.
			if strings.HasSuffix(said, word) || strings.HasSuffix(word, said) {
				if r := (reference{word[max(0, len(word)-len(said)):], value}); !r.in(e.objects) {
					e.references = append(e.references, r)
				}
				return
			}
		}
	}
}

// chooseExamples covers as many kinds as it can with examples that refer only to each other.
// If none can work, it takes the first of each kind, whose failure will say what is missing.
func chooseExamples(examples []*example) (chosen []*example) {
	var objects manifest.Set
	var covered []string
	take := func(e *example) {
		chosen, objects, covered = append(chosen, e), append(objects, e.objects...), append(covered, e.kinds...)
	}
	isNew := func(e *example) bool {
		return slices.ContainsFunc(e.kinds, func(kind string) bool { return !slices.Contains(covered, kind) }) &&
			!slices.ContainsFunc(e.objects, func(o *unstructured.Unstructured) bool {
				return o.GetKind() != manifest.KindNamespace && objects.Find(o.GetKind(), o.GetNamespace(), o.GetName()) != nil
			})
	}
	for {
		i := slices.IndexFunc(examples, func(e *example) bool {
			return !e.flawed && isNew(e) && !slices.ContainsFunc(e.references, func(r reference) bool { return !r.in(objects) })
		})
		if i < 0 {
			break
		}
		take(examples[i])
	}
	if len(chosen) == 0 {
		for _, e := range examples {
			if isNew(e) {
				take(e)
			}
		}
	}
	return chosen
}

// schemaCache reads the schema of each kind and version once.
type schemaCache struct {
	crds []definition
	read map[string]*spec.Schema
}

// rejects reports what the API server would refuse by the schema alone. It is false if there is no schema to go by.
func (c schemaCache) rejects(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	i := slices.IndexFunc(c.crds, func(crd definition) bool { return crd.group == kind.Group && crd.kind == kind.Kind })
	if i < 0 {
		return false
	}
	schema, known := c.read[kind.String()]
	if !known {
		schema = c.crds[i].schemaOf(kind.Version)
		c.read[kind.String()] = schema
	}
	return schema == nil || !validate.NewSchemaValidator(schema, nil, "", strfmt.Default).Validate(object.Object).IsValid()
}

// schemaOf returns nil for a version that the CRD does not have.
func (d definition) schemaOf(version string) *spec.Schema {
	versions, _, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "versions")
	list, listed := versions.([]any)
	if !listed {
		return &spec.Schema{}
	}
	for _, item := range list {
		if fields, _ := item.(map[string]any); fields["name"] == version {
			var schema spec.Schema
			stated, _, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema")
			if text, err := json.Marshal(stated); err != nil || json.Unmarshal(text, &schema) != nil {
				return &spec.Schema{}
			}
			excuseDefaults(&schema)
			return &schema
		}
	}
	return nil
}

// excuseDefaults allows for the API server filling in defaults before it validates.
func excuseDefaults(schema *spec.Schema) {
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return schema.Properties[name].Default != nil })
	schema.Nullable = true
	for name, property := range schema.Properties {
		excuseDefaults(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		excuseDefaults(schema.Items.Schema)
	}
}
