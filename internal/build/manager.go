package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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

// divertedSuffix ends the name of a binary that was linked with divert's overlay.
const divertedSuffix = "-host"

// ErrCompile is behind the go command's refusal to build the manager.
var ErrCompile = errors.New("the manager does not compile")

// Binary is a compiled manager.
type Binary struct {
	// Path is replaced by the next build, so a runner links or copies it.
	Path string
	// ID changes exactly when the code does.
	ID string
	// Diverted says that it heeds divert.Variable, and takes $HOSTNAME for the host's name.
	Diverted bool
}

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
	// AnyImage asks for a Binary that needs nothing of its image: neither a C library nor time zones.
	AnyImage bool
	// Dir takes the binaries. If one is up to date there, Go does not link it.
	Dir string
}

// Managers returns a Binary for each target. A compile error lists the compiler's files and lines.
func Managers(ctx context.Context, targets []Target) ([]Binary, error) {
	built := map[Target]Binary{}
	var binaries []Binary
	for _, target := range targets {
		if _, done := built[target]; !done {
			var packages []string
			for _, other := range targets {
				if other.Options == target.Options && !slices.Contains(packages, other.Package) {
					packages = append(packages, other.Package)
				}
			}
			together, err := target.compile(ctx, packages)
			if err != nil {
				return nil, err
			}
			for i, pkg := range packages {
				built[Target{pkg, target.Options}] = together[i]
			}
		}
		binaries = append(binaries, built[target])
	}
	return binaries, nil
}

func (o Options) compile(ctx context.Context, packages []string) (binaries []Binary, err error) {
	// A cancelled go command leaves its work directory, and a half-linked binary in it.
	if err := errors.Join(os.RemoveAll(o.work()), state.MkdirAll(o.work())); err != nil {
		return nil, err
	}
	var overlay string
	switch {
	case strings.Contains(os.Getenv("GOFLAGS"), "-overlay"):
		// A second overlay would take the place of the user's.
		if o.OnHost = false; o.AnyImage {
			o.Tags += ",timetzdata"
		}
	case o.OnHost:
		overlay, err = divert.Overlay(o.Dir, packages...)
	case o.AnyImage:
		overlay, err = o.zonesOverlay(ctx, packages)
	}
	if err != nil {
		return nil, err
	}
	flags := o.flags(ctx)
	if overlay != "" {
		flags = append(flags, overlay)
	}
	if len(packages) == 1 {
		err = o.goBuild(ctx, flags, o.path(packages[0]), packages)
	} else {
		err = o.goBuildSeveral(ctx, flags, packages)
	}
	if err != nil && o.OnHost && strings.Contains(err.Error(), divert.FileName) {
		o.OnHost = false
		return o.compile(ctx, packages)
	} else if err != nil {
		return nil, compileError(ctx, err)
	}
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
	name := "manager-" + state.Digest(pkg, o.Tags, o.Ldflags, strconv.FormatBool(o.AnyImage)) + "-" + o.Platform.String()
	if o.Debug {
		name += "-debug"
	}
	if o.OnHost {
		name += divertedSuffix
	}
	return filepath.Join(o.Dir, name)
}

func (o Options) flags(ctx context.Context) []string {
	// Stamping would relink after every commit, and runs git on each save.
	flags := []string{"-buildvcs=false"}
	if o.Tags != "" {
		flags = append(flags, "-tags="+o.Tags)
	}
	if !o.Debug {
		return append(flags, "-ldflags=-s -w "+o.Ldflags)
	}
	// Compressing the debug information costs more than copying it.
	flags = append(flags, "-ldflags=-compressdwarf=false "+o.Ldflags+" -s=false -w=false", "-trimpath=false")
	return append(flags, DebugFlags(ctx, o.Root, o.DebugAll)...)
}

// goBuild leaves cgo as the user has it, unless the image cannot run the result or that has been found to fail.
func (o Options) goBuild(ctx context.Context, flags []string, output string, packages []string) error {
	run := func(command goCommand) error {
		cmd := command(ctx, o.Root, o.Platform, slices.Concat([]string{"build", "-o", output}, flags, packages)...)
		cmd.Env = append(cmd.Env, "GOTMPDIR="+o.work())
		cmd.Env = append(cmd.Env, DeferGC(cmd.Env, machine.Granted())...)
		return proc.Run(cmd)
	}
	cgoFails := filepath.Join(o.Dir, "cgo-fails")
	if _, err := os.Stat(cgoFails); o.AnyImage || err == nil && os.Getenv("CGO_ENABLED") == "" {
		return run(Go)
	}
	err := run(UsersGo)
	if worthTryingWithoutCgo(err) && run(Go) == nil {
		return state.WriteFile(cgoFails, nil, 0o600)
	}
	return err
}

// goBuildSeveral has Go write into a directory, where it chooses the names. So a package whose name is taken needs a further command.
func (o Options) goBuildSeveral(ctx context.Context, flags, packages []string) error {
	listed, err := proc.Output(Go(ctx, o.Root, o.Platform, slices.Concat([]string{"list", "-find", "-f", "{{.ImportPath}}"}, flags, packages)...))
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

// Identify returns the Binary that is now at path, and finishes one whose build was cancelled just after linking.
func Identify(path string) (Binary, error) {
	// A manager that cannot be diverted still runs, and its runner says what it lacks.
	diverted := strings.HasSuffix(path, divertedSuffix) && divert.Apply(path) == nil
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Binary{Path: path, ID: hex.EncodeToString(hash.Sum(nil)[:8]), Diverted: diverted}, err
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
