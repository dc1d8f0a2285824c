package scaffold

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/sdk"
	"github.com/ctrldev/ctrldev/templates"
)

// maxDomain leaves room for what precedes the domain in the names of CRDs, webhooks and files.
const maxDomain = 200

// maxName leaves room for what follows the operator's name in those of its Services.
const maxName = 40

// The limits of Kubernetes. A kind must leave room for the suffix List.
const (
	maxLabel = validation.DNS1035LabelMaxLength
	maxKind  = maxLabel - len("List")
	// maxFullName lets the name of a CRD, and of its file, hold a plural, the group and the domain.
	maxFullName = 240
)

var (
	dnsName     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	versionName = regexp.MustCompile(`^v[0-9]{1,9}((alpha|beta)[0-9]{1,9})?$`)
	kindName    = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
)

// Templates returns the names of the templates.
func Templates() []string {
	// The pattern is valid, and reading an embedded directory cannot fail.
	names, _ := fs.Glob(templates.FS, "*")
	return slices.DeleteFunc(names, func(name string) bool { return name == templates.Common || name == templates.SDK })
}

// baseOf returns the files that a template starts from.
func baseOf(template string) string {
	if _, err := fs.Stat(templates.FS, template+"/"+sdk.WatchesFile); err == nil {
		return templates.SDK
	}
	return templates.Common
}

func (o Options) check() error {
	if !slices.Contains(Templates(), o.Template) {
		return failure.Hint(failure.Usage("there is no template %q", o.Template), "choose from: %s", strings.Join(Templates(), ", "))
	}
	if err := checkName(o.Name); err != nil {
		return failure.Hint(failure.Usage("--name: %w", err), "give one such as cache-operator")
	}
	if err := checkModule(o.Module); err != nil {
		return failure.Hint(failure.Usage("--module: %w", err), "give a path such as github.com/OWNER/REPOSITORY")
	}
	if err := checkDomain(o.Domain); err != nil {
		return failure.Hint(failure.Usage("--domain: %w", err), "give a domain of your own, such as example.org")
	}
	return nil
}

func checkName(name string) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("it has %d characters, and at most %d fit", len(name), maxName)
	case len(validation.IsDNS1035Label(name)) > 0:
		return fmt.Errorf("%q is not a lower-case letter followed by letters, digits and dashes", name)
	case name == "kube" || strings.HasPrefix(name, "kube-"):
		return fmt.Errorf("the namespace %s-system would be among those of Kubernetes itself", name)
	}
	return nil
}

// nameOf makes a name of a directory's, or returns "".
func nameOf(dir string) string {
	dir, _ = filepath.Abs(dir)
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(dir)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.TrimLeft(strings.Join(words, "-"), "0123456789-")
	// kube-cache would be refused, and kubecache is not.
	if rest, ok := strings.CutPrefix(name, "kube-"); ok {
		name = "kube" + rest
	}
	name = strings.TrimRight(name[:min(len(name), maxName)], "-")
	if checkName(name) != nil || checkModule(DefaultModule(name)) != nil || name == "vendor" {
		return ""
	}
	return name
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

// check refuses names that Kubernetes or Go would. The group and the version become a Go identifier.
func (r Resource) check(domain string) error {
	refuse := func(flag, value, rule string) error {
		if value == "" {
			return failure.Hint(failure.Usage("--%s is needed", flag), "give %s", rule)
		}
		return failure.Hint(failure.Usage("--%s cannot be %q", flag, value), "give %s", rule)
	}
	switch {
	case !kindName.MatchString(r.Kind) || len(r.Kind) > maxKind:
		return refuse("kind", r.Kind, fmt.Sprintf("a capital and then letters and digits, at most %d in all, such as Frigate", maxKind))
	case !dnsName.MatchString(r.Group) || r.Group[0] < 'a':
		return refuse("group", r.Group, "a lower-case DNS name that starts with a letter, such as ship; the project's domain is added to it")
	case len(r.Kind+r.Group+domain) > maxFullName:
		return refuse("group", r.Group, fmt.Sprintf("a name that has, with the kind and the project's domain, at most %d characters", maxFullName))
	case !versionName.MatchString(r.Version):
		return refuse("version", r.Version, "a version such as v1, v1alpha1 or v2beta1")
	}
	return nil
}

func checkPlural(plural string) error {
	if plural != "" && len(validation.IsDNS1035Label(plural)) > 0 {
		return failure.Hint(failure.Usage("--plural cannot be %q", plural), "give one lower-case word, such as frigates")
	}
	return nil
}
