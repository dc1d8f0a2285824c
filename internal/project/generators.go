package project

import (
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/ctrldev/ctrldev/internal/generate/protosource"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// ControllerTools is the module of controller-gen.
const ControllerTools = "sigs.k8s.io/controller-tools"

var (
	mentionsControllerGen = regexp.MustCompile(`(?i)controller[-_]?(gen|tools)|ctrl_?(gen|tools)`)
	release               = regexp.MustCompile(`^v?(0\.\d+\.\d+\S*)$`)
	inlinePin             = regexp.MustCompile(`controller-(?:gen|tools)\S*?[@,]v?(0\.\d+\.\d+[\w.-]*)`)
	listedPin             = regexp.MustCompile(`controller-(?:gen|tools)\S*?(?:@|["']?\s*=\s*["']|\s+(?:version:\s*)?["']?)v?(0\.\d+\.\d+)`)
	annotatedVersion      = regexp.MustCompile(`controller-gen\.kubebuilder\.io/version"?: *["']?(v0\.\d+\.\d+[\w.-]*)`)
	generateDirective     = regexp.MustCompile(`(?m)^//go:generate .*controller-gen`)
)

// Generators is how the project produces code and manifests from its Go types and .proto files.
type Generators struct {
	// CodeTarget and ManifestsTarget are targets of the Makefile. Either may be empty.
	CodeTarget, ManifestsTarget string
	// Commands are for a shell, and stand in for the targets.
	Commands []string
	// ControllerGen is the version of controller-gen to use. It is empty if that is left to the project.
	ControllerGen string
	// Pin says where that version comes from.
	Pin string
	// Variables are those through which the Makefile calls controller-gen.
	Variables []string
	// Installers are the targets that would install it.
	Installers []string
	// Setups are the targets that install all tools with a tool manager that this machine lacks.
	Setups []string
	// Files are those, besides the Go code, that decide what is generated.
	Files []string

	// Proto are the APIs that ctrldev generates itself, with protoc-gen-go at the version ProtocGenGo.
	Proto       protosource.Sources
	ProtocGenGo string
	// CRDDir is where their CRDs go, from the root.
	CRDDir string
}

// Exist reports whether the project has any generator.
func (g Generators) Exist() bool { return g.own() || g.Proto.Exist() }

// own reports whether the project has generators that run without ctrldev.
func (g Generators) own() bool {
	return g.CodeTarget != "" || g.ManifestsTarget != "" || len(g.Commands) > 0
}

// FindGenerators returns the generators as they are now, with tree as the module's current files.
func (p *Project) FindGenerators(tree *gosource.Tree) Generators {
	now := &Project{Root: p.Root, Module: p.Module, Config: p.Config, tree: tree, makefile: readMakefile(p.Root)}
	now.findGenerators()
	return now.Generators
}

func (p *Project) findGenerators() {
	g := &p.Generators
	finding := Finding{Subject: "generators", Setting: "generators"}
	if g.Commands = p.Config.Generators; len(g.Commands) > 0 {
		finding.Value, finding.Evidence = strings.Join(g.Commands, "; "), bySetting
	} else if !p.tree.Module.IsGo() {
		return
	} else if p.findTargets(); g.own() {
		finding.Value = strings.Join(strings.Fields("make "+g.ManifestsTarget+" "+g.CodeTarget), " ")
		finding.Evidence = p.makefile.files[0] + " has those targets"
	} else if finding.Evidence = p.findDirectives(); g.own() {
		finding.Value = strings.Join(g.Commands, "; ")
	} else {
		finding.Evidence = "there is no make target manifests or generate, so generated files are used as they are"
		if script := "hack/update-codegen.sh"; exists(p.abs(script)) {
			finding.Alternatives = []string{script}
		}
	}
	if p.findProto(); g.own() || !g.Exist() {
		p.find(finding)
	}
	if !g.own() {
		return
	}
	g.Files = append(g.Files, "go.mod")
	g.Files = append(g.Files, p.makefile.files...)
	for _, name := range p.tree.Files {
		if strings.Contains(path.Base(name), "boilerplate") {
			g.Files = append(g.Files, name)
		}
	}
	if g.ControllerGen, g.Pin = p.controllerGenVersion(); g.Pin != "" {
		p.find(Finding{Subject: "controller-gen", Value: g.ControllerGen, Evidence: g.Pin, Setting: "controller-gen"})
	}
}

func (p *Project) findTargets() {
	g, m := &p.Generators, p.makefile
	first := func(targets ...string) string {
		if i := slices.IndexFunc(targets, func(target string) bool { return m.rules[target] != nil }); i >= 0 {
			return targets[i]
		}
		return ""
	}
	g.CodeTarget = first("generate", "generate-code", "codegen")
	g.ManifestsTarget = first("manifests", "generate-manifests", "generate-crds", "crds")
	recursive := false
	for _, target := range m.closure(g.CodeTarget, g.ManifestsTarget) {
		rule := m.rules[target]
		if rule == nil {
			continue
		}
		recipe := strings.Join(rule.recipe, "\n")
		if target != g.CodeTarget && target != g.ManifestsTarget && !strings.Contains(recipe, "paths=") && slices.ContainsFunc(m.recipe(target), lacksToolManager) {
			g.Setups = append(g.Setups, m.expand(target))
			continue
		}
		if mentionsControllerGen.MatchString(target) && !strings.Contains(recipe, "paths=") {
			g.Installers = append(g.Installers, m.expand(target))
			continue
		}
		recursive = recursive || strings.Contains(recipe, "(MAKE)")
		for _, reference := range makeReference.FindAllStringSubmatch(recipe, -1) {
			if name := reference[1]; p.namesControllerGen(name) && !slices.Contains(g.Variables, name) {
				g.Variables = append(g.Variables, name)
			}
		}
	}
	// A make within make would inherit the variables but run the installers, with a name for a path.
	// And a recipe that spells out the path needs the installers.
	if recursive || len(g.Variables) == 0 {
		g.Variables, g.Installers = nil, nil
	}
}

func lacksToolManager(command string) bool {
	program, _, _ := strings.Cut(command, " ")
	if !slices.Contains([]string{"aqua", "asdf", "bingo", "brew", "devbox", "hermit", "mise", "nix", "pkgx", "rtx"}, program) {
		return false
	}
	_, err := exec.LookPath(program)
	return err != nil
}

func (p *Project) namesControllerGen(variable string) bool {
	words := strings.Fields(p.makefile.expand("$(" + variable + ")"))
	return regexp.MustCompile(`(?i)^controller_?gen(_bin|_binary|_cmd)?$`).MatchString(variable) ||
		len(words) == 1 && strings.HasPrefix(path.Base(words[0]), "controller-gen")
}

func (p *Project) findDirectives() (evidence string) {
	for _, pkg := range p.tree.Own() {
		for _, file := range pkg.Files {
			if file.Contains("//go:generate") && generateDirective.Match(file.Text) {
				command := []string{"go", "generate", p.tree.Pattern(pkg)}
				if tags, _ := file.MissingTags(nil); len(tags) > 0 {
					command = slices.Insert(command, 2, "-tags="+strings.Join(tags, ","))
				}
				p.Generators.Commands = append(p.Generators.Commands, shellquote.Join(command...))
				evidence = p.tree.Rel(file.Path) + " runs controller-gen through go:generate"
				break
			}
		}
	}
	return evidence
}

// controllerGenVersion looks from the most deliberate pin to the least.
func (p *Project) controllerGenVersion() (version, evidence string) {
	if p.Config.ControllerGen != "" {
		return "v" + strings.TrimPrefix(p.Config.ControllerGen, "v"), bySetting
	}
	m := p.makefile
	for _, variable := range m.variables {
		if match := release.FindStringSubmatch(strings.Trim(m.expand(variable.value), `"' `)); match != nil && mentionsControllerGen.MatchString(variable.name) {
			return "v" + match[1], fmt.Sprintf("%s at %s", variable.name, variable.where)
		}
	}
	for _, name := range m.files {
		data, _ := gosource.ReadRegular(p.abs(name))
		for number, line := range logicalLines(string(data)) {
			if line = makeComment.ReplaceAllString(line, "$1"); strings.Contains(line, "controller-") {
				if match := inlinePin.FindStringSubmatch(m.expand(line)); match != nil {
					return "v" + match[1], fmt.Sprintf("%s:%d installs it", name, number)
				}
			}
		}
	}
	tools := slices.DeleteFunc(slices.Clone(p.tree.Nested), func(dir string) bool { return !strings.Contains(dir, "tool") && !strings.Contains(dir, "hack") })
	for _, dir := range append(tools, ".") {
		if module, err := gosource.ReadModule(p.abs(dir)); err == nil {
			if version, forked := module.Version(ControllerTools); forked {
				return "", path.Join(dir, "go.mod") + " replaces it with a fork, which is left to the project to build"
			} else if version != "" {
				return version, path.Join(dir, "go.mod") + " requires " + ControllerTools
			}
		}
	}
	for _, name := range []string{"aqua.yaml", "aqua.yml", ".aqua.yaml", "aqua/aqua.yaml", ".aqua/aqua.yaml", "mise.toml", ".mise.toml", ".tool-versions", ".bingo/controller-gen.mod"} {
		data, _ := gosource.ReadRegular(p.abs(name))
		if match := listedPin.FindSubmatch(data); match != nil {
			return "v" + string(match[1]), name + " lists it"
		}
	}
	return p.annotatedControllerGen()
}

func (p *Project) annotatedControllerGen() (version, evidence string) {
	files := slices.DeleteFunc(slices.Clone(p.tree.Files), func(name string) bool { return !manifest.IsManifestName(name) || remoteness(name) >= remoteCopy })
	for _, name := range prefer(files, func(name string) bool { return remoteness(name) == generatorOutput }) {
		data, _ := manifest.ReadFile(p.abs(name))
		if match := annotatedVersion.FindSubmatch(data); match != nil {
			return string(match[1]), "nothing pins it, and " + name + " was made with it"
		}
	}
	return "", ""
}
