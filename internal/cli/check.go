package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctrldev/ctrldev/internal/check"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE...] [-- MANAGER_ARGS]",
		Short: "Prove that the controller converges, under crashes and API errors too",
		Long: `Run each sample, or the objects in the FILEs, on a throwaway local cluster with the manager
behind a proxy that injects faults, and report eleven properties: settles, becomes-ready,
idempotent, repairs-drift, survives-crashes, survives-api-errors, level-triggered, cleans-up,
reports-status, round-trips and permitted. The project's own cluster is not touched.
--upgrade-from checks instead what happens to the users of a git ref when they upgrade to the
working tree, and --scale how the cost grows with the number of objects.

The check section of ctrldev.yaml can waive a property, and assert on external state.`,
		Example: `  ctrldev check
  ctrldev check config/samples/large.yaml --junit check.xml
  ctrldev check --only idempotent,cleans-up
  ctrldev check --only MarkdownView/sample:repairs-drift/edit
  ctrldev check --upgrade-from v1.2.0
  ctrldev check --scale 1000`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// As from a shell variable that is not set. Plain check would pass in its place.
			if cmd.Flags().Changed("upgrade-from") && a.config.Check.UpgradeFrom == "" {
				return failure.Hint(failure.Usage("--upgrade-from is empty"), "name a tag, branch or commit; a shallow clone needs `git fetch --tags`")
			}
			files, managerArgs := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				files, managerArgs = args[:dash], args[dash:]
			}
			repeat := a.repeater(cmd, files, managerArgs)
			if a.config.Args = managerArgs; len(files) > 0 {
				a.config.Samples, a.config.NoSamples = slices.Clone(files), false
				cmd.Flags().Lookup("samples").Changed = true
			}
			flags := a.config
			p, own, err := a.loadProject(cmd)
			if err != nil {
				return err
			}
			var report *check.Report
			w := a.workspace(own)
			err = w.Covering(cmd.Context(), func() (err error) {
				report, err = check.Run(cmd.Context(), w, p, a.earlierOpener(cmd, flags, own.Root), repeat)
				return err
			})
			if report == nil {
				return err
			}
			// A verdict still counts if the cluster could not be removed.
			return cmp.Or(err, a.reportCheck(report))
		},
	}
	flags, c := cmd.Flags(), &a.config
	flags.StringSliceVar(&c.Check.Only, "only", nil, "check only these `PROPERTIES`, each as [KIND/NAME:]PROPERTY[/CASE]")
	flags.StringVar(&c.Check.UpgradeFrom, "upgrade-from", "", "check the upgrade from the git `REF` to the working tree")
	flags.IntVar(&c.Check.Scale, "scale", 0, "measure `N` copies of each sample against a tenth as many")
	flags.StringVar(&c.Check.JUnit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&c.Check.Settle, "settle", check.DefaultSettle, "`DURATION` without a write after which a sample has settled")
	flags.StringVar(&c.Check.Patience, "patience", check.DefaultPatience, "`DURATION` for which the manager may do nothing before a case fails")
	flags.IntVar(&c.Check.Jobs, "jobs", 0, "run cases on up to `N` clusters at once (default one for every two cores)")
	flags.StringVar(&c.K8s, "k8s", "", "Kubernetes `VERSION` of the throwaway cluster")
	flags.StringArrayVar(&c.Env, "env", nil, "`K=V` for the manager, or K to pass yours on; may be repeated")
	flags.BoolVar(&c.NoGenerate, "no-generate", false, "run no generators")
	addAddonFlag(cmd)
	a.addCoverFlags(cmd)
	a.addSampleFlags(cmd)
	a.addProjectFlags(cmd)
	a.addStoreFlags(cmd)
	a.addSDKFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) reportCheck(report *check.Report) error {
	if err := a.report(report, func() { a.ui.Printf("%s", report.Text(a.ui.OutColour)) }); err != nil {
		return err
	}
	if path := a.config.Check.JUnit; path != "" {
		text, err := report.JUnit()
		if err != nil {
			return err
		}
		if err := state.WriteResult("--junit", path, text); err != nil {
			return err
		}
	}
	if !report.Passed {
		return failure.ErrReported
	}
	return nil
}

// repeater returns the maker of command lines that differ from this one in checking one case. CI keeps
// reports, so flags that came from the environment stay there, --env only names its variables, and credentials are masked.
func (a *app) repeater(cmd *cobra.Command, files, managerArgs []string) func(only string) string {
	words := append([]string{"ctrldev", "check"}, files...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		typed := slices.ContainsFunc(a.args, func(arg string) bool {
			return arg == "--"+flag.Name || strings.HasPrefix(arg, "--"+flag.Name+"=") || flag.Shorthand != "" && strings.HasPrefix(arg, "-"+flag.Shorthand)
		})
		if !typed || slices.Contains([]string{"only", "jobs", "junit", "cover", "cover-with", "output", "verbose"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Name == "env" {
				value, _, _ = strings.Cut(value, "=")
			}
			words = append(words, "--"+flag.Name+"="+value)
		}
	})
	return func(only string) string {
		line := slices.Clone(words)
		if only != "" {
			line = append(line, "--only", only)
		}
		if len(managerArgs) > 0 {
			line = slices.Concat(line, []string{"--"}, managerArgs)
		}
		return shellquote.Join(mask.New(nil).Words(line)...)
	}
}

func newJanitorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   workspace.JanitorCommand + " STATE_DIR",
		Short: "Remove a throwaway cluster once its command has gone",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return workspace.Janitor(cmd.Context(), a.home, args[0])
		},
	}
}
