package workspace

import (
	"slices"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/runner/pod"
)

// images returns the project's by their names in the manifests, and those of them that the operator launches. Simulated pods need none.
func (s *site) images(found []project.Image) (all map[string]*pod.Image, launched []loop.Image) {
	nodes, hasNodes := s.cluster.(pod.Nodes)
	if !hasNodes || s.choice.Run == manager.None {
		return nil, nil
	}
	all = map[string]*pod.Image{}
	for _, image := range found {
		// One that only managers run needs no program but theirs.
		image.Programs = slices.DeleteFunc(slices.Clone(image.Programs), func(program project.Program) bool {
			return !image.Launched && !slices.ContainsFunc(s.seats, func(seat seat) bool {
				return seat.run == manager.Pod && seat.Image == image.Name && seat.Package == program.Package
			})
		})
		recipe := s.recipe(image)
		s.usersImage = s.usersImage || len(image.Programs) > 0 && recipe.BaseImage+recipe.Dockerfile+recipe.SkaffoldConfig != ""
		made := pod.NewImage(s.Files, s.UI, nodes, recipe)
		if image.Foreign != nil && slices.ContainsFunc(s.seats, func(seat seat) bool { return seat.run == manager.Pod && seat.Image == image.Name }) {
			launched = append(launched, s.foreignImage(image, made))
		}
		if all[image.Name] = made; !image.Launched {
			continue
		}
		carried := loop.Image{Adapter: made}
		for _, program := range image.Programs {
			carried.Programs = append(carried.Programs, loop.Cargo{
				Builder: s.builder(program.Package, manager.Pod), Put: func(binary build.Binary) { made.Put(program.Package, binary) },
			})
		}
		if image.Declared && image.Dockerfile != "" && image.Foreign == nil {
			image.Foreign = s.project.Rest(image)
			carried.Programs = append(carried.Programs, s.foreignImage(image, made).Programs...)
		}
		launched = append(launched, carried)
	}
	return all, launched
}

// recipe adds the settings for images. Those that name a build of the project's own are about the main manager's.
func (s *site) recipe(image project.Image) pod.Recipe {
	recipe := pod.Recipe{Image: image, BaseImage: s.Config.BaseImage, BuildArgs: s.project.BuildArgs}
	if image.Main && s.Config.Dockerfile != "" {
		recipe.Dockerfile, recipe.Stage = s.Config.Dockerfile, ""
	} else if image.Main && s.Config.SkaffoldBuild {
		recipe.Dockerfile, recipe.SkaffoldConfig, recipe.SkaffoldImage = "", s.project.Skaffold, s.project.SkaffoldImage
	}
	return recipe
}
