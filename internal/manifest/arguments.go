package manifest

import (
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// ManagerArgs returns what the container passes to the manager's binary, with $(VAR) not yet expanded.
func (w *Workload) ManagerArgs() ([]string, error) {
	_, args, err := commandLine(w.Manager())
	return args, err
}

// ProgramOf returns the command that a container starts, which is empty if its image decides. It is not known if a script does.
func ProgramOf(container *corev1.Container) (command string, known bool) {
	command, _, err := commandLine(container)
	return command, err == nil
}

func commandLine(container *corev1.Container) (command string, args []string, err error) {
	words := slices.Concat(container.Command, container.Args)
	// Without a command the image's entrypoint is the binary, unless the arguments begin with one.
	if len(container.Command) == 0 && (len(words) == 0 || !path.IsAbs(words[0])) {
		return "", words, nil
	}
	if words, err = unwrap(words); err != nil {
		return "", nil, err
	}
	return words[0], words[1:], nil
}

// unwrap takes an init process or a shell off the front of a command.
func unwrap(words []string) ([]string, error) {
	switch path.Base(words[0]) {
	case "tini", "dumb-init", "catatonit":
		if program := slices.IndexFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }); program >= 0 {
			return unwrap(words[1+program:])
		}
	case "sh", "bash", "ash", "dash":
		if len(words) > 2 && strings.HasSuffix(words[1], "c") && !strings.ContainsAny(strings.TrimSpace(words[2]), "$`'\"\\;&|<>*\n") {
			if command := strings.Fields(strings.TrimPrefix(strings.TrimSpace(words[2]), "exec ")); len(command) > 0 {
				return append(command, words[3:]...), nil
			}
		}
		return nil, failure.Hint(errors.New("a shell script starts the manager's container, so its arguments are not known"),
			"name the binary in the container's command, in an overlay for development")
	}
	return words, nil
}
