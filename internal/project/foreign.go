package project

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/kballard/go-shellquote"

	"github.com/ctrldev/ctrldev/internal/build/fileset"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// Foreign is a manager that is no Go program of the project.
type Foreign struct {
	// Runtime is set for a Helm or an Ansible operator.
	Runtime sdk.Runtime
	// Command runs any other on the host, as the key of that name says.
	Command []string
	// Dockerfile is empty if it has no image.
	Dockerfile string

	root      string
	watch     []string
	buildArgs map[string]string
}

// Title says what it is, with its article.
func (f *Foreign) Title() string {
	if f.Runtime != "" {
		return f.Runtime.Title()
	}
	return "no Go program of this project"
}

// RunsOnHost is false of one that only has an image.
func (f *Foreign) RunsOnHost() bool { return f.Runtime != "" || len(f.Command) > 0 }

// ShellLine returns Command for a script. A plain one takes the shell's place, so that signals reach it.
func (f *Foreign) ShellLine() (string, error) {
	command := f.Command
	if len(command) == 1 {
		line := strings.TrimSpace(command[0])
		words, err := shellquote.Split(line)
		if err != nil {
			return "", failure.Hint(failure.Usage("the command `%s` under `managers` is no line of shell: %w", line, err), "correct its quotation marks")
		} else if strings.ContainsAny(line, "$`;&|<>(){}*?~#\n") || strings.Contains(words[0], "=") || words[0] == "exec" {
			return line, nil
		}
		command = words
	}
	program := command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(f.root, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", failure.Hint(fmt.Errorf("the manager's command cannot be run: %w", err), "install it, or correct the command under `managers` in ctrldev.yaml")
	}
	return "exec " + shellescape.QuoteCommand(command), nil
}

// findForeign settles whether the main manager is not in Go. goErr is why no Go program is that manager, if none is.
func (p *Project) findForeign(candidates []mainPackage, goErr error) (found bool, err error) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(main mainPackage) bool {
		return main.Package == nil || asidePath.MatchString(main.dir) && main.builtBy(p.dockerfile.builds) == nil
	})
	// A program that runs no controller itself may be a tool, or leave them to a library.
	surelyGo := slices.ContainsFunc(candidates, func(main mainPackage) bool { return main.strength >= runsInformers })
	var entry config.Manager
	if len(p.Config.Managers) > 0 && (goErr != nil && !surelyGo || p.Config.Managers[0].Unnamed()) {
		entry = p.Config.Managers[0]
	}
	byImage, _ := sdk.OfImage(p.dockerfile.base)
	runtime := cmp.Or(byImage, sdk.OfWatches(p.Root))
	var evidence string
	switch {
	case p.Config.Main != "":
		return false, nil
	case entry.Foreign():
		evidence = bySetting
	case runtime != "" && isFile(p.abs(sdk.WatchesFile)) && !surelyGo && (len(candidates) == 0 || byImage != ""):
		evidence = "it has " + sdk.WatchesFile
	case p.tree.Module.IsGo():
		return false, nil
	case p.dockerfile.name == "":
		return false, p.nothingToRun()
	default:
		evidence = "there is no go.mod"
	}
	if p.Foreign, err = p.foreign(entry, true); err != nil {
		return false, err
	}
	p.find(Finding{Subject: "manager", Value: p.describe(p.Foreign), Evidence: evidence, Setting: "managers"})
	if p.Foreign.Runtime != "" {
		version, evidence := p.Foreign.Read().Version()
		p.find(Finding{Subject: "runtime", Value: p.Foreign.Runtime.Program() + " " + version, Evidence: evidence})
	}
	return true, nil
}

func (p *Project) nothingToRun() error {
	err := errors.New("the project has no go.mod, no Dockerfile and no " + sdk.WatchesFile + " with a chart, a role or a playbook")
	if below := rootsBelow(p.Root); len(below) > 0 {
		return failure.Hint(err, "name the operator's directory with -C; below here: %s", list(below))
	}
	return failure.Hint(err, "say what runs the manager in %s, as in `managers: [{command: python3 main.py}]`", config.FileName)
}

// Rest stands for what an image's Dockerfile copies beside its Go programs, so that those files can be watched too.
func (p *Project) Rest(image Image) *Foreign {
	rest := &Foreign{Dockerfile: image.Dockerfile, root: p.Root}
	if len(image.Programs) > 0 {
		rest.watch = []string{"!**/*.go"}
	}
	return rest
}

// foreign reads an entry of `managers`. The main manager has the project's own Dockerfile and watches without being told.
func (p *Project) foreign(entry config.Manager, main bool) (*Foreign, error) {
	f := &Foreign{Command: entry.Command, root: p.Root, watch: entry.Watch}
	switch {
	case entry.Dockerfile != "" && !isFile(p.abs(entry.Dockerfile)):
		return nil, failure.Hint(failure.Usage("`managers` has the dockerfile %s, which does not exist", entry.Dockerfile), "give its path from the project's root")
	case entry.Dockerfile != "":
		f.Dockerfile = p.abs(entry.Dockerfile)
	case main && p.dockerfile.name != "":
		f.Dockerfile, f.buildArgs = p.abs(p.dockerfile.name), p.dockerfile.buildArgs
	}
	if main && len(entry.Command) == 0 && entry.Dockerfile == "" && isFile(p.abs(sdk.WatchesFile)) {
		byImage, _ := sdk.OfImage(p.dockerfile.base)
		f.Runtime = cmp.Or(byImage, sdk.OfWatches(p.Root))
	}
	if f.Dockerfile == "" && !f.RunsOnHost() {
		return nil, failure.Hint(failure.Usage("`managers` says which files to watch, and not what to run"), "give that item the key command or dockerfile")
	}
	_, err := fileset.New(p.Root, entry.Watch...)
	return f, err
}

func (p *Project) describe(f *Foreign) string {
	var ways []string
	if f.Runtime != "" {
		return f.Runtime.Title()
	}
	if len(f.Command) > 0 {
		ways = append(ways, "`"+strings.TrimSpace(strings.Join(f.Command, " "))+"` on the host")
	}
	if f.Dockerfile != "" {
		ways = append(ways, "the image of "+p.tree.Rel(f.Dockerfile)+" in a pod")
	}
	return strings.Join(ways, ", or ")
}
