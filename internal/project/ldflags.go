package project

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// askingLimit bounds all that is run to learn the linker flags.
const askingLimit = 30 * time.Second

var (
	setsVariable = regexp.MustCompile(`(?:^|[\s"'=])-X[\s=]`)
	takesArgs    = regexp.MustCompile(`--build-arg`)
)

// linking is where the project sets variables with the linker. Its other linker flags serve only its image.
type linking struct {
	// dir is the manager's package.
	dir string
	ko  []script
	// inDockerfile and makeTarget say whether those two build the manager with linker flags.
	inDockerfile bool
	makeTarget   string

	once  sync.Once
	flags string
}

func (p *Project) findLinkerFlags(main mainPackage) {
	l := &p.linking
	if l.dir = main.dir; p.Config.Ldflags != "" {
		p.find(Finding{Subject: "linker flags", Value: p.Config.Ldflags, Evidence: bySetting, Setting: "ldflags"})
		return
	}
	var where []string
	if l.ko = p.koScripts(main.dir); len(l.ko) > 0 {
		where = append(where, "ko's settings")
	}
	// The flags may be in a variable that only `make docker-build` fills.
	if text := p.dockerfile.text; main.builtBy(p.dockerfile.builds) != nil && strings.Contains(strings.ToLower(string(text)), "ldflags") &&
		(setsVariable.Match(text) || slices.ContainsFunc(environ(p.dockerfile.buildArgs), setsVariable.MatchString) ||
			p.imageTarget() != "" && p.makefileSetsVariables()) {
		l.inDockerfile, where = true, append(where, p.dockerfile.name)
	}
	for _, target := range p.makefile.closure("build", "manager", "run") {
		if l.makeTarget == "" && main.builtBy(p.makeCommands(target)) != nil &&
			(setsVariable.MatchString(strings.Join(p.makefile.recipe(target), " ")) || p.makefileSetsVariables()) {
			l.makeTarget, where = target, append(where, "`make "+target+"`")
		}
	}
	if len(where) > 0 {
		p.find(Finding{Subject: "linker flags", Value: "each -X of " + list(where), Evidence: "the manager is built with them there", Setting: "ldflags"})
	}
}

func (p *Project) makefileSetsVariables() bool {
	return slices.ContainsFunc(p.makefile.variables, func(v makeVariable) bool {
		return setsVariable.MatchString(v.value) && !strings.Contains(v.value, "curl") || strings.Contains(strings.ToUpper(v.name), "LDFLAGS") && strings.Contains(v.value, "$(shell")
	})
}

// imageTarget is the make target that builds the image with arguments, if one does.
func (p *Project) imageTarget() string {
	for _, target := range p.makefile.closure("docker-build", "image", "image-build", "container-build") {
		if slices.ContainsFunc(p.makefile.recipe(target), takesArgs.MatchString) {
			return target
		}
	}
	return ""
}

// LinkerFlags returns those to build the manager with, as -ldflags takes them. A version or a date among them is worked
// out once for each cluster, since a binary that differs is restarted.
func (p *Project) LinkerFlags(ctx context.Context) string {
	l := &p.linking
	l.once.Do(func() {
		if l.flags = p.Config.Ldflags; l.flags != "" {
			return
		}
		// The answer is kept, so a save that cancels the compile must not cut it short.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askingLimit)
		defer cancel()
		// The last flag for a variable wins.
		l.flags = strings.TrimSpace(p.projectFlags(ctx) + " " + linkerVariables(inGoFlags(os.Getenv("GOFLAGS"))))
	})
	return l.flags
}

func (p *Project) projectFlags(ctx context.Context) string {
	l := &p.linking
	if len(l.ko) == 0 && !l.inDockerfile && l.makeTarget == "" {
		return ""
	}
	sources := []string{l.dir, strings.Join(p.makefile.recipe(l.makeTarget), "\n")}
	for _, build := range l.ko {
		sources = append(append(sources, build.text), environ(build.variables)...)
	}
	return kept(ctx, p, "ldflags", sources, func() string {
		scripts := slices.Clone(l.ko)
		if l.inDockerfile {
			scripts = append(scripts, parseDockerfile(p.dockerfile.name, p.dockerfile.text, p.Module, p.BuildArgs(ctx)).runs...)
		}
		var all []string
		for _, s := range append(scripts, p.dryRun(ctx, l.makeTarget)) {
			for _, command := range s.calls(ctx, p.Root, goCommandPattern) {
				if command.builds(l.dir, p.Module) {
					all = slices.Concat(all, command.values("ldflags"), inGoFlags(command.variables["GOFLAGS"]))
				}
			}
		}
		return linkerVariables(all)
	})
}

// BuildArgs returns those that the project's Makefile or Skaffold set-up gives its Dockerfile.
func (p *Project) BuildArgs(ctx context.Context) map[string]string {
	target := p.imageTarget()
	return kept(ctx, p, "build-args", p.makefile.recipe(target), func() map[string]string {
		buildArgs := map[string]string{}
		for _, build := range p.dryRun(ctx, target).calls(ctx, p.Root, takesArgs) {
			for _, arg := range build.values("build-arg") {
				if name, value, stated := strings.Cut(arg, "="); stated {
					buildArgs[name] = value
				}
			}
		}
		maps.Copy(buildArgs, p.dockerfile.buildArgs)
		return buildArgs
	})
}

// kept works a value out once for these sources and the project's build files, so that a date in it stays the same.
func kept[T any](ctx context.Context, p *Project, name string, sources []string, workOut func() T) T {
	if p.CacheDir == "" {
		return workOut()
	}
	sources = slices.Concat(sources, []string{string(p.dockerfile.text)}, environ(p.dockerfile.buildArgs))
	for _, variable := range p.makefile.variables {
		sources = append(sources, variable.name, variable.value, os.Getenv(variable.name))
	}
	path := filepath.Join(p.CacheDir, name+"-"+state.Digest(sources...))
	var value *T
	if state.Load(path, 1, &value) != nil || value == nil {
		if value = new(workOut()); ctx.Err() == nil {
			// Without it, the value is only worked out again.
			_ = state.Save(path, 1, value)
		}
	}
	return *value
}

// dryRun has make print a target's own commands, with its functions and conditions worked out.
func (p *Project) dryRun(ctx context.Context, target string) script {
	if target == "" {
		return script{}
	}
	args := []string{"--dry-run", "--always-make", "--no-print-directory"}
	// A Makefile that is out of date would really be remade.
	for _, old := range slices.Concat(p.makefile.closure(target)[1:], p.makefile.files) {
		args = append(args, "--old-file="+old)
	}
	cmd := proc.Command(ctx, "make", append(args, target)...)
	cmd.Dir = p.Root
	text, err := proc.Output(cmd)
	if err != nil {
		text = []byte(strings.Join(p.makefile.recipe(target), "\n"))
	}
	variables := map[string]string{}
	for _, variable := range p.makefile.variables {
		variables[variable.name], _ = p.makefile.environment(variable.name)
	}
	return script{string(text), variables}
}

func inGoFlags(goFlags string) []string {
	words, _ := shellquote.Split(goFlags)
	return call{words: words}.values("ldflags")
}

// linkerVariables keeps, of several values of -ldflags, the first -X that gives each variable a value.
func linkerVariables(all []string) string {
	var names, flags []string
	for _, text := range all {
		words, _ := shellquote.Split(text)
		for _, setting := range (call{words: words}).values("X") {
			name, value, _ := strings.Cut(setting, "=")
			if value == "" || slices.Contains(names, name) {
				continue
			}
			// The go command knows quotes, and no escapes.
			quote := "'"
			if strings.Contains(setting, quote) {
				quote = `"`
			}
			names, flags = append(names, name), append(flags, "-X "+quote+setting+quote)
		}
	}
	return strings.Join(flags, " ")
}
