package scaffold

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/templates"
)

// maxDomain leaves room for what precedes the domain in the names of CRDs, webhooks and files.
const maxDomain = 200

var dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// Templates returns the names of the templates.
func Templates() []string {
	// The pattern is valid, and reading an embedded directory cannot fail.
	names, _ := fs.Glob(templates.FS, "*")
	return slices.DeleteFunc(names, func(name string) bool { return name == templates.Common })
}

func (o Options) check() error {
	if !slices.Contains(Templates(), o.Template) {
		return failure.Hint(failure.Usage("there is no template %q", o.Template), "choose from: %s", strings.Join(Templates(), ", "))
	}
	if err := checkModule(o.Module); err != nil {
		return failure.Hint(failure.Usage("--module: %w", err), "give a path such as github.com/OWNER/REPOSITORY")
	}
	if err := checkDomain(o.Domain); err != nil {
		return failure.Hint(failure.Usage("--domain: %w", err), "give a domain of your own, such as example.org")
	}
	return nil
}

func checkModule(path string) error {
	if err := module.CheckImportPath(path); err != nil {
		return err
	}
	if _, _, ok := module.SplitPathVersion(path); !ok {
		return fmt.Errorf("%q ends in a version that is not v2, v3 and so on", path)
	}
	if slices.Contains([]string{"cmd", "go", "std", "toolchain"}, path) {
		return fmt.Errorf("the go command reserves the name %q", path)
	}

	text, err := fs.ReadFile(templates.FS, templates.Common+"/go.mod.tmpl")
	if err != nil {
		return err
	}
	goMod, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(goMod.Require, func(r *modfile.Require) bool { return r.Mod.Path == path }) {
		return fmt.Errorf("%q is a module that the operator depends on", path)
	}
	return nil
}

func checkDomain(domain string) error {
	switch dotted := "." + domain; {
	case !dnsName.MatchString(domain):
		return fmt.Errorf("%q is not a DNS name of lower-case letters, digits, dashes and dots", domain)
	case len(domain) > maxDomain:
		return fmt.Errorf("it has %d characters, and at most %d fit", len(domain), maxDomain)
	case strings.HasSuffix(dotted, ".k8s.io"), strings.HasSuffix(dotted, ".kubernetes.io"):
		return fmt.Errorf("%q is reserved for the APIs of Kubernetes itself", domain)
	}
	return nil
}
