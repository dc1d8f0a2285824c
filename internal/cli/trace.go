package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func newTraceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace [KIND/NAME]",
		Short: "Show who changed an object and all that it owns, and what the controller did next",
		Long: `Show a timeline of the API server's audit log, Kubernetes Events and the manager's log: of one object and
all that it owns, or of all that concerns the manager. Recording starts with the cluster, and leaves out Secret values.`,
		Example: `  ctrldev trace markdownview/sample
  ctrldev trace -f -o json | jq 'select(.request.outcome == "conflict")'
  ctrldev trace --save run.trace && ctrldev trace --from run.trace deployment/web`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			recording, query, err := a.openTrace(cmd, args)
			if err != nil {
				return err
			}
			if a.config.Trace.Save == "" || query.Follow {
				err = a.printTrace(cmd.Context(), recording, query)
			}
			if path := a.config.Trace.Save; path != "" && (err == nil || errors.Is(err, context.Canceled)) {
				// Ctrl-C is how a follower says that it has seen enough.
				if err = recording.Save(context.WithoutCancel(cmd.Context()), query, path); err == nil {
					a.ui.Successf("Saved the trace to %s", path)
				} else if cmd.Context().Err() != nil {
					a.ui.Error(err)
				}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&a.config.Follow, "follow", "f", false, "keep following")
	flags.StringVarP(&a.config.Trace.Namespace, "namespace", "n", "", "look only in this `NAMESPACE`")
	flags.IntVar(&a.config.Trace.Last, "last", 0, "read only the newest `N` entries")
	flags.StringVar(&a.config.Trace.Save, "save", "", "write the trace to `FILE`; with --follow, on Ctrl-C")
	a.addManagerFlag(cmd, "show, of all managers,")
	a.addFromFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) addFromFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.From, "from", "", "read a saved `FILE` instead of the cluster's recording")
}

func (a *app) openTrace(cmd *cobra.Command, args []string) (recording *trace.Recording, query trace.Query, err error) {
	files, err := a.findProjectUnlessSaved(cmd)
	if err != nil {
		return nil, query, err
	}
	if len(args) > 0 {
		if query, err = trace.ParseObject(args[0]); err != nil {
			return nil, query, err
		}
	}
	settings := a.config.Trace
	query.Namespace, query.Last, query.Follow = settings.Namespace, settings.Last, a.config.Follow && a.config.From == ""
	if settings.Last < 0 {
		return nil, query, failure.Usage("--last is %d; it cannot be negative", settings.Last)
	}
	if settings.Save != "" {
		if err := trace.CheckDestination(settings.Save); err != nil {
			return nil, query, err
		}
	}
	if a.config.From == "" {
		return a.workspace(files).Trace(cmd.Context(), query)
	}
	// A file knows the main manager only as "manager".
	if name := a.config.Manager; name == "manager" {
		query.Manager = new("")
	} else if name != "" {
		query.Manager = &name
	}
	recording, err = trace.Open(a.config.From)
	return recording, query, err
}

// findProjectUnlessSaved lets --from do without a project. The settings of one hold if there is one.
func (a *app) findProjectUnlessSaved(cmd *cobra.Command) (*state.Files, error) {
	if a.config.From != "" && !inProject() {
		return nil, nil
	}
	return a.findProject(cmd)
}

func (a *app) printTrace(ctx context.Context, recording *trace.Recording, query trace.Query) error {
	if a.config.Output == "json" {
		encoder := trace.NewEncoder(a.ui.Out)
		return recording.Read(ctx, query, func(e trace.Entry) error { return encoder.Encode(e) })
	}
	return recording.Read(ctx, query, trace.Printer{To: a.ui.Out, Palette: a.ui.OutColour, Verbose: a.config.Verbose}.Print)
}
