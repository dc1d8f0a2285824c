package project

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Manager is a container that keeps a program of the project running.
type Manager struct {
	manifest.Manager
	// Package is its main package, as the go command names it from the root.
	Package string
	// Foreign is set in its place for a manager that is not in Go.
	Foreign *Foreign
	// Image is as the manifests name it.
	Image string
	// Run is where the user wants it, if that is said of this one.
	Run string
	// NeedsNode says that it works on the machine that it runs on, which had better not be the user's.
	NeedsNode bool
}

// Label is what --manager calls it.
func (m Manager) Label() string { return cmp.Or(m.Name, m.Workload) }

// findPrograms lists the managers, and the images that hold a program of the project.
func (r *renderer) findPrograms(main container, all []container) error {
	for _, entry := range r.Config.Managers {
		if !entry.Unnamed() && !slices.ContainsFunc(append(all, main), func(c container) bool { return c.staysRunning() && r.describes(entry, c) }) {
			return failure.Hint(failure.Usage("`managers` has %s, which is no container of a Deployment, StatefulSet or DaemonSet of the manifests", entry),
				"set its workload and container to one of %s", list(names(slices.DeleteFunc(all, func(c container) bool { return !c.staysRunning() }))))
		}
	}
	if err := r.addMain(main); err != nil {
		return err
	}
	for _, c := range all {
		if !c.is(main) && c.invalid == nil {
			if err := r.addContainer(c); err != nil {
				return err
			}
		}
	}
	if err := r.addLaunched(all); err != nil {
		return err
	}
	unused := slices.DeleteFunc(slices.Clone(r.rivals), func(pkg string) bool {
		return slices.ContainsFunc(r.result.Images, func(image Image) bool { return image.program(pkg) != nil })
	})
	if len(unused) > 0 {
		r.notef("the manager is taken to be %s and not %s; --main settles it", r.Main.Package, list(unused))
	}
	return nil
}

// describes reports whether an entry of `managers` is about a container. One that names none is about the first of its pod that is the project's.
func (r *renderer) describes(entry config.Manager, c container) bool {
	workload, name, _ := strings.Cut(cmp.Or(entry.Workload, entry.Name), "/")
	if workload != c.object.GetName() {
		return false
	}
	var main Manager
	if len(r.result.Managers) > 0 {
		main = r.result.Managers[0]
	}
	containers := prefer(c.pod.Spec.Containers, func(other corev1.Container) bool { return main.Workload == workload && main.Container == other.Name })
	containers = prefer(containers, func(other corev1.Container) bool {
		held, _ := r.contentsOf(other.Image, main.Image)
		return held != nil
	})
	containers = prefer(containers, func(other corev1.Container) bool { return !sidecarImage.MatchString(other.Image) })
	return c.Name == cmp.Or(entry.Container, name, containers[0].Name)
}

func (r *renderer) entryOf(c container) config.Manager {
	isMain := len(r.result.Managers) > 0 && r.result.Managers[0].Ref == c.ref()
	for _, entry := range r.Config.Managers {
		if entry.Unnamed() && isMain || c.staysRunning() && r.describes(entry, c) {
			return entry
		}
	}
	return config.Manager{}
}

// runsAnother reports whether a container runs a program other than the main manager's. With surely, the name of a package that creates no manager is not enough.
func (r *renderer) runsAnother(c container, surely bool) bool {
	if entry := r.entryOf(c); entry.Main != "" {
		main, err := r.namedMain(entry.Main)
		return err == nil && r.tree.Pattern(main.Package) != r.Main.Package
	}
	main, guessed := r.guess(c)
	return main.Package != nil && (!surely || !guessed) && r.tree.Pattern(main.Package) != r.Main.Package
}

// guess returns the program that a container seems to run, before the main manager's image is known. Any image may be that one.
func (r *renderer) guess(c container) (_ mainPackage, byNameAlone bool) {
	held, _ := r.contentsOf(c.Image, "")
	held = cmp.Or(held, r.namesakeContents(c.Image, c.Image), &contents{mixed: true, file: r.dockerfile})
	main, _ := r.started(c, held)
	return main, held.guessed && main.strength < createsManager
}

// deployedOf returns those of mains that the manifests keep running, and not on each node if there is a choice.
func (p *Project) deployedOf(ctx context.Context, mains []mainPackage) (deployed []mainPackage) {
	// What is wrong with the manifests is reported when they are rendered.
	var objects manifest.Set
	if origin, err := p.chooseOrigin(); err == nil {
		objects, _ = origin.read(ctx, p, &render.Reader{})
	}
	r := &renderer{Project: p}
	runs := func(c container, main mainPackage) bool {
		guessed, _ := r.guess(c)
		return c.staysRunning() && guessed.Package == main.Package
	}
	all := containersOf(objects)
	own := slices.DeleteFunc(slices.Clone(all), func(c container) bool {
		return !slices.ContainsFunc(mains, func(main mainPackage) bool { return runs(c, main) })
	})
	among := func(containers []container) func(mainPackage) bool {
		return func(main mainPackage) bool {
			return slices.ContainsFunc(containers, func(c container) bool { return runs(c, main) })
		}
	}
	// Only the main manager is found without a telling name, so the one program that is left over goes with an image that is.
	leftOver := slices.DeleteFunc(slices.Clone(mains), among(own))
	if len(own) > 0 && len(leftOver) == 1 && slices.ContainsFunc(all, func(c container) bool {
		guessed, _ := r.guess(c)
		return c.staysRunning() && guessed.Package == nil && c.Image != own[0].Image && p.publishes(c.Image, own[0].Image)
	}) {
		return leftOver
	}
	runsApart := among(prefer(own, func(c container) bool { return !needsNode(c) }))
	return slices.DeleteFunc(slices.Clone(mains), func(main mainPackage) bool { return !runsApart(main) })
}

// started returns the program that a container starts, if it is the project's, and the command that it has for it, if any.
func (r *renderer) started(c container, held *contents) (_ mainPackage, command string) {
	command, known := manifest.ProgramOf(&c.Container)
	switch {
	case !known:
		return mainPackage{}, ""
	case command == "" || !held.mixed:
		return held.program, command
	}
	for _, image := range r.result.Images {
		for _, program := range image.Programs {
			if main, found := r.mainAt(program.Package); found && image.Name == c.Image && slices.Contains(program.Paths, pathOf(command, c.WorkingDir)) {
				return main, command
			}
		}
	}
	main, _ := r.programIn(held.file, path.Base(command))
	return main, command
}

func (r *renderer) addMain(c container) error {
	r.result.Managers = []Manager{{Manager: manifest.Manager{Ref: c.ref()}, Image: c.Image}}
	entry := r.entryOf(c)
	if r.runsAnother(c, true) && entry.Main != "" {
		return failure.Hint(failure.Usage("`managers` gives %s the package %s, but it is the main manager's container, for %s", c, entry.Main, r.Main.Package),
			"set the top-level keys main, deployment and container to the main manager's")
	}
	r.result.Managers = []Manager{{
		Manager: manifest.Manager{Ref: c.ref(), Env: slices.Concat(entry.Env, r.Config.Env), Args: slices.Concat(entry.Args, r.Config.Args)},
		Package: r.Main.Package, Image: c.Image, Run: entry.Run,
	}}
	if r.Foreign != nil || entry.Foreign() {
		return r.makeForeign(&r.result.Managers[0], entry)
	}
	if err := r.complete(c, r.dockerfile, r.Main.Args); err != nil {
		return err
	}
	held, err := r.declaredContents(c.Image)
	if err != nil {
		return err
	}
	program, _ := r.mainAt(r.Main.Package)
	if held == nil || !held.built {
		held = &contents{file: r.dockerfile}
	}
	held.program = program
	command, _ := manifest.ProgramOf(&c.Container)
	image := r.image(c.Image, held)
	image.Main = true
	image.place(r.Main.Package, manager.PathInImage(""), pathOf(command, c.WorkingDir))
	return nil
}

// makeForeign gives a manager that is not in Go its Dockerfile's image, if it has one.
func (r *renderer) makeForeign(m *Manager, entry config.Manager) (err error) {
	main := m.Name == ""
	if m.Foreign, err = r.foreign(entry, main || m.Image == r.result.Managers[0].Image && r.Foreign != nil); err != nil {
		return err
	}
	if m.Package = ""; m.Foreign.Dockerfile != "" && !slices.ContainsFunc(r.result.Images, func(known Image) bool { return known.Name == m.Image }) {
		r.result.Images = append(r.result.Images, Image{Name: m.Image, Main: main, Dockerfile: m.Foreign.Dockerfile, Foreign: m.Foreign})
	}
	return nil
}

// addForeign adds a further manager that is not in Go.
func (r *renderer) addForeign(c container, entry config.Manager) error {
	m := Manager{Manager: manifest.Manager{Name: cmp.Or(entry.Name, r.nameOf(c)), Ref: c.ref(), Env: entry.Env, Args: entry.Args}, Image: c.Image, Run: entry.Run}
	if err := r.makeForeign(&m, entry); err != nil {
		return err
	}
	m.NeedsNode = needsNode(c) || !m.Foreign.RunsOnHost()
	r.result.Managers = append(r.result.Managers, m)
	r.find(Finding{Subject: "program", Value: m.Name + " runs " + r.describe(m.Foreign), Evidence: "the " + c.object.GetKind() + " " + c.String() + "; " + bySetting, Setting: "managers"})
	return nil
}

// addContainer makes a container a manager if it keeps a program of the project running, and has its image launched if it runs one now and then.
func (r *renderer) addContainer(c container) error {
	held, err := r.contentsOf(c.Image, r.result.Managers[0].Image)
	entry := r.entryOf(c)
	if err != nil || entry.Run == manager.None {
		r.result.Spared = append(r.result.Spared, c.ref())
		return err
	}
	if entry.Foreign() {
		return r.addForeign(c, entry)
	}
	var program mainPackage
	var command string
	if held != nil {
		program, command = r.started(c, held)
	}
	if entry.Main != "" {
		if program, err = r.namedMain(entry.Main); err != nil {
			return err
		}
		held = cmp.Or(held, &contents{program: program})
		held.evidence = bySetting
	}
	if program.Package == nil {
		if entry.String() != "" {
			return failure.Hint(failure.Usage("`managers` has %s, and nothing shows which program it runs", entry), "give it the key main, command or dockerfile")
		}
		if held != nil && held.built {
			r.launch(r.image(c.Image, held), bySetting)
		}
		return nil
	}
	replicas, stated, _ := unstructured.NestedInt64(c.object.Object, "spec", "replicas")
	launched := !c.staysRunning() || stated && replicas == 0
	if launched && r.leavesAlone(c.Image, held) {
		return nil
	}

	pkg := r.tree.Pattern(program.Package)
	image := r.image(c.Image, held)
	image.place(pkg, pathOf(command, c.WorkingDir))
	if launched {
		r.launch(image, "the "+c.object.GetKind()+" "+c.String()+" runs "+pkg+"; "+held.evidence)
		return nil
	}
	m := Manager{
		Manager: manifest.Manager{Name: cmp.Or(entry.Name, r.nameOf(c)), Ref: c.ref(), Env: entry.Env, Args: entry.Args},
		Package: pkg, Image: c.Image, Run: entry.Run, NeedsNode: needsNode(c),
	}
	image.place(pkg, manager.PathInImage(m.Name))
	r.result.Managers = append(r.result.Managers, m)
	r.find(Finding{Subject: "program", Value: m.Name + " runs " + pkg, Evidence: "the " + c.object.GetKind() + " " + c.String() + "; " + held.evidence, Setting: "managers"})
	return r.complete(c, held.file, nil)
}

// nameOf returns the shortest name for a container that no manager has yet.
func (r *renderer) nameOf(c container) (name string) {
	for _, name = range []string{c.object.GetName(), c.String(), c.String() + "/" + cmp.Or(c.object.GetNamespace(), strings.ToLower(c.object.GetKind()))} {
		if !slices.ContainsFunc(r.result.Managers, func(m Manager) bool { return m.Label() == name }) {
			break
		}
	}
	return name
}

func needsNode(c container) bool {
	pod := c.pod.Spec
	return c.object.GetKind() == manifest.KindDaemonSet || pod.HostNetwork || pod.HostPID ||
		slices.ContainsFunc(pod.Containers, func(other corev1.Container) bool {
			return other.SecurityContext != nil && other.SecurityContext.Privileged != nil && *other.SecurityContext.Privileged
		}) ||
		slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.HostPath != nil })
}
