package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/scaffold"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

// completionPatience is how long a cluster may keep the shell waiting.
const completionPatience = 3 * time.Second

// kubernetesVersions asks no download site.
func (a *app) kubernetesVersions(cmd *cobra.Command) []string {
	return slices.Concat(kindcluster.Versions(), a.storedVersions(cmd), []string{"latest"})
}

func (a *app) storedVersions(cmd *cobra.Command) (versions []string) {
	entries, _ := a.store().List(cmd.Context(), "")
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions
}

// enterWorkspace is findWorkspace for a command that is being completed, and so has not been started.
func (a *app) enterWorkspace(cmd *cobra.Command) (*workspace.Workspace, error) {
	if err := a.start(cmd); err != nil {
		return nil, err
	}
	return a.findWorkspace(cmd)
}

// ownAPIs offers one part of the name of each API that agrees with the other flags of `create`.
func (a *app) ownAPIs(part func(scaffold.Resource) string) candidates {
	return func(cmd *cobra.Command) (words []string) {
		w, err := a.enterWorkspace(cmd)
		if err != nil {
			return nil
		}
		resources, _ := scaffold.OwnResources(w.Files.Root, scaffold.Resource{Group: flagText(cmd, "group"), Kind: flagText(cmd, "kind")})
		for _, resource := range resources {
			words = append(words, part(resource))
		}
		slices.Sort(words)
		return slices.Compact(words)
	}
}

// flagText is empty for a flag that cmd lacks.
func flagText(cmd *cobra.Command, name string) string {
	text, _ := cmd.Flags().GetString(name)
	return text
}

func (a *app) objectNames(cmd *cobra.Command) []string {
	w, err := a.enterWorkspace(cmd)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	names, _ := w.ObjectNames(ctx, flagText(cmd, "namespace"))
	return names
}

// completeKubectl passes the question on to kubectl.
func (a *app) completeKubectl(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	// The command line starts with cobra's word for a completion, and ends with what is typed.
	args, err := a.startKubectl(cmd, a.args[1:])
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	w, err := a.findWorkspace(cmd)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	answer, err := w.KubectlOutput(ctx, append([]string{cobra.ShellCompRequestCmd}, args...))
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return parseCompletions(answer)
}

// parseCompletions reads what a cobra program prints: an offer on each line, and last a colon and the directive.
func parseCompletions(answer string) ([]string, cobra.ShellCompDirective) {
	lines := strings.Split(strings.TrimSpace(answer), "\n")
	directive, err := strconv.Atoi(strings.TrimPrefix(lines[len(lines)-1], ":"))
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return lines[:len(lines)-1], cobra.ShellCompDirective(directive)
}
