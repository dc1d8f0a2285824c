package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newUpCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up [flags] [-- MANAGER_ARGS]",
		Short: "Bring up a cluster with the operator and its samples",
		Long: `Converge to a ready cluster, CRDs, manager and samples, then return. All of it keeps running.

Run again, it changes only what differs, and carries on after an interruption.
It does not wait for the operator to act on the samples, unless --ready is given.`,
		Example: `  ctrldev up
  ctrldev up --cluster local --ready
  ctrldev up --cluster existing --context staging --registry registry.example.com/me
  ctrldev up --run host --env REGION=eu -- --zap-log-level=debug`,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			// To the flag parser, an optional value that follows a space is an argument.
			if a.config.Ready == bareReady && len(args) > 0 && dash != 0 {
				a.config.Ready, args, dash = args[0], args[1:], dash-1
			}
			w, p, err := a.workspaceForUp(cmd, args, dash)
			if err != nil {
				return err
			} else if a.config.DryRun {
				return a.dryRun(cmd.Context(), w, p, manager.Up)
			}
			return a.up(cmd.Context(), w, p)
		},
	}
	cmd.Flags().StringVar(&a.config.Ready, "ready", "", "wait up to `DURATION` until every sample is ready, and fail with the cause for each that is not")
	cmd.Flags().Lookup("ready").NoOptDefVal = bareReady
	a.addUpFlags(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

// bareReady is how long --ready waits if it is given no duration.
const bareReady = "2m"

func (a *app) up(ctx context.Context, w *workspace.Workspace, p *project.Project) error {
	limit, err := parseReady(a.config.Ready)
	if err != nil {
		return err
	}
	if limit > 0 && a.config.Run == manager.None {
		return failure.Hint(failure.Usage("no sample can become ready with --run none"), "leave out one of the two, or add --ready=false")
	}
	if err := w.Up(ctx, p); err != nil {
		return err
	}
	if limit == 0 {
		return a.reportStatus(ctx, w, w.GlanceAtSamples)
	}
	samples, waitErr := w.AwaitSamples(ctx, limit)
	if waitErr != nil && a.config.Output != "json" {
		return waitErr // It lists the samples itself.
	}
	err = a.reportStatus(ctx, w, func(context.Context, workspace.Status) ([]workspace.Sample, error) { return samples, nil })
	return cmp.Or(err, waitErr)
}

// parseReady returns 0 if there is to be no wait.
func parseReady(text string) (time.Duration, error) {
	switch strings.ToLower(text) {
	case "", "false", "no", "off", "0":
		return 0, nil
	case "true", "yes", "on", "1":
		text = bareReady
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return 0, failure.Hint(failure.Usage("--ready is %q, which is no duration", text), "give one with its unit, such as 90s or 5m")
	}
	return limit, nil
}

// addUpFlags gives up, dev and debug the flags that they share.
func (a *app) addUpFlags(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &a.config
	flags.StringVar(&c.Run, "run", "", "`WHERE` the manager runs: pod, host, none or auto (default auto)")
	flags.StringSliceVar(&c.Images, "images", nil, "more `IMAGES` or archives to load into the nodes")
	flags.BoolVar(&c.NoGenerate, "no-generate", false, "run no generators")
	flags.StringArrayVar(&c.Env, "env", nil, "`K=V` for the manager, or K to pass yours on; may be repeated")
	flags.StringArrayVar(&c.Forward, "forward", nil, "keep a `PORT` forwarded, given as [NAMESPACE/]TYPE/NAME:[LOCAL:]REMOTE; may be repeated")
	flags.StringVar(&c.Webhooks, "webhooks", "", "`MODE` of the admission webhooks: fail (as declared), ignore (when they do not answer) or off")
	flags.BoolVar(&c.AsAdmin, "as-admin", false, "let a manager on the host do anything, whatever its roles say")
	flags.StringVar(&c.BaseImage, "base-image", "", "`IMAGE` to put the manager's binary in")
	flags.StringVar(&c.Dockerfile, "dockerfile", "", "build the manager's image from this `FILE`")
	flags.BoolVar(&c.SkaffoldBuild, "skaffold-build", false, "build the manager's image as the project's skaffold.yaml says")
	addAddonFlag(cmd)
	a.addSampleFlags(cmd)
	a.addClusterFlags(cmd)
	a.addExistingFlags(cmd)
	a.addCoverFlags(cmd)
	a.addProjectFlags(cmd)
	a.addStoreFlags(cmd)
	a.addSDKFlag(cmd)
}

// addClusterFlags gives a command the flags that describe the cluster.
func (a *app) addClusterFlags(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &a.config
	flags.StringVar(&c.Cluster, "cluster", "", "`TYPE` of cluster: kind, local, existing or auto (default auto)")
	flags.StringVar(&c.K8s, "k8s", "", "Kubernetes `VERSION` of a new cluster")
	flags.StringVar(&c.NodeImage, "node-image", "", "node `IMAGE` of a new kind cluster")
	flags.StringVar(&c.KindConfig, "kind-config", "", "kind configuration `FILE` of a new kind cluster")
}

// workspaceForUp takes the arguments, of which the first dash came before a "--".
func (a *app) workspaceForUp(cmd *cobra.Command, args []string, dash int) (*workspace.Workspace, *project.Project, error) {
	if len(args) > 0 && dash != 0 {
		return nil, nil, failure.Hint(failure.Usage("`%s` does not take %q", cmd.CommandPath(), args[0]), "put the manager's arguments after --")
	}
	a.config.Args = args
	p, files, err := a.loadProject(cmd)
	if err != nil {
		return nil, nil, err
	}
	return a.workspace(files), p, nil
}

func (a *app) workspace(files *state.Files) *workspace.Workspace {
	return &workspace.Workspace{Files: files, Config: a.config, Store: a.store(), UI: a.ui, ContextTyped: a.contextTyped}
}

// findWorkspace is for the commands that need to know nothing of the project's code.
func (a *app) findWorkspace(cmd *cobra.Command) (*workspace.Workspace, error) {
	files, err := a.findProject(cmd)
	if err != nil {
		return nil, err
	}
	w := a.workspace(files)
	w.ResumeStandIns(cmd.Context())
	return w, nil
}
