// Command ctrldev is the inner loop for people who write Kubernetes controllers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/cli"
	"github.com/ctrldev/ctrldev/internal/tools"
)

func main() {
	if status, ran := tools.Dispatch(); ran {
		os.Exit(status)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second Ctrl-C does not wait for the tidying up.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
