package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// app is what every command works with. Flags are bound to the fields of config.
type app struct {
	ui      *term.UI
	config  config.Config
	home    state.Home
	args    []string
	dir     string
	started bool
	// usersOwn is config as the user's flags and variables left it, before a repository's file had its say.
	usersOwn config.Config
	// contextTyped says that --context came from the command line, and not from the environment.
	contextTyped bool
}

// start completes the flags from the environment and enters the directory of -C.
func (a *app) start(cmd *cobra.Command) error {
	// A completion that needs the project starts the command that it completes, once its flags are known.
	if err := a.findHome(); err != nil || cmd.Name() == cobra.ShellCompRequestCmd {
		return err
	}
	a.contextTyped = cmd.Flags().Changed("context")
	if err := setFromEnvironment(cmd.Flags()); err != nil {
		return err
	}
	if a.dir != "" {
		// As a shell's cd does, PWD keeps the links that were typed.
		typed, _ := filepath.Abs(a.dir)
		if err := cmp.Or(os.Chdir(a.dir), os.Setenv("PWD", typed)); err != nil {
			return failure.Usage("-C: %w", err)
		}
	}
	a.usersOwn = a.config
	a.ui.Verbose = a.config.Verbose
	return a.checkOutput()
}

func (a *app) findHome() (err error) {
	a.started = true
	a.home, err = state.FindHome()
	return err
}

// addOutputFlag gives -o to a command that reports.
func (a *app) addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&a.config.Output, "output", "o", "", "`FORMAT` of the result: text or json")
}

func (a *app) checkOutput() error {
	if output := a.config.Output; output != "" && output != "text" && output != "json" {
		return failure.Usage("--output is %q; it must be text or json", output)
	}
	return nil
}

// report writes result as JSON under -o json, and calls text otherwise.
func (a *app) report(result any, text func()) error {
	if a.config.Output == "json" {
		return a.ui.JSON(result)
	}
	text()
	return nil
}
