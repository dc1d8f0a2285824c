package hostrun

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// arguments returns what the container passes to the manager's binary.
func arguments(container *corev1.Container, env map[string]string, subcommand []string) ([]string, error) {
	words := slices.Concat(container.Command, container.Args)
	// Without a command the image's entrypoint is the binary, unless the arguments begin with one.
	if len(container.Command) > 0 || len(words) > 0 && path.IsAbs(words[0]) {
		command, err := unwrap(words)
		if err != nil {
			return nil, err
		}
		words = command[1:]
	}
	for i, word := range words {
		words[i] = expand(word, env)
	}
	if len(subcommand) > 0 && !slices.Contains(words, subcommand[0]) {
		words = slices.Concat(subcommand, words)
	}
	return words, nil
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
			"name the binary in the container's command, in an overlay for development, or use --run pod")
	}
	return words, nil
}

// setting is a value that the manager is given under a name: a flag's or a variable's.
type setting struct {
	name, value string
	set         func(string)
}

// settings lists the flags in args that have a value, and then the variables in env.
func settings(args []string, env map[string]string) []setting {
	var all []setting
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		name := strings.TrimLeft(flag, "-")
		switch {
		case name == flag || name == "":
		case joined:
			all = append(all, setting{name, value, func(value string) { args[i] = flag + "=" + value }})
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			all = append(all, setting{name, args[i+1], func(value string) { args[i+1] = value }})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		all = append(all, setting{name, env[name], func(value string) { env[name] = value }})
	}
	return all
}

// hasFlag reports whether args pass the flag of that name.
func hasFlag(args []string, name string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return flag == "-"+name || flag == "--"+name
	})
}

// addFlag passes a flag after those in args, but before any "--".
func addFlag(args []string, name, value string) []string {
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Insert(args, end, "--"+name+"="+value)
}
