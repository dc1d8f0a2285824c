package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/deploy/addon"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/scaffold"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// candidates lists the words that can stand in some place. It has no error, because a shell could not show one.
type candidates func(cmd *cobra.Command) []string

func fixed(words ...string) candidates { return func(*cobra.Command) []string { return words } }

// addCompletion tells the shell what the flags and arguments of cmd and its subcommands take.
func (a *app) addCompletion(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// This fails only for a flag that is absent or has its completion.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.flagCompletion(flag))
	})
	cmd.ValidArgsFunction = a.argumentCompletion(cmd)
	for _, sub := range cmd.Commands() {
		a.addCompletion(sub)
	}
}

func (a *app) flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	if words := a.flagCandidates(flag.Name); words != nil {
		return completeFrom(words, flag.Value.Type() == "stringSlice")
	}
	switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
	case "DIR":
		return completeDirectories
	case "FILE", "PATH", "PATHS", "IMAGES":
		return completeFiles
	}
	return cobra.NoFileCompletions
}

func (a *app) flagCandidates(flag string) candidates {
	switch flag {
	case "output":
		return fixed("text", "json")
	case "level":
		return fixed("debug", "info", "warn", "error")
	case "install-mode":
		return fixed("AllNamespaces", "OwnNamespace", "SingleNamespace", "MultiNamespace")
	case "addon":
		return fixed(addon.Shorthands()...)
	case "template":
		return fixed(scaffold.Templates()...)
	case "controllers":
		return fixed(pool.Controllers()...)
	case "k8s":
		return a.kubernetesVersions
	case "object":
		return a.objectNames
	case "only":
		return fixed(check.Slugs()...)
	case "group":
		return a.ownAPIs(func(r scaffold.Resource) string { return r.Group })
	case "version", "spoke":
		return a.ownAPIs(func(r scaffold.Resource) string { return r.Version })
	case "kind":
		return a.ownAPIs(func(r scaffold.Resource) string { return r.Kind })
	case "module", "upgrade-from", "shard":
		return fixed()
	}
	if choices, ok := workspace.Choices()[flag]; ok {
		return fixed(choices...)
	}
	return nil
}

func (a *app) argumentCompletion(cmd *cobra.Command) cobra.CompletionFunc {
	switch strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ") {
	case "init":
		return onlyFirst(completeDirectories)
	case "test":
		return completeDirectories
	case "load", "check":
		return completeFiles
	case "envtest use":
		return onlyFirst(completeFrom(a.kubernetesVersions, false))
	case "envtest list", "envtest prune":
		return onlyFirst(completeFrom(a.storedVersions, false))
	case "trace":
		return onlyFirst(completeFrom(a.objectNames, false))
	case "kubectl":
		return a.completeKubectl
	}
	return cobra.NoFileCompletions
}

func completeDirectories(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeFrom offers the words that go on from what is typed. In a list, that is what follows the last comma.
func completeFrom(words candidates, list bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		var earlier string
		if list {
			earlier = typed[:strings.LastIndex(typed, ",")+1]
		}
		for _, word := range words(cmd) {
			if strings.HasPrefix(earlier+word, typed) && !slices.Contains(strings.Split(earlier, ","), word) {
				offers = append(offers, earlier+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}
