package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const referencePage = "../../docs/commands.md"

var updateReference = flag.Bool("update-reference", false, "write "+referencePage)

func TestReferenceIsUpToDate(t *testing.T) {
	want := reference(newRootCommand(&app{}, io.Discard, io.Discard))
	if *updateReference {
		if err := os.WriteFile(referencePage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePage); string(got) != want {
		t.Errorf("docs/commands.md differs from the commands' help; run `make docs` (%v)", err)
	}
}

// reference renders an index of the commands by group, and then the help of each.
func reference(root *cobra.Command) string {
	var index, entries strings.Builder
	var describe func(cmd *cobra.Command)
	describe = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
		fmt.Fprintf(&entries, "\n## %s\n\n%s", cmd.CommandPath(), helpBlock(cmd))
		for _, sub := range cmd.Commands() {
			// cobra's own help for each shell is not repeated.
			if sub.IsAvailableCommand() && name != "completion" {
				describe(sub)
			}
		}
	}
	for _, group := range root.Groups() {
		fmt.Fprintf(&index, "\n| %s | |\n|---|---|\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describe(cmd)
			}
		}
	}
	return "<!-- Generated from the commands' help by `make docs`. Do not edit. -->\n# Commands\n" + index.String() +
		"\nEach command takes these flags too. [Configuration](configuration.md) has the variables and keys that stand for flags.\n\n" +
		"```text\n" + root.PersistentFlags().FlagUsages() + "```\n" + entries.String()
}

func helpBlock(cmd *cobra.Command) string {
	parts := []string{cmp.Or(cmd.Long, cmd.Short+"."), "Usage:\n  " + cmd.UseLine()}
	if cmd.HasExample() {
		parts = append(parts, "Examples:\n"+cmd.Example)
	}
	if cmd.HasAvailableLocalFlags() {
		parts = append(parts, "Flags:\n"+strings.TrimRight(cmd.LocalFlags().FlagUsages(), "\n"))
	}
	return "```text\n" + strings.Join(parts, "\n\n") + "\n```\n"
}
