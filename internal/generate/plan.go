package generate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
)

const controllerGen = "controller-gen"

var (
	quoted = regexp.MustCompile(`"[^"$` + "`" + `]*"|'[^']*'`)
	// needsShell matches, outside quotes, whatever a shell would do more with than split into words.
	needsShell = regexp.MustCompile(`["'$|&;<>(){}*?~` + "`]")
	// byPath matches a recipe that makes a path of the name that it was handed.
	byPath = regexp.MustCompile(`/controller-gen["']?\s.*paths=`)

	everything = []aspect{apiTypes, rbacMarkers, webhookMarkers}
	aspectOf   = map[string]aspect{"object": apiShapes, "crd": apiTypes, "rbac": rbacMarkers, "webhook": webhookMarkers}
)

// task is the smallest piece of generation that can be run, or skipped, by itself.
type task struct {
	// Code is true if the compiler needs its output.
	Code  bool     `json:"code"`
	Reads []aspect `json:"reads"`
	// Proto is true for the task of the protobuf APIs, which ctrldev does itself.
	Proto bool `json:"proto,omitempty"`
	// Command is the whole of a task that cannot be taken apart.
	Command []string `json:"command,omitempty"`

	// Generator is one of controller-gen's, such as crd. Args are its own, Shared those of its whole call.
	Generator string   `json:"generator,omitempty"`
	Args      []string `json:"args,omitempty"`
	Shared    []string `json:"shared,omitempty"`
	Paths     []string `json:"paths,omitempty"`

	// Done is the digest of what it read when it last ran.
	Done string `json:"done,omitempty"`
	// Skipped says why it did not run then, if it could not.
	Skipped string `json:"skipped,omitempty"`
	// UnavailableTo is the id of the Generator that could not get its tool. Any other tries again.
	UnavailableTo string `json:"unavailableTo,omitempty"`
}

// plan returns the project's tasks, those that write code first.
func plan(ctx context.Context, root string, generators project.Generators) (tasks []*task, err error) {
	if generators.Proto.Exist() {
		tasks = append(tasks, &task{Code: true, Proto: true})
	}
	for _, command := range generators.Commands {
		tasks = append(tasks, &task{Code: true, Reads: everything, Command: []string{"sh", "-c", command}})
	}
	for _, target := range []string{generators.CodeTarget, generators.ManifestsTarget} {
		if target == "" {
			continue
		}
		more, err := planTarget(ctx, root, generators, target)
		if err != nil {
			return nil, err
		}
		// One target often depends on the other.
		tasks = append(tasks, slices.DeleteFunc(more, func(added *task) bool { return slices.ContainsFunc(tasks, added.same) })...)
	}
	return tasks, nil
}

func (t *task) same(other *task) bool { return t.identity() == other.identity() }

func (t *task) identity() string {
	return fmt.Sprintf("%q", [][]string{t.Command, t.Args, t.Shared, t.Paths})
}

// planTarget asks make what it would run. If that is only controller-gen, each generator becomes
// a task; otherwise make runs the target as a whole.
func planTarget(ctx context.Context, root string, generators project.Generators, target string) ([]*task, error) {
	plain := []string{"make", "--no-print-directory", target}
	for _, setup := range generators.Setups {
		plain = append(plain, "-o", setup)
	}
	command := slices.Clone(plain)
	if generators.ControllerGen != "" && len(generators.Variables) > 0 {
		// The pinned program is first on PATH. Its bare name survives any quoting, and -o keeps
		// the Makefile from installing over it.
		for _, installer := range append([]string{controllerGen}, generators.Installers...) {
			command = append(command, "-o", installer)
		}
		for _, variable := range generators.Variables {
			command = append(command, variable+"="+controllerGen)
		}
	}
	dryRun := func(more ...string) ([]byte, error) {
		return proc.Output(newCommand(ctx, root, "", slices.Concat(command, more, []string{"--dry-run"})))
	}
	if target == generators.CodeTarget && generators.ManifestsTarget != "" && generators.ControllerGen != "" {
		// If it makes the manifests first, controller-gen does not need them, and the compiler should not wait for a script of theirs.
		own, err := dryRun("-o", generators.ManifestsTarget)
		if tasks, ok := splitRecipe(string(own)); ok && err == nil {
			return tasks, nil
		}
	}
	output, err := dryRun()
	if err != nil {
		return nil, unavailable{failure.Hint(err, "install make or correct the Makefile, or set generators in ctrldev.yaml")}
	}
	recipe := string(output)
	if tasks, ok := splitRecipe(recipe); ok && generators.ControllerGen != "" {
		return tasks, nil
	}
	if byPath.MatchString(recipe) {
		command = plain
	}
	whole := &task{Code: target == generators.CodeTarget, Reads: everything, Command: command}
	if whole.Code && generators.ManifestsTarget != "" && !strings.Contains(recipe, "rbac") {
		whole.Reads = []aspect{apiTypes}
	}
	return []*task{whole}, nil
}

// splitRecipe reports false if the recipe does anything but call controller-gen.
func splitRecipe(recipe string) (tasks []*task, ok bool) {
	for line := range strings.Lines(strings.ReplaceAll(recipe, "\\\n", " ")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		words, err := shellquote.Split(line)
		if err != nil || needsShell.MatchString(quoted.ReplaceAllString(line, "")) {
			return nil, false
		}
		switch words[0] {
		case controllerGen:
			tasks = append(tasks, splitCall(words[1:])...)
		case "echo":
		default:
			return nil, false
		}
	}
	return tasks, len(tasks) > 0
}

func splitCall(args []string) (tasks []*task) {
	var shared, paths []string
	for _, arg := range args {
		arg = strings.TrimPrefix(arg, "+")
		switch name, _, _ := strings.Cut(strings.Replace(arg, "=", ":", 1), ":"); {
		case name == "paths":
			paths = append(paths, arg)
		case name == "output" || strings.HasPrefix(name, "-"):
			shared = append(shared, arg)
		default:
			added := &task{Generator: name, Args: []string{arg}, Reads: everything, Code: name == "object" || name == "applyconfiguration"}
			if read, known := aspectOf[name]; known {
				added.Reads = []aspect{read}
			}
			tasks = append(tasks, added)
		}
	}
	for _, added := range tasks {
		shared = slices.DeleteFunc(shared, func(arg string) bool {
			own := strings.HasPrefix(arg, "output:"+added.Generator+":")
			if own {
				added.Args = append(added.Args, arg)
			}
			return own
		})
	}
	for _, added := range tasks {
		added.Shared, added.Paths = shared, paths
	}
	return tasks
}
