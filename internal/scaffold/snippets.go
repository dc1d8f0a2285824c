package scaffold

import (
	"bytes"
	"embed"
	"go/format"
	"path"
	"text/template"
)

//go:embed snippets
var snippets embed.FS

// snippet is what the files in snippets/ are filled in with.
type snippet struct {
	Kind, Module string
	// Package is the name of the package that the file is for.
	Package string
	// Alias and APIPackage import the kind's types.
	Alias, APIPackage string
	ControllerPackage string
	// New is true for a kind that has no required field yet.
	New, Namespaced bool
}

func newSnippet(project *record, resource Resource, pkg string) snippet {
	return snippet{Kind: resource.Kind, Module: project.Repo, Package: pkg, Alias: resource.alias(), APIPackage: project.apiPackage(resource)}
}

// addSnippet adds a Go file to the draft, unless the project has one of that name.
func (d *draft) addSnippet(name, source string, data snippet) error {
	if d.existed(name) {
		return nil
	}
	parsed, err := template.ParseFS(snippets, "snippets/"+source+".go.tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, data); err != nil {
		return err
	}
	d.after[name], err = format.Source(text.Bytes())
	return err
}

// testsHave reports whether a test file in dir held text before the draft.
func (d *draft) testsHave(dir, text string) bool {
	for name := range d.before {
		if path.Dir(name) == dir && isTest(name) && d.had(name, text) {
			return true
		}
	}
	return false
}
