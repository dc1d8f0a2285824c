package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/web"
	"github.com/ctrldev/ctrldev/internal/workspace"
)

func newUICommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a page of the operator's objects, timeline, log and metrics",
		Long: `Serve a page of the loop's state, the custom resources, the timeline, the log and the metrics, until Ctrl-C.

dev and debug serve the same page. With --from, ui shows a file that trace --save has written, and needs no cluster.`,
		Example: `  ctrldev ui
  ctrldev ui --from run.trace`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := a.servePage(cmd)
			if err != nil {
				return err
			}
			defer page.Close()
			address := struct {
				URL string `json:"url"`
			}{page.URL()}
			if err := a.report(address, func() { workspace.PrintPage(a.ui, page) }); err != nil {
				return err
			}
			a.ui.Infof("Ctrl-C stops serving it.")
			<-cmd.Context().Done()
			return cmd.Context().Err()
		},
	}
	a.addFromFlag(cmd)
	a.addPageFlag(cmd)
	a.addOutputFlag(cmd)
	return cmd
}

func (a *app) servePage(cmd *cobra.Command) (*web.Server, error) {
	files, err := a.findProjectUnlessSaved(cmd)
	if err != nil {
		return nil, err
	}
	if a.config.From != "" {
		return web.ServeSaved(cmd.Context(), a.config.UIPort, a.config.From)
	}
	w := a.workspace(files)
	if _, err := w.Kubeconfig(); err != nil {
		return nil, err
	}
	return w.Page(cmd.Context())
}

func (a *app) addPageFlag(cmd *cobra.Command) {
	cmd.Flags().IntVar(&a.config.UIPort, "ui-port", 0, "`PORT` on 127.0.0.1 to serve the page on (default any free one)")
}
