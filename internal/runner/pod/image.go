package pod

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// imagesDir has a directory for each image of the project, named like the end of its repository.
	imagesDir = "images"
	// mainSlug is that of the main manager's image.
	mainSlug      = "manager"
	loadedVersion = 1
)

// Recipe says how an image is made.
type Recipe struct {
	project.Image
	// BaseImage takes the place of the files that ctrldev puts around the programs.
	BaseImage string
	// BuildArgs returns those of Dockerfile.
	BuildArgs func(context.Context) map[string]string
	// SkaffoldConfig builds the whole image instead, as its artifact SkaffoldImage.
	SkaffoldConfig, SkaffoldImage string
}

// own reports whether the project, not ctrldev, decides what is in the image.
func (r Recipe) own() bool { return r.Dockerfile != "" || r.SkaffoldConfig != "" }

// Image makes one of the project's images, with a tag that follows its content. The managers that run it share it.
type Image struct {
	Recipe
	project *state.Files
	ui      *term.UI
	cluster Nodes
	slug    string

	mu       sync.Mutex
	binaries map[string]build.Binary
	// ref is the last one made, and current is true if that has the binaries.
	ref     string
	current bool
	// onNodes is the last one that this command has loaded.
	onNodes string
}

// NewImage makes nothing yet.
func NewImage(files *state.Files, ui *term.UI, cluster Nodes, recipe Recipe) *Image {
	slug := mainSlug
	if !recipe.Main {
		slug = "image-" + state.Digest(recipe.Name)[:8]
	}
	return &Image{Recipe: recipe, project: files, ui: ui, cluster: cluster, slug: slug, binaries: map[string]build.Binary{}}
}

// repository is this project's alone.
func (i *Image) repository() string {
	return i.cluster.Repository(strings.TrimSuffix(path.Join(i.project.Name, i.slug), "/"+mainSlug))
}

// archive is the file that has the image, or empty if the engine does. A cluster that is not ctrldev's may be used without an engine.
func (i *Image) archive() string {
	if _, own := i.cluster.(OwnNodes); own || i.own() || i.BaseImage != "" {
		return ""
	}
	return i.path(filepath.Join("archive", state.Digest(i.ref), "image.tar"))
}

func (i *Image) path(name string) string { return i.project.Path(imagesDir, i.slug, name) }

// Put gives the image a new binary of one of its programs.
func (i *Image) Put(pkg string, binary build.Binary) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.current = i.current && i.binaries[pkg].ID == binary.ID
	i.binaries[pkg] = binary
}

// prepare is Put that makes the image for the first time as soon as it has all its programs.
func (i *Image) prepare(ctx context.Context, pkg string, binary build.Binary) error {
	i.Put(pkg, binary)
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.ref != "" || len(i.binaries) < len(i.Programs) {
		return nil
	}
	return i.make(ctx)
}

// Adapt puts an image that the operator launches on the nodes, and wherever the plan names it.
func (i *Image) Adapt(ctx context.Context, plan *manifest.Plan) error {
	if _, err := i.replace(ctx, plan, i.Name); err != nil {
		return err
	}
	// Code may name it too, where nothing can be put in its place.
	own, ok := i.cluster.(OwnNodes)
	if err := i.load(ctx); err != nil || !ok || !i.Declared || strings.Contains(i.Name, "@") {
		return err
	}
	return own.NameImage(ctx, i.ref, i.Name)
}

func (i *Image) replace(ctx context.Context, plan *manifest.Plan, old string) (ref string, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if err = i.make(ctx); err == nil && old != "" {
		plan.ReplaceImage(old, i.ref)
	}
	return i.ref, err
}

func (i *Image) make(ctx context.Context) error {
	if i.current {
		return nil
	}
	title := "the image"
	if !i.Main {
		title += " " + i.Name
	}
	step := i.ui.Step("Building %s", title)
	defer step.Close()
	if err := state.MkdirAll(i.path("")); err != nil {
		return err
	}
	if i.own() {
		if err := i.buildFromSource(ctx, step, ""); err != nil {
			return err
		}
		step.Done("Built %s from %s", title, filepath.Base(cmp.Or(i.Dockerfile, i.SkaffoldConfig)))
		i.current = true
		return nil
	}

	base, err := i.baseImage(ctx)
	if err != nil {
		return err
	}
	layout, err := json.Marshal([]any{i.Programs, i.Entrypoint, i.Cmd, i.Env})
	if err != nil {
		return err
	}
	content := []string{base.ID, string(layout)}
	for _, program := range i.Programs {
		content = append(content, i.binaries[program.Package].ID)
	}
	if i.ref = i.repository() + ":" + state.Digest(content...); i.ref != i.lastLoaded() {
		if err := i.buildAround(ctx, step); err != nil {
			return err
		}
		step.Done("Built %s", title)
		i.cluster.Expect(i.ref)
	}
	i.current = true
	return nil
}

// lastLoaded takes a damaged note for none.
func (i *Image) lastLoaded() (ref string) {
	_ = state.Load(i.path("loaded.json"), loadedVersion, &ref)
	return ref
}

// load puts the image on the nodes, and these archives with it.
func (i *Image) load(ctx context.Context, archives ...string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.onNodes == i.ref {
		return i.cluster.LoadImages(ctx, archives...)
	}
	// make trusts its note, but the engine may have been pruned since.
	if present, err := i.present(ctx); err != nil {
		return err
	} else if !present {
		step := i.ui.Step("Building the image again")
		defer step.Close()
		if i.own() {
			err = i.buildFromSource(ctx, step, i.ref)
		} else {
			err = i.buildAround(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	if err := i.cluster.LoadImages(ctx, append(archives, cmp.Or(i.archive(), i.ref))...); err != nil {
		return err
	}
	if last := i.lastLoaded(); last != "" && last != i.ref {
		// Failing to free the room is no reason to stop.
		if err := i.removeEarlier(ctx); err != nil {
			i.ui.Debugf("Keeping the old images of %s: %v", i.repository(), err)
		}
	}
	i.onNodes = i.ref
	return state.Save(i.path("loaded.json"), loadedVersion, i.ref)
}

func (i *Image) present(ctx context.Context) (bool, error) {
	if archive := i.archive(); archive != "" {
		_, err := os.Stat(archive)
		return err == nil, nil
	}
	engine, err := i.cluster.Engine(ctx)
	if err != nil {
		return false, err
	}
	return engine.HasImage(ctx, i.ref)
}

// removeEarlier leaves the nodes those that a pod has, since they could not be pulled.
func (i *Image) removeEarlier(ctx context.Context) error {
	own, ok := i.cluster.(OwnNodes)
	if !ok {
		return i.removeFromEngine(ctx)
	}
	client, err := kube.Connect(i.project.Kubeconfig())
	if err != nil {
		return err
	}
	pods, err := client.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	keep := []string{i.ref}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			keep = append(keep, container.Image)
		}
	}
	return errors.Join(own.RemoveImages(ctx, i.repository(), keep...), i.removeFromEngine(ctx))
}

// removeFromEngine removes all but the last one made.
func (i *Image) removeFromEngine(ctx context.Context) error {
	engine, err := i.cluster.Engine(ctx)
	if err != nil {
		return err
	}
	listed, err := engine.Output(ctx, "images", "--format", "{{.Repository}}:{{.Tag}}", i.repository())
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(strings.Fields(string(listed)), func(ref string) bool {
		return ref == i.ref || !strings.HasPrefix(ref, i.repository()+":")
	})
	if len(old) == 0 {
		return nil
	}
	if _, err := engine.Output(ctx, append([]string{"rmi"}, old...)...); err != nil {
		return fmt.Errorf("removing the project's images: %w", err)
	}
	return nil
}

// RemoveImages deletes what a project keeps outside its cluster: its images in the engine.
func RemoveImages(ctx context.Context, files *state.Files, cluster Nodes) error {
	var slugs []string
	// The first release had only this directory.
	if _, err := os.Stat(files.Path("pod")); err == nil {
		slugs = append(slugs, mainSlug)
	}
	dirs, _ := os.ReadDir(files.Path(imagesDir))
	for _, dir := range dirs {
		slugs = append(slugs, dir.Name())
	}
	slices.Sort(slugs)
	var failures []error
	for _, slug := range slices.Compact(slugs) {
		failures = append(failures, (&Image{project: files, cluster: cluster, slug: slug}).removeFromEngine(ctx))
	}
	return errors.Join(failures...)
}
