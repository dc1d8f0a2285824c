package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
	"github.com/ctrldev/ctrldev/internal/state"
)

// ErrCompile is behind the go command's refusal to build the manager.
var ErrCompile = errors.New("the manager does not compile")

// Target is a main package to compile.
type Target struct {
	// Package is its directory, from Root.
	Package string
	Options
}

// Options say how to compile. Targets that have the same are compiled by one go command.
type Options struct {
	Root string
	// Tags are separated by commas.
	Tags string
	// Ldflags follow ctrldev's own.
	Ldflags  string
	Platform Platform
	// Debug keeps symbols and file paths, whatever GOFLAGS says, and the variables of the project's own modules.
	// With DebugAll it keeps those of all packages.
	Debug, DebugAll bool
	// OnHost asks for a Binary that is Diverted, if that can be had.
	OnHost bool
	// AnyImage asks for a Binary that needs no C library of its image, and Zones for one that has the time zones in it.
	AnyImage, Zones bool
	// Cover asks for a Binary that counts the statements that it runs.
	Cover bool
	// Dir takes the binaries. If one is up to date there, Go does not link it.
	Dir string
}

// compile is go build.
func (o Options) compile(ctx context.Context, packages []string) ([]Binary, error) {
	// A cancelled go command leaves its work directory, and a half-linked binary in it.
	if err := os.RemoveAll(o.work()); err != nil {
		return nil, err
	}
	o.OnHost = o.OnHost && !usersOverlay()
	flags, err := o.flags(ctx, packages)
	if err == nil && len(packages) == 1 {
		err = o.goBuild(ctx, flags, o.path(packages[0]), packages)
	} else if err == nil {
		err = o.goBuildSeveral(ctx, flags, packages)
	}
	if err != nil && o.OnHost && strings.Contains(err.Error(), divert.FileName) {
		o.OnHost = false
		return o.compile(ctx, packages)
	} else if err != nil {
		return nil, compileError(ctx, err)
	}
	return o.identify(packages)
}

// usersOverlay is true if an overlay of ctrldev's would take the place of the user's.
func usersOverlay() bool { return strings.Contains(os.Getenv("GOFLAGS"), "-overlay") }

func (o Options) identify(packages []string) (binaries []Binary, err error) {
	for _, pkg := range packages {
		binary, err := Identify(o.path(pkg))
		if err != nil {
			return nil, err
		}
		binaries = append(binaries, binary)
	}
	return binaries, nil
}

func (o Options) work() string { return filepath.Join(o.Dir, "work") }

// path is where the binary of a package is kept.
func (o Options) path(pkg string) string {
	name := "manager-" + state.Digest(pkg, o.Tags, o.Ldflags, strconv.FormatBool(o.AnyImage), strconv.FormatBool(o.Zones)) + "-" + o.Platform.String()
	if o.Debug {
		name += "-debug"
	}
	if o.Cover {
		name += "-cover"
	}
	if o.OnHost {
		name += divertedSuffix
	}
	return filepath.Join(o.Dir, name)
}

// flags returns those of a go command, and writes the files that they name.
func (o Options) flags(ctx context.Context, packages []string) (flags []string, err error) {
	// Stamping would relink after every commit, and runs git on each save.
	flags = []string{"-buildvcs=false", "-ldflags=-s -w " + o.Ldflags}
	if o.Debug {
		// Compressing the debug information costs more than copying it.
		flags = []string{"-buildvcs=false", "-ldflags=-compressdwarf=false " + o.Ldflags + " -s=false -w=false", "-trimpath=false"}
		flags = append(flags, DebugFlags(ctx, o.Root, o.DebugAll)...)
	}
	var overlay string
	switch {
	case o.OnHost:
		overlay, err = divert.Overlay(o.Dir, packages...)
	case o.Zones && (usersOverlay() || o.Cover || !o.precedesTime()):
		o.Tags += ",timetzdata"
	case o.Zones:
		overlay, err = o.zonesOverlay(ctx, packages)
	}
	if o.Cover && err == nil {
		var more []string
		more, err = o.coverFlags(packages)
		flags = append(flags, more...)
	} else if overlay != "" {
		flags = append(flags, overlay)
	}
	if o.Tags != "" {
		flags = append(flags, "-tags="+o.Tags)
	}
	return flags, errors.Join(err, state.MkdirAll(o.work()))
}

// cgoFails is a file that exists once the user's cgo has been found not to work for the project.
func (o Options) cgoFails() string { return filepath.Join(o.Dir, "cgo-fails") }

// cgo leaves it as the user has it, unless the image cannot run the result or that has been found to fail.
func (o Options) cgo() goCommand {
	if _, err := os.Stat(o.cgoFails()); o.AnyImage || err == nil && os.Getenv("CGO_ENABLED") == "" {
		return Go
	}
	return UsersGo
}

func (o Options) command(base goCommand) func(ctx context.Context, args ...string) *exec.Cmd {
	return func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := base(ctx, o.Root, o.Platform, args...)
		cmd.Env = append(cmd.Env, "GOTMPDIR="+o.work())
		cmd.Env = append(cmd.Env, DeferGC(cmd.Env, machine.Granted())...)
		return cmd
	}
}

func (o Options) goBuild(ctx context.Context, flags []string, output string, packages []string) error {
	args := slices.Concat([]string{"build", "-o", output}, flags, packages)
	err := proc.Run(o.command(o.cgo())(ctx, args...))
	if worthTryingWithoutCgo(err) && proc.Run(o.command(Go)(ctx, args...)) == nil {
		return state.WriteFile(o.cgoFails(), nil, 0o600)
	}
	return err
}

// goBuildSeveral has Go write into a directory, where it chooses the names. So a package whose name is taken needs a further command.
func (o Options) goBuildSeveral(ctx context.Context, flags, packages []string) error {
	listed, err := proc.Output(o.command(o.cgo())(ctx, slices.Concat([]string{"list", "-find", "-f", "{{.ImportPath}}"}, flags, packages)...))
	if err != nil {
		return err
	}
	dir := filepath.Join(o.work(), "binaries")
	if err := state.MkdirAll(dir); err != nil {
		return err
	}
	var now, outputs, later []string
	for i, importPath := range strings.Fields(string(listed)) {
		output := filepath.Join(dir, executableName(importPath))
		if slices.Contains(outputs, output) {
			later = append(later, packages[i])
			continue
		}
		now, outputs = append(now, packages[i]), append(outputs, output)
		// Without the last binary, Go links anew.
		_ = os.Link(o.path(packages[i]), output)
	}
	if err := o.goBuild(ctx, flags, dir+"/", now); err != nil {
		return err
	}
	for i, pkg := range now {
		// Renaming a link to its twin leaves both.
		if err := errors.Join(os.Rename(outputs[i], o.path(pkg)), os.RemoveAll(outputs[i])); err != nil {
			return err
		}
	}
	if len(later) == 0 {
		return nil
	}
	return o.goBuildSeveral(ctx, flags, later)
}

// executableName is what the go command calls the binary of a main package.
func executableName(importPath string) string {
	if prefix, major, ok := module.SplitPathVersion(importPath); ok && strings.HasPrefix(major, "/") {
		importPath = prefix
	}
	return path.Base(importPath)
}

func compileError(ctx context.Context, err error) error {
	var child *proc.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return cmp.Or(FindGo(), err)
	case errors.As(err, &child) && child.Output != "":
		return failure.Hint(fmt.Errorf("%w:\n%s", ErrCompile, proc.Indent(child.Output)), "fix the code above")
	}
	return err
}
