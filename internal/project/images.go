package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/image"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

var (
	imageReference = regexp.MustCompile(`^(ko://)?\w[\w./:@-]*$`)
	imageWord      = regexp.MustCompile(`(?i)image|img`)
)

// Image holds programs of the project.
type Image struct {
	// Name is as the manifests have it.
	Name string
	// Main says that it is the main manager's, and Launched that something other than a manager runs it.
	Main, Launched bool
	// Declared says that the user has named it, perhaps because only the code does.
	Declared bool
	Programs []Program
	// Entrypoint, Cmd and Env are those of the project's own image, or else start the first program.
	Entrypoint, Cmd, Env []string
	// Dockerfile, if set, makes the whole image, as far as Stage. Programs then only say when to make it again.
	Dockerfile, Stage string
	// Foreign says that instead, for the image of a manager that is not in Go.
	Foreign *Foreign
}

// Program is a main package, and where an image has it.
type Program struct {
	Package string
	Paths   []string
}

func (i *Image) program(pkg string) *Program {
	if n := slices.IndexFunc(i.Programs, func(program Program) bool { return program.Package == pkg }); n >= 0 {
		return &i.Programs[n]
	}
	return nil
}

// place puts a program at those of the paths that are free.
func (i *Image) place(pkg string, paths ...string) {
	for _, at := range paths {
		if at == "" || slices.ContainsFunc(i.Programs, func(program Program) bool { return slices.Contains(program.Paths, at) }) {
			continue
		}
		if i.program(pkg) == nil {
			i.Programs = append(i.Programs, Program{Package: pkg})
		}
		i.program(pkg).Paths = append(i.program(pkg).Paths, at)
	}
}

// pathOf returns where a command is looked for.
func pathOf(command, workDir string) string {
	switch {
	case command == "" || path.IsAbs(command):
		return command
	case strings.Contains(command, "/"):
		return path.Join("/", workDir, command)
	}
	return path.Join(image.SearchedDir, command)
}

// image returns the one of that name, which holds at least the program that it starts.
func (r *renderer) image(name string, held *contents) *Image {
	if i := slices.IndexFunc(r.result.Images, func(known Image) bool { return known.Name == name }); i >= 0 {
		return &r.result.Images[i]
	}
	made := Image{Name: name}
	file := held.file
	if held.built {
		made.Dockerfile, made.Stage = r.abs(file.name), file.stageName
	}
	if len(r.result.Images) == 0 && r.result.Managers[0].Package != "" {
		made.place(r.Main.Package, manager.PathInImage(""))
	}
	for _, program := range r.programsIn(file, file.stage) {
		made.place(r.tree.Pattern(program.Package), program.path)
	}
	if held.program.Package != nil {
		pkg := r.tree.Pattern(held.program.Package)
		if words := slices.Concat(file.entrypoint, file.cmd); len(words) > 0 && !file.wrapped() {
			words[0] = pathOf(words[0], file.workDir)
			made.place(pkg, words[0])
			made.Entrypoint, made.Cmd = words[:len(file.entrypoint)], words[len(file.entrypoint):]
		} else {
			made.place(pkg, manager.PathInImage(held.program.name()))
			made.Entrypoint = made.program(pkg).Paths[:1:1]
		}
	}
	for _, variable := range file.env {
		made.Env = append(made.Env, variable.Name+"="+variable.Value)
	}
	r.result.Images = append(r.result.Images, made)
	return &r.result.Images[len(r.result.Images)-1]
}

// leavesAlone reports an image that only the operator runs, and that would lose its other tools in ctrldev's hands.
func (r *renderer) leavesAlone(name string, held *contents) bool {
	if !held.file.equipped || held.declared || slices.ContainsFunc(r.result.Images, func(known Image) bool { return repository(known.Name) == repository(name) }) {
		return false
	}
	r.notef("the image %s has more than a Go program, so it is left as it is; list it under `builds` with `dockerfile: %s` to have it built", name, held.file.name)
	return true
}

func (r *renderer) launch(launched *Image, evidence string) {
	if !launched.Launched {
		r.find(Finding{Subject: "launched image", Value: launched.Name, Evidence: evidence, Setting: "builds"})
	}
	launched.Launched = true
}

// addLaunched adds the images of the project that a manager is told of, and those of the key builds.
func (r *renderer) addLaunched(all []container) error {
	mainImage := r.result.Managers[0].Image
	for _, m := range r.result.Managers {
		var mentions []manifest.Mention
		if i := slices.IndexFunc(all, func(c container) bool { return c.ref() == m.Ref }); i >= 0 {
			mentions = manifest.MentionsOf(&all[i].Container)
		}
		for _, mention := range append(mentions, m.Mentions()...) {
			// Only its name can tell an image from an address or a path.
			named := imageWord.MatchString(mention.Name) || mention.Value == mainImage
			if !named || !imageReference.MatchString(mention.Value) || !mention.MayName(mention.Value) {
				continue
			}
			held, err := r.contentsOf(mention.Value, mainImage)
			if err != nil {
				return err
			} else if held != nil && !r.leavesAlone(mention.Value, held) {
				r.launch(r.image(mention.Value, held), mention.Name+" of "+m.Label()+" names it; "+held.evidence)
			}
		}
	}
	for _, build := range r.Config.Builds {
		held, err := r.declaredContents(build.Image)
		if err != nil {
			return err
		} else if held == nil {
			continue
		}
		name := build.Image
		for _, known := range r.result.Images {
			if repository(known.Name) == build.Image {
				name = known.Name
			}
		}
		declared := r.image(name, held)
		declared.Declared = true
		r.launch(declared, bySetting)
	}
	return nil
}

// Alone returns the main manager and its image as they are taken to be while the manifests cannot be read.
func (p *Project) Alone() *Rendered {
	if f := p.Foreign; f != nil {
		return &Rendered{Managers: []Manager{{Foreign: f}}, Images: []Image{{Main: true, Dockerfile: f.Dockerfile, Foreign: f}}}
	}
	r := &renderer{Project: p, result: Rendered{Managers: []Manager{{Package: p.Main.Package}}}}
	program, _ := p.mainAt(p.Main.Package)
	r.image("", &contents{program: program, file: p.dockerfile}).Main = true
	return &r.result
}
