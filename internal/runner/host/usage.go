package host

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// helpLimit ends a manager that takes no notice of --help.
const helpLimit = 10 * time.Second

var (
	usageFlag    = regexp.MustCompile(`^ {1,6}(?:-\w, )?--?([A-Za-z][\w.-]*)`)
	usageDefault = regexp.MustCompile(`\(default:? "?([^"()]*)"?\)\s*$`)
)

// usage maps the manager's flags to their defaults.
type usage map[string]string

// askUsage runs the manager with --help and no cluster. A manager that lists nothing has no known flags.
func askUsage(ctx context.Context, d dir, args []string) usage {
	ctx, cancel := context.WithTimeout(ctx, helpLimit)
	defer cancel()
	firstFlag := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if firstFlag >= 0 {
		args = args[:firstFlag]
	}
	cmd := proc.Command(ctx, d.binary(), slices.Concat(args, []string{"--help"})...)
	cmd.Dir = d.home()
	cmd.Env = []string{"HOME=" + d.home(), "TMPDIR=" + d.home(), "KUBECONFIG=" + d.path("no-cluster")}
	// Flag packages differ in the stream and the exit status of their help.
	text, _ := cmd.CombinedOutput()
	return parseUsage(string(text))
}

// parseUsage reads the help of the flag and pflag packages.
func parseUsage(text string) usage {
	flags := usage{}
	var current string
	for line := range strings.Lines(text) {
		if match := usageFlag.FindStringSubmatch(line); match != nil {
			current = match[1]
			flags[current] = ""
		}
		if match := usageDefault.FindStringSubmatch(line); match != nil && current != "" {
			flags[current] = match[1]
		}
	}
	return flags
}

// avoidNamespaceFile keeps leader election from reading the service account directory, where it cannot
// be supplied. It returns the new arguments and the flag that was added, if any.
func avoidNamespaceFile(args []string, flags usage, namespace string) (changed []string, added string) {
	for _, name := range []string{"leader-election-namespace", "leader-elect-namespace", "leader-elect-resource-namespace"} {
		if hasFlag(args, name) {
			return args, ""
		}
		if _, offered := flags[name]; offered {
			return addFlag(args, name, namespace), "--" + name + "=" + namespace
		}
	}
	for _, name := range []string{"leader-elect", "enable-leader-election", "leader-election"} {
		if hasFlag(args, name) || flags[name] == "true" {
			return addFlag(args, name, "false"), "--" + name + "=false"
		}
	}
	return args, ""
}
