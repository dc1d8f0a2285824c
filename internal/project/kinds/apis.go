package kinds

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/internal/state"
)

var (
	apiVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d*)?$`)
	// kubernetesOwn matches the packages whose types no CRD serves.
	kubernetesOwn = regexp.MustCompile(`^(k8s\.io/(api|apimachinery|client-go|apiextensions-apiserver|apiserver|kube-aggregator|` +
		`metrics|component-base|kubernetes|kubelet|klog|cri-api)|sigs\.k8s\.io/controller-runtime)/`)
	groupMarker = regexp.MustCompile(`(?m)^\s*//\s*\+groupName=([\w.-]+)`)
	groupValue  = regexp.MustCompile(`\bGroup(?:Name)?\s*(?:string\s*)?[=:]\s*"([\w-]+\.[\w.-]+)"`)
	listType    = regexp.MustCompile(`\b([A-Z]\w*)List struct \{[^}]*\.TypeMeta`)
)

// api is a Go package with the types of one version of a group.
type api struct {
	importPath, group, version string
	kinds                      []string
	supplier                   supplier
	// files are its text. They are nil if the module is not on this machine.
	files [][]byte
}

func (a *api) digest() string { return state.Digest(string(bytes.Join(a.files, nil))) }

// apisOf returns the API packages that files import, by import path.
func (f *Finder) apisOf(ctx context.Context, tree *gosource.Tree, files []*gosource.File) map[string]*api {
	apis, seen := map[string]*api{}, map[string]bool{}
	for _, file := range files {
		for _, imported := range file.Imports {
			if seen[imported.Path] {
				continue
			}
			seen[imported.Path] = true
			if !apiVersion.MatchString(path.Base(imported.Path)) || kubernetesOwn.MatchString(imported.Path) {
				continue
			}
			if found := f.readAPI(ctx, tree, imported.Path); found != nil && len(found.kinds) > 0 && !isBuiltIn(found.group) {
				apis[imported.Path] = found
			}
		}
	}
	return apis
}

func (f *Finder) readAPI(ctx context.Context, tree *gosource.Tree, importPath string) *api {
	dependency, ok := tree.Module.Supplier(importPath)
	if !ok {
		return nil
	}
	found := &api{importPath: importPath, version: path.Base(importPath), supplier: supplierOf(dependency)}
	if pkg := tree.Package(importPath); pkg != nil {
		for _, file := range pkg.Built(nil) {
			found.files = append(found.files, file.Text)
		}
		return found.describe()
	}
	if dependency.Path == importPath && !strings.Contains(importPath, "/api") {
		// The version in its path is the module's.
		return nil
	}
	described, _ := remember(ctx, f, "api "+importPath+" "+found.supplier.String(), func() (*api, error) {
		found.files = goFiles(filepath.Join(tree.Module.Dir, "vendor", importPath))
		if workspace := gosource.WorkspaceFile(tree.Module.Dir); found.files == nil && workspace != "" {
			found.files = goFiles(filepath.Join(filepath.Dir(workspace), "vendor", importPath))
		}
		if found.files == nil {
			if dir, err := f.directory(ctx, found.supplier); err == nil {
				found.files = goFiles(filepath.Join(dir, strings.TrimPrefix(importPath, dependency.Path)))
			}
		}
		return found.describe(), nil
	})
	return described
}

func goFiles(dir string) (texts [][]byte) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && (bytes.Contains(text, []byte("roup")) || bytes.Contains(text, []byte("Meta"))) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// describe fills in the group and the kinds, which are the types that have a list.
func (a *api) describe() *api {
	for _, text := range a.files {
		if bytes.Contains(text, []byte(".TypeMeta")) {
			for _, match := range listType.FindAllSubmatch(text, -1) {
				a.kinds = append(a.kinds, string(match[1]))
			}
		}
	}
	for _, known := range catalogue {
		if known.packages.MatchString(a.importPath) {
			if a.group = known.group; a.files == nil {
				a.kinds = known.kinds
			}
		}
	}
	for _, way := range []struct {
		sign    string
		pattern *regexp.Regexp
	}{{"+groupName=", groupMarker}, {"GroupVersion{", groupValue}} {
		for _, text := range a.files {
			if a.group == "" && len(a.kinds) > 0 && bytes.Contains(text, []byte(way.sign)) {
				if match := way.pattern.FindSubmatch(text); match != nil {
					a.group = string(match[1])
				}
			}
		}
	}
	return a
}

// kindIn returns the kind that an exported name stands for, such as IssuerList or ServiceMonitorsKind, or "".
func (a *api) kindIn(name string) string {
	for _, suffix := range []string{"", "List", "Kind", "sKind", "Name", "GVK", "GroupVersionKind"} {
		if kind, ok := strings.CutSuffix(name, suffix); ok && slices.Contains(a.kinds, kind) {
			return kind
		}
	}
	return ""
}

// markers returns the comments above a type, back to the declaration before it.
func (a *api) markers(kind string) string {
	for _, text := range a.files {
		if before, _, found := strings.Cut(string(text), "\ntype "+kind+" struct"); found {
			return before[max(strings.LastIndex(before, "\n}"), strings.LastIndex(before, "\n)"), 0):]
		}
	}
	return ""
}
