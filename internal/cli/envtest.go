package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/cluster/local"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/project"
)

func newEnvtestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "envtest",
		Short: "Manage the store of control-plane programs",
		Long: `The store holds etcd, kube-apiserver and their companions for tests and for the local cluster.
The commands that need them fill it by themselves. It is shared with setup-envtest.

A VERSION is written 1.37, 1.37.2 or latest, or as any other selector of setup-envtest.`,
	}
	cmd.AddCommand(newEnvtestUseCommand(a), newEnvtestListCommand(a), newEnvtestPruneCommand(a))
	return cmd
}

func newEnvtestUseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "use [VERSION]",
		Short: "Fetch or build a version's programs if need be, and print their directory",
		Long: `Use prints the directory of a version's programs. Without VERSION that is the project's version,
and outside a project the newest in the store.`,
		Example: `  KUBEBUILDER_ASSETS=$(ctrldev envtest use) go test ./...
  ctrldev envtest use 1.37 --full`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			version, _, err := a.projectVersion(cmd)
			if err != nil {
				return err
			}
			version = cmp.Or(append(args, version)...)
			need := []envtest.Program{envtest.Kubectl}
			if a.config.Full {
				need = envtest.AllPrograms()
			}
			assets, err := a.store().Use(cmd.Context(), version, need...)
			if err != nil {
				return err
			}
			if matches, _ := envtest.Matches(version, assets.Version); !matches {
				a.ui.Infof("These programs are Kubernetes %s, not %s: --assets and %s come first.", assets.Version, version, envtest.AssetsVariable)
			}
			return a.report(assets, func() { a.ui.Printf("%s\n", assets.Dir) })
		},
	}
	cmd.Flags().StringVar(&a.config.K8s, "k8s", "", "the same as `VERSION`")
	cmd.Flags().BoolVar(&a.config.Full, "full", false, "also get kube-controller-manager and kube-scheduler, which the local cluster needs")
	a.addStoreFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func newEnvtestListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [VERSION]",
		Short: "List the versions in the store",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, _, err := a.projectVersion(cmd); err != nil {
				return err
			}
			entries, err := a.store().List(cmd.Context(), cmp.Or(args...))
			if err != nil {
				return err
			}
			return a.report(struct {
				Versions []envtest.Entry `json:"versions"`
			}{entries}, func() { a.printStore(entries) })
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) printStore(entries []envtest.Entry) {
	if len(entries) == 0 {
		a.ui.Infof("No version is stored; `ctrldev envtest use` fetches one.")
		return
	}
	table := tabwriter.NewWriter(a.ui.Out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "VERSION\tSIZE\tSERVES\tDIRECTORY")
	for _, entry := range entries {
		_, _ = fmt.Fprintf(table, "%s\t%d MB\t%s\t%s\n", entry.Version, entry.Bytes/1e6, entry.Serves(), entry.Dir)
	}
	_ = table.Flush()
}

// pruned is the result of `envtest prune`.
type pruned struct {
	Removed []envtest.Entry `json:"removed"`
	Kept    []keptEntry     `json:"kept"`
}

type keptEntry struct {
	envtest.Entry
	Reason string `json:"reason"`
}

func newEnvtestPruneCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [VERSION]",
		Short: "Remove versions from the store",
		Long: `Prune removes the versions that match VERSION, or without it all but the current project's.
A version that a local cluster uses is always kept.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := a.choosePrunable(cmd, cmp.Or(args...))
			if err != nil {
				return err
			}
			if err := a.store().Remove(cmd.Context(), result.Removed); err != nil {
				return err
			}
			return a.report(result, func() { a.printPruned(result) })
		},
	}
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) choosePrunable(cmd *cobra.Command, selector string) (pruned, error) {
	result := pruned{Removed: []envtest.Entry{}, Kept: []keptEntry{}}
	version, found, err := a.projectVersion(cmd)
	if err != nil {
		return result, err
	}
	reasons := map[string]string{}
	if selector == "" && found {
		own, err := a.store().List(cmd.Context(), version)
		if err != nil {
			return result, err
		}
		if len(own) > 0 {
			reasons[own[0].Dir] = "it is this project's version"
		}
	}
	users, err := local.ProgramUsers(a.home)
	if err != nil {
		return result, err
	}
	for dir, root := range users {
		reasons[dir] = fmt.Sprintf("the local cluster of %s needs it until `ctrldev down`", root)
	}

	entries, err := a.store().List(cmd.Context(), selector)
	for _, entry := range entries {
		if reason, keep := reasons[entry.Dir]; keep {
			result.Kept = append(result.Kept, keptEntry{entry, reason})
		} else {
			result.Removed = append(result.Removed, entry)
		}
	}
	return result, err
}

func (a *app) printPruned(result pruned) {
	for _, entry := range result.Removed {
		a.ui.Printf("Removed %s (%d MB).\n", entry.Version, entry.Bytes/1e6)
	}
	for _, entry := range result.Kept {
		a.ui.Printf("Kept %s: %s.\n", entry.Version, entry.Reason)
	}
	if len(result.Removed)+len(result.Kept) == 0 {
		a.ui.Printf("Nothing to remove.\n")
	}
}

// projectVersion reads the settings of the project around the working directory, if there is one,
// and returns the Kubernetes version that they or its files ask for.
func (a *app) projectVersion(cmd *cobra.Command) (version string, found bool, err error) {
	if !inProject() {
		return a.config.K8s, false, nil
	}
	files, err := a.findProject(cmd)
	if err != nil || a.config.K8s != "" {
		return a.config.K8s, true, err
	}
	version, evidence := project.KubernetesVersion(files.Root)
	if version != "" {
		a.ui.Debugf("Kubernetes %s: %s", version, evidence)
	}
	return version, true, nil
}

// addStoreFlags gives the sources of control-plane programs to a command that calls store.
func (a *app) addStoreFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Assets, "assets", "", "take the control-plane programs from `DIR`, whatever their version (default $"+envtest.AssetsVariable+")")
	flags.StringVar(&a.config.EnvtestIndex, "envtest-index", "", "`URL` of a mirror of the envtest release index, or off")
	flags.StringVar(&a.config.K8sMirror, "k8s-mirror", "", "`URL` of a mirror of the Kubernetes downloads, or off")
}

// addSDKFlag is for the commands that may run a Helm or an Ansible operator on the host.
func (a *app) addSDKFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.SDKMirror, "sdk-mirror", "", "`URL` of a mirror of the downloads of helm-operator and ansible-operator, or off")
}

func (a *app) store() *envtest.Store {
	fromFile := func(source, usersOwn string) bool { return source != usersOwn && source != envtest.Off }
	return envtest.New(a.home, a.ui, envtest.Options{
		Assets: a.config.Assets, Index: a.config.EnvtestIndex, Mirror: a.config.K8sMirror,
		Apart: fromFile(a.config.EnvtestIndex, a.usersOwn.EnvtestIndex) || fromFile(a.config.K8sMirror, a.usersOwn.K8sMirror),
	})
}
