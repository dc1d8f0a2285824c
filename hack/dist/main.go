// Command dist builds the release archives and their checksums. `make dist` runs it.
package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/term"
)

func main() {
	r := release{
		ui:              term.New(os.Stdout, os.Stderr),
		root:            ".",
		main:            "./cmd/ctrldev",
		versionVariable: "github.com/ctrldev/ctrldev/internal/cli.releaseVersion",
		helpers:         helpers,
	}
	flag.StringVar(&r.dir, "dir", "dist", "where to write the archives")
	flag.StringVar(&r.version, "version", "", "what `ctrldev version` reports, instead of what Go derives from git")
	flag.StringVar(&r.kubernetes, "kubernetes", "", "package the controller manager and the scheduler of this minor `version`, instead of ctrldev")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.write(ctx, flag.Args())
	stop()
	if err != nil {
		r.ui.Error(err)
	}
	os.Exit(failure.ExitCode(err))
}
