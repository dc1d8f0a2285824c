package project

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const crdKind = "CustomResourceDefinition"

var groupName = regexp.MustCompile(`(?m)(?:^\s*//\s*\+groupName=|\bGroupName\s*=\s*"|GroupVersion\s*=\s*schema\.GroupVersion\{Group:\s*")([\w.-]+)`)

// definition is a whole CRD, and not a patch for one, in a file.
type definition struct {
	*unstructured.Unstructured
	file, group, kind string
}

func definitionsIn(objects manifest.Set, file string) (definitions []definition) {
	for _, object := range objects {
		group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		if object.GetKind() == crdKind && group != "" && kind != "" {
			definitions = append(definitions, definition{object, file, group, kind})
		}
	}
	return definitions
}

func (d definition) hasStatus() bool {
	versions, _, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "versions")
	list, _ := versions.([]any)
	return slices.ContainsFunc(list, func(version any) bool {
		fields, _ := version.(map[string]any)
		_, found, _ := unstructured.NestedFieldNoCopy(fields, "subresources", "status")
		return found
	})
}

// apiGroups returns the groups that the project's Go code declares.
func (p *Project) apiGroups() (groups []string) {
	for _, pkg := range p.tree.Packages {
		for _, file := range pkg.Files {
			if file.IsTest() || !file.Contains("roupName") && !file.Contains("schema.GroupVersion{") {
				continue
			}
			for _, match := range groupName.FindAllSubmatch(file.Text, -1) {
				if group := string(match[1]); !slices.Contains(groups, group) {
					groups = append(groups, group)
				}
			}
		}
	}
	return groups
}

// searchCRDs returns the likeliest original of each of the project's own CRDs, and the files that
// are as likely. A broken file is an error only if there is no other.
func (p *Project) searchCRDs() (originals []definition, rivals []string, broken error) {
	files := slices.DeleteFunc(slices.Clone(p.yaml()), func(file yamlFile) bool { return !file.has(crdKind) || p.isPrerequisite(file.path) })
	slices.SortStableFunc(files, func(a, b yamlFile) int { return cmp.Compare(remoteness(a.path), remoteness(b.path)) })
	groups := p.apiGroups()
	for _, file := range files {
		if len(originals) > 0 && remoteness(file.path) > remoteness(originals[0].file) {
			break
		}
		objects, err := render.Read(p.abs(file.path))
		if broken == nil && remoteness(file.path) < remoteCopy && !p.isTemplate(file.path) {
			broken = err
		}
		for _, found := range definitionsIn(objects, file.path) {
			// Without types of its own, a project is believed except among its tests and examples.
			if own := slices.Contains(groups, found.group); !own && (len(groups) > 0 || asidePath.MatchString(file.path)) {
				continue
			}
			i := slices.IndexFunc(originals, func(original definition) bool { return original.GetName() == found.GetName() })
			if i < 0 {
				originals = append(originals, found)
				continue
			}
			// A controller that writes status needs the subresource, and one that does not is rare.
			if found.hasStatus() && !originals[i].hasStatus() {
				found, originals[i] = originals[i], found
			}
			if !slices.Contains(rivals, found.file) {
				rivals = append(rivals, found.file)
			}
		}
	}
	if len(originals) > 0 {
		broken = nil
	}
	return originals, rivals, broken
}

// isPrerequisite reports whether `manifests` lists a file, whose CRDs are therefore another project's.
func (p *Project) isPrerequisite(file string) bool {
	return slices.ContainsFunc(p.Config.Manifests, func(listed string) bool { return strings.HasPrefix(p.abs(file)+"/", listed+"/") })
}

// CRDDirectory returns the directory of the project's own CRDs, from its root, or "" if it has none.
func (p *Project) CRDDirectory() string {
	originals, _, _ := p.searchCRDs()
	if len(originals) == 0 {
		return ""
	}
	return path.Dir(originals[0].file)
}

// addCRDs completes manifests that leave the CRDs to be installed separately.
func (r *renderer) addCRDs() error {
	finding := Finding{Subject: "CRDs", Evidence: "they are among the manifests", Setting: "crds"}
	var added []definition
	switch paths, evidence := r.crdPaths(); {
	case paths != nil:
		objects, err := r.reader.Read(paths...)
		if err != nil {
			return err
		}
		added, finding.Evidence = definitionsIn(objects, ""), evidence
	case len(definitionsIn(r.result.Objects, "")) == 0:
		originals, rivals, err := r.searchCRDs()
		if err != nil {
			return err
		}
		finding.Alternatives = rivals
		files := filesOf(originals)
		// Read again, to record the files, and for what has been generated beside them since the search.
		objects, err := r.reader.Read(r.withBases(files)...)
		if err != nil {
			return err
		}
		added, finding.Evidence = definitionsIn(objects, ""), "defined in "+list(files)
		if len(finding.Alternatives) > 0 {
			r.notef("the CRDs are taken from %s and not from %s; the key crds settles it", list(files), list(finding.Alternatives))
		}
	}
	for _, crd := range added {
		r.result.Objects = append(slices.DeleteFunc(r.result.Objects, func(object *unstructured.Unstructured) bool {
			return object.GetKind() == crdKind && object.GetName() == crd.GetName()
		}), crd.Unstructured)
	}

	var names []string
	for _, crd := range definitionsIn(r.result.Objects, "") {
		names = append(names, crd.GetName())
	}
	if finding.Value = list(names); len(names) == 0 {
		finding.Evidence = "no manifest defines one for this project"
	}
	r.find(finding)
	return nil
}

func (r *renderer) crdPaths() (paths []string, evidence string) {
	if len(r.Config.CRDs) > 0 {
		return r.Config.CRDs, bySetting
	}
	if len(definitionsIn(r.result.Objects, "")) > 0 {
		return nil, ""
	}
	for _, dir := range r.kustomizedBy("install") {
		if strings.Contains(dir, "crd") {
			paths, evidence = append(paths, r.abs(dir)), fmt.Sprintf("`make install` builds %s", dir)
		}
	}
	return paths, evidence
}

// withBases returns absolute paths, with controller-gen's whole directory for a file in it.
func (r *renderer) withBases(files []string) (paths []string) {
	for _, file := range files {
		if dir := path.Dir(file); path.Base(dir) == "bases" {
			file = dir
		}
		if !slices.Contains(paths, r.abs(file)) {
			paths = append(paths, r.abs(file))
		}
	}
	return paths
}

func filesOf(definitions []definition) (files []string) {
	for _, found := range definitions {
		if !slices.Contains(files, found.file) {
			files = append(files, found.file)
		}
	}
	return files
}
