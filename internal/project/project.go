// Package project works out what an operator's repository holds, from evidence and not from fixed
// names: the manager's package, its manifests, samples, generators and test suites.
package project

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// Project is an operator's directory and what was found in it.
type Project struct {
	// Module is the path of the Go module in Root, or else that directory's name.
	Root, Module string
	Config       config.Operator
	Main         Main
	// Foreign is set, and Main is empty, if the main manager is not in Go.
	Foreign *Foreign
	// Samples are paths for render.Read. Reading them one by one keeps a broken one from hiding the rest.
	Samples []string
	// Skaffold is the project's own skaffold.yaml, if it has one that builds the manager.
	Skaffold string
	// SkaffoldImage names the manager's artifact in it.
	SkaffoldImage string
	Generators    Generators
	// Notes are the doubts and gaps among the Findings, which a user should hear of without asking.
	Notes    []string
	Findings []Finding
	// CacheDir, if set, lets Render skip what has not changed.
	CacheDir string

	tree     *gosource.Tree
	makefile *makefile
	mains    []mainPackage
	// rivals are the other packages that could be the main manager's.
	rivals     []string
	dockerfile dockerfile
	skaffold   skaffoldFile
	linking    linking
	yaml       func() []yamlFile
	// jsonnetPrograms are searched for once, so that a broken edit does not change the choice.
	jsonnetPrograms func() []string
	// dockerfiles are all that the repository has.
	dockerfiles func() []dockerfile
	managerErr  error
	// everySample is true if each file in the usual place is a sample, also one that is added later.
	everySample bool
}

// Finding is one thing that was detected.
type Finding struct {
	Subject string `json:"subject"`
	// Value is empty if there is no such thing.
	Value    string `json:"value"`
	Evidence string `json:"evidence"`
	// Alternatives are the other readings that are possible.
	Alternatives []string `json:"alternatives,omitempty"`
	// Setting is the key of ctrldev.yaml that overrides the finding.
	Setting string `json:"setting,omitempty"`
}

// Load detects what the settings leave open in the module at root, which must have a manager.
func Load(ctx context.Context, root string, settings config.Operator) (*Project, error) {
	p, err := Open(ctx, root, settings)
	if err != nil {
		return nil, err
	}
	if p.managerErr != nil {
		return nil, p.managerErr
	}
	return p, nil
}

// Open is Load for work that needs no manager. If none is found, Main is empty.
func Open(ctx context.Context, root string, settings config.Operator) (*Project, error) {
	tree, err := gosource.Scan(ctx, root, nil)
	if err != nil {
		return nil, err
	}
	p := &Project{Root: root, Module: tree.Module.Path, Config: settings, tree: tree, makefile: readMakefile(root)}
	p.yaml, p.jsonnetPrograms = p.indexYAML(), sync.OnceValue(p.searchJsonnet)
	p.findModule()
	p.skaffold = readSkaffold(root)
	p.dockerfile, p.dockerfiles = p.readDockerfile(), sync.OnceValue(p.readDockerfiles)
	p.managerErr = p.findManager(ctx)
	p.findSkaffold()
	p.findGenerators()
	p.findSamples()
	return p, nil
}

// Tree returns the module's files as they were when it was opened.
func (p *Project) Tree() *gosource.Tree { return p.tree }

func (p *Project) findModule() {
	if !p.tree.Module.IsGo() {
		return
	}
	p.find(Finding{Subject: "module", Value: p.Module, Evidence: filepath.Join(p.Root, "go.mod")})
	var local []string
	for _, dir := range p.tree.Module.LocalDependencies() {
		local = append(local, p.tree.Rel(dir))
	}
	if len(local) > 0 {
		p.find(Finding{Subject: "local modules", Value: list(local), Evidence: "go.mod or go.work takes them from the disk"})
	}
	if unrelated := slices.DeleteFunc(slices.Clone(p.tree.Nested), func(dir string) bool {
		built, _ := p.tree.Locate("./" + dir)
		return slices.Contains(local, dir) || built != p.tree.Module.Dir
	}); len(unrelated) > 0 {
		p.find(Finding{Subject: "ignored modules", Value: list(unrelated), Evidence: "the manager's module does not use them"})
	}
}

func (p *Project) find(finding Finding) { p.Findings = append(p.Findings, finding) }

func (p *Project) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Project) abs(rel string) string {
	if filepath.IsAbs(rel) {
		return rel
	}
	return filepath.Join(p.Root, filepath.FromSlash(rel))
}

func (p *Project) rels(paths []string) []string {
	rels := make([]string, len(paths))
	for i, path := range paths {
		rels[i] = p.tree.Rel(path)
	}
	return rels
}

// bySetting is the evidence for what the user chose.
const bySetting = "set by a flag, a variable or " + config.FileName
