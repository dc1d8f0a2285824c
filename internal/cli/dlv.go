package cli

import (
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/proc"
)

func newDelveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlv",
		Short: "Attach Delve's terminal client to a running debug",
		Long: `Attach the Delve that is linked into ctrldev to "ctrldev debug" or "ctrldev test --debug".
To leave the manager running, answer n when it asks on quitting.`,
		Example: `  ctrldev dlv   # then: break FILE:LINE, continue, print req`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := a.findProject(cmd); err != nil {
				return err
			}
			client := proc.Tool(cmd.Context(), "dlv", "connect", fmt.Sprintf("127.0.0.1:%d", a.config.Port))
			// It takes this process's place, because to Delve, Ctrl-C means pause.
			return syscall.Exec(client.Path, client.Args, client.Environ())
		},
	}
	cmd.Flags().IntVar(&a.config.Port, "port", debug.DefaultPort, "`PORT` on 127.0.0.1 that Delve listens on")
	return cmd
}
