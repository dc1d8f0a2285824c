package scaffold

import (
	"bytes"
	"fmt"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/txtar"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/templates"
)

// projectName stands for the operator's name in the common files.
const projectName = "PROJECTNAME"

// render returns the template's files under the chosen names.
func render(options Options) ([]file, error) {
	texts, err := compose(options.Template)
	if err != nil {
		return nil, err
	}
	if baseOf(options.Template) == templates.Common {
		if texts["go.mod"], err = markDirectRequirements(texts); err != nil {
			return nil, err
		}
	}

	dashed := func(domain string) string { return strings.ReplaceAll(domain, ".", "-") }
	// One pass, so that a chosen name is never mistaken for a placeholder. The module
	// precedes the domain, which it starts with. Webhook paths spell the domain with dashes.
	rename := strings.NewReplacer(
		// Not ours: CRDs quote it from the documentation of metav1.Condition.
		"foo.example.com", "foo.example.com",
		DefaultModule(options.Template), options.Module,
		// As a whole value in YAML, a name such as "no" needs quotation marks.
		": "+projectName+"\n", ": "+yamlString(options.Name),
		projectName, options.Name,
		DefaultDomain, options.Domain,
		dashed(DefaultDomain), dashed(options.Domain),
	)
	var files []file
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		files = append(files, file{path: rename.Replace(name), content: []byte(rename.Replace(string(texts[name])))})
	}
	return files, nil
}

// yamlString returns text as a YAML value, with the end of its line.
func yamlString(text string) string {
	// Any string can be marshalled.
	value, _ := yaml.Marshal(text)
	return string(value)
}

// compose lays a template's own files over the common ones, and returns the texts by path.
func compose(template string) (map[string][]byte, error) {
	texts := map[string][]byte{}
	for _, layer := range []string{baseOf(template), template} {
		err := fs.WalkDir(templates.FS, layer, func(source string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(templates.FS, source)
			if err != nil {
				return err
			}
			name, inserts := strings.CutSuffix(strings.TrimPrefix(source, layer+"/"), ".insert")
			name = strings.TrimSuffix(name, ".tmpl")
			if inserts {
				if text, err = insertSections(name, texts[name], text); err != nil {
					return fmt.Errorf("%s: %w", source, err)
				}
			}
			texts[name] = bytes.ReplaceAll(text, []byte(DefaultModule(projectName)), []byte(DefaultModule(template)))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// insertSections puts each section of a txtar archive above the line of text that holds the section's name.
func insertSections(name string, text, archive []byte) (_ []byte, err error) {
	for _, section := range txtar.Parse(archive).Files {
		if text, err = insertAbove(text, section.Name, string(section.Data)); err != nil {
			return nil, err
		}
	}
	if path.Ext(name) == ".go" {
		return format.Source(text)
	}
	return text, nil
}

// insertAbove puts lines above the first line of text that holds anchor.
func insertAbove(text []byte, anchor, lines string) ([]byte, error) {
	before, _, found := bytes.Cut(text, []byte(anchor))
	if !found {
		return nil, fmt.Errorf("no line holds %q", anchor)
	}
	start := bytes.LastIndexByte(before, '\n') + 1
	return slices.Concat(text[:start], []byte(lines), text[start:]), nil
}

// markDirectRequirements returns the common go.mod as `go mod tidy` would leave it for these files.
func markDirectRequirements(texts map[string][]byte) ([]byte, error) {
	var imported []string
	for name, text := range texts {
		if path.Ext(name) != ".go" {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			return nil, err
		}
		for _, spec := range parsed.Imports {
			imported = append(imported, strings.Trim(spec.Path.Value, `"`)+"/")
		}
	}
	goMod, err := modfile.Parse("go.mod", texts["go.mod"], nil)
	if err != nil {
		return nil, err
	}
	var required []*modfile.Require
	for _, r := range goMod.Require {
		direct := slices.ContainsFunc(imported, func(pkg string) bool { return strings.HasPrefix(pkg, r.Mod.Path+"/") })
		required = append(required, &modfile.Require{Mod: r.Mod, Indirect: !direct})
	}
	goMod.SetRequireSeparateIndirect(required)
	goMod.Cleanup()
	return goMod.Format()
}
