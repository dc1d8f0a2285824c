package project

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
)

// Main is the program of the main manager. The project's others are built with its tags and linker flags.
type Main struct {
	// Package is its main package as the go command names it from the root, such as ./cmd.
	Package string
	// Args is the subcommand that starts the controllers, if it needs one. Render has put it into the container.
	Args []string
	Tags []string
	// Zones says that the project's own build has the tag timetzdata, which Tags leaves out.
	Zones bool
}

// strength is how much a program looks like a manager.
type strength int

const (
	unrelated strength = iota
	callsKubernetes
	runsInformers
	createsManager
)

const controllerRuntime = "sigs.k8s.io/controller-runtime"

var (
	managerConstructors = []gosource.Symbol{
		{Package: controllerRuntime, Name: "NewManager"},
		{Package: controllerRuntime + "/pkg/manager", Name: "New"},
		{Package: "sigs.k8s.io/multicluster-runtime/pkg/manager", Name: "New"},
		{Package: "knative.dev/pkg/injection/sharedmain", Name: "Main"},
		{Package: "knative.dev/pkg/injection/sharedmain", Name: "MainWithContext"},
	}
	informerPackage = regexp.MustCompile(`^k8s\.io/client-go/(util/workqueue|informers|dynamic/dynamicinformer|tools/cache)$`)
	// asidePath matches the directories that hold something other than the product.
	asidePath   = regexp.MustCompile(`(^|/)(tests?|e2e|hack|tools|examples?|docs?|site|fixtures?|scripts|third[_-]party|demos?)(/|$)`)
	managerName = regexp.MustCompile(`(^|[/-])(manager|operator|controllers?)$|^\.$|^cmd$`)
)

type mainPackage struct {
	*gosource.Package
	dir      string
	tags     []string
	strength strength
	evidence string
	// creation is the manager's constructor, in creator.
	creator  *gosource.File
	creation ast.Node
}

// name is that of its directory, or of its module if that is the project's own.
func (m *mainPackage) name() string {
	if m.dir == "." {
		return path.Base(m.ImportPath)
	}
	return path.Base(m.dir)
}

// mainPackages returns the module's programs, with the tags that they cannot be built without.
func mainPackages(tree *gosource.Tree, tags []string) (mains []mainPackage) {
	for _, pkg := range tree.Buildable() {
		main, found := mainPackage{Package: pkg, dir: tree.Rel(pkg.Dir)}, false
		for _, file := range pkg.Files {
			if file.Package != "main" || file.IsTest() || !file.Contains("func main(") {
				continue
			}
			if missing, ok := file.MissingTags(tags); ok && (!found || len(missing) < len(main.tags)) {
				main.tags, found = missing, true
			}
		}
		if found {
			main.weigh(tree, slices.Concat(tags, main.tags))
			mains = append(mains, main)
		}
	}
	return mains
}

func (m *mainPackage) weigh(tree *gosource.Tree, tags []string) {
	for _, file := range tree.Reach(m.Built(tags), tags) {
		if node := file.Find(managerConstructors...); node != nil {
			m.strength, m.creator, m.creation = createsManager, file, node
			m.evidence = fmt.Sprintf("%s:%d calls %s", tree.Rel(file.Path), file.Line(node), file.Source(node))
			return
		}
		for _, imported := range file.Imports {
			found := unrelated
			if informerPackage.MatchString(imported.Path) && !file.Generated {
				found = runsInformers
			} else if strings.HasPrefix(imported.Path, "k8s.io/client-go/") || strings.HasPrefix(imported.Path, controllerRuntime) {
				found = callsKubernetes
			}
			if found > m.strength {
				m.strength, m.evidence = found, fmt.Sprintf("%s imports %s", tree.Rel(file.Path), imported.Path)
			}
		}
	}
}

func (p *Project) findManager(ctx context.Context) error {
	p.mains = mainPackages(p.tree, p.Config.Tags)
	main, others, err := p.chooseMain(ctx, p.mains)
	if found, foreignErr := p.findForeign(append(others, main), err); found {
		return nil
	} else if foreignErr != nil {
		err = foreignErr
	}
	finding := Finding{Subject: "manager", Setting: "main"}
	for _, other := range others {
		finding.Alternatives = append(finding.Alternatives, p.tree.Pattern(other.Package))
	}
	if err != nil {
		finding.Evidence = err.Error()
		p.find(finding)
		return err
	}
	p.Main.Package = p.tree.Pattern(main.Package)
	finding.Value, finding.Evidence = p.Main.Package, main.evidence
	p.find(finding)
	p.rivals = finding.Alternatives

	p.dockerfile.stage = p.stageOf(main)
	p.findTags(main)
	p.findLinkerFlags(main)
	p.findSubcommand(main)
	return nil
}

// chooseMain returns the manager's package, and the others that could be.
func (p *Project) chooseMain(ctx context.Context, mains []mainPackage) (chosen mainPackage, others []mainPackage, err error) {
	if p.Config.Main != "" {
		chosen, err = p.namedMain(p.Config.Main)
		return chosen, nil, err
	}
	// A program among tests or examples counts only if there is no other.
	candidates := prefer(mains, func(main mainPackage) bool { return main.strength > unrelated })
	candidates = prefer(candidates, func(main mainPackage) bool { return !asidePath.MatchString(main.dir) })
	candidates = prefer(candidates, func(main mainPackage) bool { return main.strength >= runsInformers })
	candidates = prefer(candidates, func(main mainPackage) bool { return main.Module == p.tree.Module })
	candidates = prefer(candidates, func(main mainPackage) bool {
		return main.strength == createsManager || main.builtBy(p.dockerfile.builds) != nil || main.Module != p.tree.Module
	})
	if len(candidates) == 0 || candidates[0].strength == unrelated && !p.usesKubernetes(len(mains)) {
		return chosen, nil, p.noManager(mains)
	}
	remaining, reasons := candidates, ""
	for _, clue := range p.managerClues() {
		if narrowed := prefer(remaining, clue.fits); len(narrowed) < len(remaining) {
			remaining, reasons = narrowed, reasons+"; "+clue.says
		}
	}
	if len(remaining) > 1 {
		if deployed := p.deployedOf(ctx, remaining); len(deployed) > 0 {
			// They all run, so it matters little which is called the main one.
			size := func(main mainPackage) int { return len(p.tree.Reach(main.Built(main.tags), main.tags)) }
			remaining = []mainPackage{slices.MaxFunc(deployed, func(a, b mainPackage) int { return size(a) - size(b) })}
			reasons += "; the manifests run it"
		}
	}
	if len(remaining) > 1 {
		return chosen, remaining, failure.Hint(fmt.Errorf("the manager could be any of %s", list(p.patterns(remaining))),
			"choose one with --main, or the key main in ctrldev.yaml")
	}
	chosen = remaining[0]
	if chosen.strength == unrelated {
		chosen.evidence = "the module's only program"
	}
	chosen.evidence += reasons
	return chosen, slices.DeleteFunc(slices.Clone(candidates), func(main mainPackage) bool { return main.Package == chosen.Package }), nil
}

// usesKubernetes accepts a module's only program, whose controllers may all be in a library.
func (p *Project) usesKubernetes(programs int) bool {
	client, _ := p.tree.Module.Version("k8s.io/client-go")
	return programs == 1 && (client != "" || exists(p.abs("PROJECT")) || exists(p.abs(defaultOverlay)))
}

// clue is a reason to prefer some candidates to the rest.
type clue[T any] struct {
	says string
	fits func(T) bool
}

// managerClues tell candidates apart, the most telling first.
func (p *Project) managerClues() []clue[mainPackage] {
	builtBy := func(commands []goCommand) func(mainPackage) bool {
		return func(main mainPackage) bool { return main.builtBy(commands) != nil }
	}
	return []clue[mainPackage]{
		{"skaffold.yaml builds it", builtBy(p.skaffold.builds(p.Module))},
		{p.dockerfile.name + " builds it", builtBy(p.dockerfile.builds)},
		{"`make run` runs it", builtBy(p.makeCommands("run"))},
		{"`make build` builds it", builtBy(p.makeCommands("build", "manager"))},
		{p.dockerfile.name + " starts a program of its name", func(main mainPackage) bool {
			words := slices.Concat(p.dockerfile.entrypoint, p.dockerfile.cmd)
			return len(words) > 0 && path.Base(words[0]) == main.name()
		}},
		{"it has a manager's usual name", func(main mainPackage) bool {
			return managerName.MatchString(main.dir) || path.Base(main.dir) == path.Base(p.Module)
		}},
		{"it is the first of `managers`", func(main mainPackage) bool {
			return len(p.Config.Managers) > 0 && p.Config.Managers[0].Main != "" && main.dir == packageDir(p.Config.Managers[0].Main, p.Module)
		}},
	}
}

func (p *Project) makeCommands(targets ...string) (commands []goCommand) {
	for _, target := range targets {
		for _, line := range p.makefile.recipe(target) {
			commands = append(commands, goCommands(line, "`make "+target+"`", p.Module)...)
		}
	}
	return commands
}

// builtBy returns those of commands that build the package.
func (m *mainPackage) builtBy(commands []goCommand) (building []goCommand) {
	for _, command := range commands {
		if slices.Contains(command.dirs, m.dir) {
			building = append(building, command)
		}
	}
	return building
}

func (p *Project) namedMain(setting string) (mainPackage, error) {
	mains, named := p.mains, p.tree.Rel(resolveLinks(p.abs(setting)))
	for _, main := range mains {
		// An import path arrives joined to a directory, like any relative path.
		if main.dir == packageDir(named, p.Module) || !exists(p.abs(named)) && strings.HasSuffix(named, "/"+main.ImportPath) {
			main.evidence = bySetting
			return main, nil
		}
	}
	err := failure.Usage("main is set to %s, which is not a main package of %s", named, p.Module)
	if len(mains) == 0 {
		return mainPackage{}, failure.Hint(err, "this module has none; name the manager's module with -C")
	}
	return mainPackage{}, failure.Hint(err, "choose from %s", list(p.patterns(mains)))
}

func (p *Project) noManager(mains []mainPackage) error {
	err := fmt.Errorf("no program in %s runs a controller", p.Module)
	var nested []string
	for _, dir := range p.tree.Nested {
		if isOperator(p.abs(dir)) {
			nested = append(nested, dir)
		}
	}
	switch {
	case len(nested) > 0:
		return failure.Hint(err, "name the operator's module with -C; below here: %s", list(nested))
	case len(mains) > 0:
		return failure.Hint(err, "if one of %s does, name it with --main", list(p.patterns(mains)))
	}
	return failure.Hint(errors.New(p.Module+" has no main package"), "change to an operator's module, or start one with `ctrldev init`")
}

func (p *Project) patterns(mains []mainPackage) (patterns []string) {
	for _, main := range mains {
		patterns = append(patterns, p.tree.Pattern(main.Package))
	}
	return patterns
}

func (p *Project) findTags(main mainPackage) {
	tags, evidence := p.Config.Tags, bySetting
	if len(tags) == 0 {
		for _, command := range main.builtBy(slices.Concat(p.koCommands(main.dir), p.dockerfile.builds, p.makeCommands("build", "manager", "run"))) {
			p.Main.Zones = p.Main.Zones || slices.Contains(command.tags, "timetzdata")
			tags = slices.DeleteFunc(slices.Clone(command.tags), servesOnlyTheImage)
			if evidence = command.where + " builds with them"; len(tags) > 0 {
				break
			}
		}
	}
	if missing := slices.DeleteFunc(slices.Clone(main.tags), func(tag string) bool { return slices.Contains(tags, tag) }); len(missing) > 0 && (len(tags) == 0 || !main.hasMain(tags)) {
		tags, evidence = slices.Concat(tags, missing), "func main is not compiled without "+list(missing)
	}
	if p.Main.Tags = tags; len(tags) > 0 {
		p.find(Finding{Subject: "build tags", Value: strings.Join(tags, ","), Evidence: evidence, Setting: "tags"})
	}
}

// servesOnlyTheImage is true of the tags that make up for a bare image, and would rebuild all that is above the standard library.
// The host and ctrldev's own image have the time zones, and a manager for any other image is given them by Main.Zones.
func servesOnlyTheImage(tag string) bool {
	return tag == "netgo" || tag == "osusergo" || tag == "timetzdata"
}

func (m *mainPackage) hasMain(tags []string) bool {
	return slices.ContainsFunc(m.Built(tags), func(file *gosource.File) bool { return file.Contains("func main(") })
}

// prefer returns the items that fit, or all of them if none does.
func prefer[T any](items []T, fits func(T) bool) []T {
	if fitting := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !fits(item) }); len(fitting) > 0 {
		return fitting
	}
	return items
}
