package kinds

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

type crd = apiextensionsv1.CustomResourceDefinition

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// secondBest matches, from the mildest on, the paths of copies that are less likely to be what a cluster has.
	secondBest = []*regexp.Regexp{
		regexp.MustCompile(`(^|/)(templates|charts?|bundle|olm)/`),
		regexp.MustCompile(`(?i)experimental|techpreview|devpreview|customnoupgrade|-full/`),
		regexp.MustCompile(`(^|/)(tests?|testdata|e2e|fixtures?|third[_-]party)/`),
	}
)

// placeholder stands for what a template would fill in.
const placeholder = "templated"

// crdFile is a file that may define kinds.
type crdFile struct {
	name string
	text []byte
}

// crdFiles returns those below dir, the likeliest originals first.
func crdFiles(dir string) (files []crdFile) {
	// What cannot be read holds no CRD for us.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != dir && (entry.Name()[0] == '.' || entry.Name() == "vendor" || entry.Name() == "node_modules"):
			return filepath.SkipDir
		case entry.Type().IsRegular() && manifest.IsManifestName(path):
			if text, _ := manifest.ReadFile(path); bytes.Contains(text, []byte(manifest.KindCRD)) {
				files = append(files, crdFile{filepath.ToSlash(strings.TrimPrefix(path, dir+string(filepath.Separator))), text})
			}
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b crdFile) int { return cmp.Or(a.rank()-b.rank(), len(a.text)-len(b.text)) })
	return files
}

func (f crdFile) rank() (rank int) {
	for i, pattern := range secondBest {
		if pattern.MatchString(f.name) {
			rank += 2 << i
		}
	}
	if strings.HasSuffix(f.name, ".json") {
		rank++
	}
	return rank
}

// pick returns the first definition of a kind that serves the versions in use, and its file.
func pick(files []crdFile, kind Kind) (*crd, string) {
	for _, file := range files {
		lower := bytes.ToLower(file.text)
		named := func(name string) bool { return name != "" && bytes.Contains(lower, []byte(strings.ToLower(name))) }
		if !named(kind.Group) || !named(kind.Kind) && !named(kind.Resource) {
			continue
		}
		for _, found := range definitionsIn(file.text) {
			if defines(found, kind) && serves(found, kind.Versions) {
				return found, file.name
			}
		}
	}
	return nil, ""
}

func defines(found *crd, kind Kind) bool {
	return kind.Is(found.Spec.Group, found.Spec.Names.Kind) || kind.Is(found.Spec.Group, found.Spec.Names.Plural)
}

func serves(found *crd, versions []string) bool {
	return !slices.ContainsFunc(versions, func(name string) bool {
		return !slices.ContainsFunc(found.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return version.Name == name && version.Served
		})
	})
}

// definitionsIn returns the whole CRDs in a file, which may be a Helm template.
func definitionsIn(text []byte) (found []*crd) {
	objects, err := manifest.Parse("", text)
	for _, object := range objects {
		if object.GetKind() != manifest.KindCRD || object.GetAPIVersion() != apiextensionsv1.SchemeGroupVersion.String() {
			continue
		}
		definition, malformed := manifest.Decode[crd](object)
		if err = cmp.Or(err, malformed); malformed == nil && len(definition.Spec.Versions) > 0 && definition.Spec.Versions[0].Schema != nil {
			found = append(found, definition)
		}
	}
	if err != nil && action.Match(text) {
		return definitionsIn(withoutActions(text))
	}
	return found
}

// withoutActions reads a template as if each condition held. What it computes is metadata or the address of a webhook, and is not needed.
func withoutActions(template []byte) []byte {
	const mark = "\x00"
	var text strings.Builder
	// open has an entry for each block that has not ended, which is true once its else has begun.
	var open []bool
	position := 0
	for _, span := range action.FindAllIndex(template, -1) {
		if !slices.Contains(open, true) {
			text.Write(template[position:span[0]])
			text.WriteString(mark)
		}
		position = span[1]
		switch word, _, _ := strings.Cut(strings.Trim(string(template[span[0]:span[1]]), "{}- \t\n"), " "); {
		case word == "if" || word == "with" || word == "range":
			open = append(open, word != "if")
		case word == "else" && len(open) > 0:
			open[len(open)-1] = true
		case word == "end" && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	text.Write(template[position:])
	var kept []byte
	for line := range strings.Lines(text.String()) {
		if strings.Trim(line, mark+" \t\r\n") != "" || !strings.Contains(line, mark) {
			kept = append(kept, strings.ReplaceAll(line, mark, placeholder)...)
		}
	}
	return kept
}

// standAlone makes a CRD fit for a cluster in which nothing else of its project is installed.
func standAlone(found *crd, kind Kind) {
	unfit := func(key, value string) bool {
		return strings.Contains(key+value, "{{") || strings.Contains(key+value, placeholder) || strings.Contains(key, "helm.sh/") ||
			strings.HasSuffix(key, "/managed-by") || strings.Contains(key, "/inject-")
	}
	maps.DeleteFunc(found.Labels, unfit)
	maps.DeleteFunc(found.Annotations, unfit)
	found.ObjectMeta = metav1.ObjectMeta{Name: found.Spec.Names.Plural + "." + found.Spec.Group, Labels: found.Labels, Annotations: found.Annotations}
	found.Status = apiextensionsv1.CustomResourceDefinitionStatus{}

	if apihelpers.IsProtectedCommunityGroup(kind.Group) && found.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation] == "" {
		metav1.SetMetaDataAnnotation(&found.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "unapproved, a copy for development")
	}
	// Nobody serves its webhook. Without one, storing another version would drop the fields that only the manager's has.
	if conversion := found.Spec.Conversion; conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter && len(kind.Versions) > 0 {
		for i := range found.Spec.Versions {
			found.Spec.Versions[i].Storage = found.Spec.Versions[i].Name == kind.Versions[0]
		}
	}
	found.Spec.Conversion = nil
}
