package project

import (
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// complete gives a container what the project's own image would have added, since ctrldev's holds only the program.
func (r *renderer) complete(c container, image dockerfile, subcommand []string) error {
	completeWorkingDir(c, image)
	return errors.Join(r.completeEnv(c, image), r.completeArgs(c, image, subcommand))
}

func (r *renderer) completeArgs(c container, image dockerfile, subcommand []string) error {
	args := c.Args
	if len(c.Command) == 0 {
		args = slices.Concat(image.args(len(args) == 0), args)
	}
	given := slices.Concat(c.Command[min(1, len(c.Command)):], args)
	switch {
	case len(subcommand) == 0 || slices.Contains(given, subcommand[0]):
	case r.Config.Subcommand != "":
		args = slices.Concat(subcommand, args[len(leadingWords(args)):])
	case len(c.Command) == 0 && len(leadingWords(args)) == 0:
		args = slices.Concat(subcommand, args)
	}
	if slices.Equal(args, c.Args) {
		return nil
	}
	return unstructured.SetNestedStringSlice(c.fields(), args, "args")
}

func (r *renderer) completeEnv(c container, image dockerfile) error {
	var env []any
	var added []string
	for _, variable := range image.env {
		if !slices.ContainsFunc(c.Env, func(own corev1.EnvVar) bool { return own.Name == variable.Name }) {
			env = append(env, map[string]any{"name": variable.Name, "value": strings.ReplaceAll(variable.Value, "$", "$$")})
			added = append(added, variable.Name)
		}
	}
	if len(env) == 0 {
		return nil
	}
	if len(c.EnvFrom) > 0 {
		// A variable of the container's would hide one that envFrom gives, where the image's would not.
		r.notef("%s sets %s, which the manager gets here only from its envFrom, or by --env", image.name, list(added))
		return nil
	}
	r.find(Finding{Subject: "image variables", Value: list(added), Evidence: image.name + " sets them", Setting: "env"})
	own, _, _ := unstructured.NestedSlice(c.fields(), "env")
	return unstructured.SetNestedSlice(c.fields(), append(own, env...), "env")
}

// completeWorkingDir follows the image into a mount. Any other directory of the image's does not exist here.
func completeWorkingDir(c container, image dockerfile) {
	dir := image.workDir
	holds := func(mount corev1.VolumeMount) bool {
		return strings.HasPrefix(dir+"/", path.Clean(mount.MountPath)+"/")
	}
	if c.WorkingDir == "" && slices.ContainsFunc(c.VolumeMounts, holds) {
		c.fields()["workingDir"] = dir
	}
}

// fields are the container's in its workload.
func (c container) fields() map[string]any {
	list := "containers"
	if c.init {
		list = "initContainers"
	}
	return manifest.PodSpecOf(c.object)[list].([]any)[c.index].(map[string]any)
}
