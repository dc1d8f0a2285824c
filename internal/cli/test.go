package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/envtest/pool"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/testrun"
)

func newTestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PACKAGES] [-- GO_TEST_FLAGS]",
		Short: "Run the project's tests, with envtest on warm control planes",
		Long: `Run go test on the whole module, or on PACKAGES. Each envtest Environment gets a control
plane that was booted ahead of time and that nobody has used. Suites that need a real
cluster are left out unless --e2e is given, and no test sees your kubeconfig.`,
		Example: `  ctrldev test
  ctrldev test ./internal/controller --watch -- -run TestPause
  ctrldev test --k8s 1.36,1.37 --junit report.xml --cover cover.out
  ctrldev test --controllers gc,namespace
  ctrldev test --shard 2/4`,
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := a.findProject(cmd)
			if err != nil {
				return err
			}
			packages, goFlags := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				packages, goFlags = args[:dash], args[dash:]
			}
			runner, err := a.testRunner(files, packages, goFlags)
			if err != nil {
				return err
			}
			return runner.Run(cmd.Context())
		},
	}
	flags, test := cmd.Flags(), &a.config.Test
	flags.StringVar(&test.JUnit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&test.Cover, "cover", "", "write a coverage profile to `FILE`")
	flags.BoolVar(&test.Watch, "watch", false, "after each edit, test the packages that it affects")
	flags.StringSliceVar(&test.K8s, "k8s", nil, "Kubernetes `VERSIONS` to test on (default: the project's)")
	flags.StringSliceVar(&test.Controllers, "controllers", nil, "add these `CONTROLLERS` to each control plane, such as gc,namespace; all adds simulated pods too")
	flags.StringVar(&test.Shard, "shard", "", "run part `I/N` of the packages, such as 2/4")
	flags.BoolVar(&test.Cold, "cold", false, "let each suite boot its own control plane")
	flags.BoolVar(&test.E2E, "e2e", false, "also run the suites that need a real cluster, on a throwaway kind cluster")
	flags.StringVar(&a.config.NodeImage, "node-image", "", "kind node `IMAGE` for --e2e")
	flags.StringVar(&a.config.KindConfig, "kind-config", "", "kind configuration `FILE` for --e2e")
	flags.BoolVar(&test.Debug, "debug", false, "run one package under Delve, once a debugger attaches")
	flags.BoolVar(&a.config.DebugAll, "debug-all", false, "compile dependencies without optimisation too")
	flags.IntVar(&a.config.Port, "port", debug.DefaultPort, "`PORT` on 127.0.0.1 for --debug")
	flags.BoolVar(&a.config.UpdateIDE, "update-ide", false, "let --debug change an IDE configuration that git tracks")
	a.addStoreFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) testRunner(files *state.Files, packages, goFlags []string) (*testrun.Runner, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	opts := testrun.Options{
		Test: a.config.Test, Project: a.config.Operator, Dir: dir, Packages: packages, GoFlags: goFlags, Tags: a.config.Tags,
		Before: a.config.Hooks.BeforeTest, JSON: a.config.Output == "json", Port: a.config.Port, UpdateIDE: a.config.UpdateIDE, DebugAll: a.config.DebugAll,
	}
	if len(opts.K8s) == 0 && a.config.K8s != "" {
		opts.K8s = []string{a.config.K8s}
	}
	w := a.workspace(files)
	if w.Config.K8s = ""; len(opts.K8s) > 0 && a.config.NodeImage == "" {
		w.Config.K8s = opts.K8s[0]
	}
	opts.OnKind = w.OnThrowawayKind
	return testrun.New(files, a.ui, a.store(), opts)
}

func newTestPoolCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: pool.Command}
	cmd.AddCommand(&cobra.Command{
		Use:   "start DIR",
		Short: "Start a project's pool of control planes in the background",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return pool.At(a.home, args[0]).Start(cmd.Context())
		},
	}, &cobra.Command{
		Use:   "serve DIR",
		Short: "Keep a project's control planes warm",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return pool.At(a.home, args[0]).Serve(cmd.Context())
		},
	})
	return cmd
}
