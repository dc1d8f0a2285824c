package cli

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

func newDelveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlv",
		Short: "Attach Delve's terminal client to a running debug",
		Long: `Attach the Delve that is linked into ctrldev to "ctrldev debug" or "ctrldev test --debug".
Quitting detaches, and leaves the program running.`,
		Example: `  ctrldev dlv   # then: break FILE:LINE, continue, print req`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := a.findProject(cmd)
			if err != nil {
				return err
			}
			port, err := chooseDebugPort(files.DebugPorts(), a.config.Port, cmd.Flags().Changed("port"))
			if err != nil {
				return err
			}
			client := proc.Tool(cmd.Context(), "dlv", "connect", fmt.Sprintf("127.0.0.1:%d", port))
			// It takes this process's place, because to Delve, Ctrl-C means pause.
			return syscall.Exec(client.Path, client.Args, client.Environ())
		},
	}
	cmd.Flags().IntVar(&a.config.Port, "port", debug.DefaultPort, "`PORT` to attach to, if this project is being debugged on several")
	return cmd
}

// chooseDebugPort keeps to the project's own, since attaching halts whatever is behind a port.
func chooseDebugPort(own []int, preferred int, named bool) (int, error) {
	switch {
	case len(own) == 0:
		return 0, failure.Hint(errors.New("this project is not being debugged"), "start `ctrldev debug` or `ctrldev test --debug` in another terminal")
	case slices.Contains(own, preferred):
		return preferred, nil
	case len(own) == 1 && !named:
		return own[0], nil
	default:
		return 0, failure.Hint(failure.Usage("this project is not being debugged on port %d", preferred), "give --port one of %v", own)
	}
}
