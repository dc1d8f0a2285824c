package host

import (
	"maps"
	"slices"
	"strings"
)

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
