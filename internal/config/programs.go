package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

var managerName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,99}(/[a-z0-9][a-z0-9-]{0,62})?$`)

// Manager corrects or adds to what is detected of one of the project's programs. Its paths are from the project's root.
type Manager struct {
	Name      string   `yaml:"name"`
	Main      string   `yaml:"main"`
	Workload  string   `yaml:"workload"`
	Container string   `yaml:"container"`
	Run       string   `yaml:"run"`
	Env       []string `yaml:"env"`
	Args      []string `yaml:"args"`

	// Command runs a manager in another language on the host. One item alone is a line of shell.
	Command []string `yaml:"command"`
	// Dockerfile makes its image, and Watch has the patterns of the files that restart it.
	Dockerfile string   `yaml:"dockerfile"`
	Watch      []string `yaml:"watch"`
}

// Foreign reports whether it describes a manager that ctrldev does not compile.
func (m Manager) Foreign() bool { return len(m.Command)+len(m.Watch) > 0 || m.Dockerfile != "" }

// Unnamed reports whether it leaves the container open, which makes it the main manager's.
func (m Manager) Unnamed() bool { return m.Name == "" && m.Workload == "" }

func (m Manager) String() string {
	return cmp.Or(m.Name, strings.TrimSuffix(m.Workload+"/"+m.Container, "/"))
}

// Build is an image that the operator launches. Its paths are from the project's root. With neither, it is left alone.
type Build struct {
	Image      string `yaml:"image"`
	Main       string `yaml:"main"`
	Dockerfile string `yaml:"dockerfile"`
}

func (o Operator) checkPrograms(file string) error {
	for i, m := range o.Managers {
		switch {
		case m.Unnamed() && (i > 0 || !m.Foreign()):
			return failure.Usage("%s: item %d of managers needs a name or a workload", file, i+1)
		case m.Main != "" && m.Foreign():
			return failure.Hint(failure.Usage("%s: item %d of managers has main beside command, dockerfile or watch", file, i+1),
				"keep main for a Go program, and the others for any other")
		case len(m.Command) > 0 && strings.TrimSpace(m.Command[0]) == "":
			return failure.Usage("%s: the command in item %d of managers is empty", file, i+1)
		case m.Name != "" && !managerName.MatchString(m.Name):
			return failure.Hint(failure.Usage("%s: the manager's name %q is not like a workload's", file, m.Name), "use lower-case letters, digits and hyphens")
		case !slices.Contains([]string{"", "auto", "pod", "host", "none"}, m.Run):
			return failure.Usage("%s: the run of manager %s is %q; it must be one of auto, pod, host, none", file, m, m.Run)
		case slices.ContainsFunc(o.Managers[:i], func(earlier Manager) bool { return earlier.String() == m.String() }):
			return failure.Usage("%s: managers has %s twice", file, m)
		}
	}
	for i, build := range o.Builds {
		if build.Image == "" || build.Main != "" && build.Dockerfile != "" {
			return failure.Usage("%s: item %d of builds needs an image, and at most one of main and dockerfile", file, i+1)
		}
	}
	return nil
}

// EnvOfAll returns the variables that the user gives any manager.
func (o Operator) EnvOfAll() []string {
	env := slices.Clone(o.Env)
	for _, m := range o.Managers {
		env = append(env, m.Env...)
	}
	return env
}
