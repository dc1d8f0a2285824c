package project

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

var (
	wordBreak = regexp.MustCompile(`[^a-z0-9]+`)
	// idleWord says nothing of which program a directory or a Dockerfile is for.
	idleWord = regexp.MustCompile(`^(|cmd|build|images?|docker|dockerfile|containerfile|main|bin)$`)
)

// contents is what an image of the project holds, as far as the repository shows.
type contents struct {
	// program is what it starts.
	program mainPackage
	// mixed says that a command may name another of the project's programs.
	mixed bool
	// guessed says that only the name of a package speaks for it.
	guessed bool
	// declared says that it is under the key builds.
	declared bool
	// file describes it, if a Dockerfile is known to, and built says that only that file can make it.
	file     dockerfile
	built    bool
	evidence string
}

// programIn returns the main package that a Dockerfile or the Makefile builds into a file of that name, or else the one that is named so.
func (p *Project) programIn(file dockerfile, name string) (mainPackage, bool) {
	for _, command := range slices.Concat(file.builds, p.makeCommands(p.makefile.closure("build")...)) {
		for _, main := range p.mains {
			if path.Base(command.output) == name && slices.Contains(command.dirs, main.dir) {
				return main, true
			}
		}
	}
	for _, main := range p.mains {
		if main.name() == name && !asidePath.MatchString(main.dir) {
			return main, true
		}
	}
	return mainPackage{}, false
}

// placed is a program at a path of an image.
type placed struct {
	mainPackage
	path string
}

// programsIn returns those that a stage has, the one that it starts first.
func (p *Project) programsIn(file dockerfile, s stage) (programs []placed) {
	for _, copied := range s.copies {
		main, found := p.programIn(file, path.Base(copied.source))
		switch started := slices.Concat(s.entrypoint, s.cmd); {
		case !found, !copied.fromStage && exists(p.abs(copied.source)+"/."):
			// A directory holds the program's source.
		case len(started) > 0 && path.Base(started[0]) == path.Base(copied.path):
			programs = slices.Insert(programs, 0, placed{main, copied.path})
		default:
			programs = append(programs, placed{main, copied.path})
		}
	}
	return programs
}

// startedBy returns the program that a Dockerfile's image starts, if that is the project's.
func (p *Project) startedBy(file dockerfile) (mainPackage, bool) {
	programs, words := p.programsIn(file, file.stage), slices.Concat(file.entrypoint, file.cmd)
	if len(programs) == 0 || len(words) == 0 || path.Base(words[0]) != path.Base(programs[0].path) {
		return mainPackage{}, false
	}
	return programs[0].mainPackage, true
}

// stageOf returns the stage of the project's Dockerfile that makes the main manager's image.
func (p *Project) stageOf(main mainPackage) stage {
	if len(p.programsIn(p.dockerfile, p.dockerfile.stage)) > 0 {
		for _, s := range slices.Backward(p.dockerfile.stages) {
			if slices.ContainsFunc(p.programsIn(p.dockerfile, s), func(program placed) bool { return program.Package == main.Package }) {
				return s
			}
		}
	}
	return p.dockerfile.stage
}

func (p *Project) mainAt(dir string) (mainPackage, bool) {
	i := slices.IndexFunc(p.mains, func(main mainPackage) bool { return main.dir == path.Clean(dir) })
	if i < 0 {
		return mainPackage{}, false
	}
	return p.mains[i], true
}

// contentsOf returns nil for an image that is not the project's. mainImage is that of the main manager, if it is known.
func (p *Project) contentsOf(image, mainImage string) (*contents, error) {
	if slices.ContainsFunc(p.Config.Builds, func(build config.Build) bool { return repository(build.Image) == repository(image) }) {
		return p.declaredContents(image)
	}
	name := repository(image)
	if importPath, found := strings.CutPrefix(image, "ko://"); found {
		if main, found := p.mainAt(packageDir(importPath, p.Module)); found {
			return &contents{program: main, evidence: "its image is that package, for ko"}, nil
		}
	}
	if main, found := p.mainAt(p.Main.Package); found && p.Main.Package != "" && name == repository(mainImage) {
		if started, found := p.startedBy(p.dockerfile); found {
			main = started
		}
		return &contents{program: main, mixed: true, file: p.dockerfile, evidence: "it has the main manager's image"}, nil
	}
	for _, artifact := range p.skaffold.artifacts {
		if artifact.Image != name {
			continue
		}
		if artifact.Ko != nil {
			if main, found := p.mainAt(artifact.koDir(p.Module)); found {
				return &contents{program: main, evidence: "skaffold.yaml builds its image from that package"}, nil
			}
		} else if found := p.builtFrom(path.Join(artifact.Context, cmp.Or(artifact.Docker.Dockerfile, "Dockerfile")), artifact.Docker.Target); found != nil {
			return found, nil
		}
	}
	return p.namesakeContents(image, mainImage), nil
}

// declaredContents goes by the key builds.
func (p *Project) declaredContents(image string) (*contents, error) {
	for _, build := range p.Config.Builds {
		if repository(build.Image) != repository(image) || build.Main+build.Dockerfile == "" {
			continue
		}
		if build.Main != "" {
			main, err := p.namedMain(build.Main)
			found := cmp.Or(p.namesakeContents(image, image), &contents{})
			if found.program.Package != main.Package {
				found = &contents{program: main}
			}
			found.evidence, found.declared = bySetting, true
			return found, err
		}
		text, err := manifest.ReadFile(p.abs(build.Dockerfile))
		if err != nil {
			return nil, failure.Usage("the Dockerfile of %s in `builds` cannot be read: %w", build.Image, err)
		}
		file := parseDockerfile(p.tree.Rel(p.abs(build.Dockerfile)), manifest.UTF8(text), p.Module, nil)
		for _, s := range file.stages {
			if p.spelled(path.Base(repository(image)), s.stageName) > 0 {
				file.stage = s
			}
		}
		found := &contents{mixed: true, file: file, built: true, declared: true, evidence: bySetting}
		if programs := p.programsIn(file, file.stage); len(programs) > 0 {
			found.program = programs[0].mainPackage
		}
		return found, nil
	}
	return nil, nil
}

// builtFrom returns the contents of a Dockerfile's stage, by default the last, if that has a program of the project.
func (p *Project) builtFrom(name, target string) *contents {
	for _, file := range p.dockerfiles() {
		if file.name != name {
			continue
		}
		evidence := "its image is made by " + name
		if i := slices.IndexFunc(file.stages, func(s stage) bool { return target != "" && s.stageName == target }); i >= 0 {
			file.stage, evidence = file.stages[i], fmt.Sprintf("its image is the stage %s of %s", target, name)
		}
		if programs := p.programsIn(file, file.stage); len(programs) > 0 {
			return &contents{program: programs[0].mainPackage, mixed: len(programs) > 1, file: file, evidence: evidence}
		}
	}
	return nil
}

// namesakeContents goes by the Dockerfile, stage or package that the image is named after, the longest name first.
func (p *Project) namesakeContents(image, mainImage string) (best *contents) {
	name, longest := path.Base(repository(image)), 0
	consider := func(namesake string, found func() *contents) {
		if length := p.spelled(name, namesake); length > longest {
			// Another project's image may have a helper of this one's added to it.
			if found := found(); found != nil {
				if _, starts := p.startedBy(found.file); starts || p.publishes(image, mainImage) {
					best, longest = found, length
				}
			}
		}
	}
	for _, file := range p.dockerfiles() {
		consider(file.name, func() *contents { return p.builtFrom(file.name, "") })
		for _, s := range file.stages {
			consider(s.stageName, func() *contents { return p.builtFrom(file.name, s.stageName) })
		}
	}
	for _, main := range p.mains {
		if !asidePath.MatchString(main.dir) {
			consider(main.dir, func() *contents {
				return &contents{program: main, guessed: true, evidence: "its image is named after that package"}
			})
		}
	}
	return best
}

// spelled returns how many letters of an image's name are the words of a path, or 0 unless it has them all.
// Words that the project's own name has are in all of its images, and so count for nothing.
func (p *Project) spelled(image, namesake string) (letters int) {
	parts, own := wordBreak.Split(image, -1), wordBreak.Split(strings.ToLower(p.name()), -1)
	var runs []string
	for i := range parts {
		for j := i; j < len(parts); j++ {
			runs = append(runs, strings.Join(parts[i:j+1], ""))
		}
	}
	for _, word := range wordBreak.Split(strings.ToLower(namesake), -1) {
		switch {
		case idleWord.MatchString(word) || slices.Contains(own, word):
		case slices.Contains(runs, word):
			letters += len(word)
		default:
			return 0
		}
	}
	return letters
}

// publishes reports whether an image's name is like those of the project's own.
func (p *Project) publishes(image, mainImage string) bool {
	name, main := repository(image), repository(mainImage)
	if path.Dir(name) == path.Dir(main) && (path.Dir(name) != "." || image[len(name):] == mainImage[len(main):]) {
		return true
	}
	return strings.Contains(path.Base(name), p.name()) || slices.ContainsFunc(p.makefile.variables, func(v makeVariable) bool {
		return strings.Contains(v.name, "IM") && strings.ContainsAny(name, "/-") && repository(p.makefile.expand(v.value)) == name
	})
}

// name is the last part of the module's path, before any major version.
func (p *Project) name() string {
	prefix, _, _ := module.SplitPathVersion(p.Module)
	return path.Base(prefix)
}
