package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// run is one use of a Recording.
type run struct {
	*Recording
	cpus chan struct{}
	// compiled waits until a package is up to date, and starts on that at its first call.
	compiled map[string]func() error
}

// Run builds some of the Mains, and returns their binaries for the caller to move. They differ from
// those of go build only in their build IDs. It does not tell a compile error from any other failure.
func (r *Recording) Run(ctx context.Context, mains []string) (binaries []string, err error) {
	if !r.Current(ctx) {
		return nil, errChanged
	}
	now := &run{Recording: r, cpus: make(chan struct{}, runtime.GOMAXPROCS(0)), compiled: map[string]func() error{}}
	for _, p := range r.packages {
		now.compiled[p.ImportPath] = sync.OnceValue(func() error { return now.compile(ctx, p) })
	}
	for _, main := range mains {
		if p := r.programs[main]; p == nil || p.link == nil {
			return nil, fmt.Errorf("there is no plain way to link %s", main)
		}
		binaries = append(binaries, r.expand(r.programs[main].link.output()))
	}
	var linking errgroup.Group
	for _, main := range mains {
		linking.Go(func() error { return now.link(ctx, r.programs[main]) })
	}
	return binaries, linking.Wait()
}

// importsOf leaves out C, which is no package.
func (r *Recording) importsOf(p *goPackage) (imports []*goPackage) {
	for _, path := range p.Imports {
		if imported := r.byPath[path]; imported != nil {
			imports = append(imports, imported)
		}
	}
	return imports
}

// inputsOf is the digest of all that may vary of what the compiler reads for a package. Of an import that is only its surface,
// while the go command compiles a package again for any change in one.
func (r *Recording) inputsOf(p *goPackage) string {
	inputs := []string{p.code}
	for _, imported := range r.importsOf(p) {
		inputs = append(inputs, imported.surface)
	}
	return state.Digest(inputs...)
}

func (r *run) compile(ctx context.Context, p *goPackage) (err error) {
	var imports errgroup.Group
	for _, imported := range r.importsOf(p) {
		if !imported.Standard {
			imports.Go(r.compiled[imported.ImportPath])
		}
	}
	if err := imports.Wait(); err != nil {
		return err
	}
	inputs := r.inputsOf(p)
	if inputs == p.compiledFrom {
		return nil
	} else if p.compile == nil || len(p.ImportMap) > 0 {
		return fmt.Errorf("%s takes more than the compiler", p.ImportPath)
	}
	if p.recordedSurface == "" {
		if p.recordedSurface, err = surfaceOf(p.Export); err != nil {
			return err
		}
	}
	p.compiledFrom, p.Export = "", r.expand(p.compile.output())
	if err := r.execute(ctx, p.compile, p.compile.args, r.importsOf(p)); err != nil {
		return err
	}
	// The compiler may have read a later save, which the next one may undo.
	if p.code != "" && readSources(p.Dir, p.EmbedPatterns).code != p.code {
		return errChanged
	}
	if p.surface, err = surfaceOf(p.Export); err != nil {
		return err
	} else if p.surface == p.recordedSurface {
		p.surface = ""
	}
	p.compiledFrom = inputs
	return nil
}

// surfaceOf digests the export data of an archive, which is its first member but for a header with the build ID.
func surfaceOf(archive string) (string, error) {
	const sizeAt, sizeEnd, memberAt = 56, 66, 68
	data, err := os.ReadFile(archive)
	if err == nil && len(data) > memberAt && bytes.HasPrefix(data, []byte("!<arch>\n__.PKGDEF")) {
		size, _ := strconv.Atoi(strings.TrimSpace(string(data[sizeAt:sizeEnd])))
		if _, exported, found := bytes.Cut(data[memberAt:min(memberAt+size, len(data))], []byte("\n$$B\n")); found {
			return state.Digest(string(exported)), nil
		}
	}
	return "", cmp.Or(err, errors.New(archive+" is of an unknown form"))
}

func (r *run) link(ctx context.Context, main *goPackage) error {
	if err := r.compiled[main.ImportPath](); err != nil {
		return err
	}
	// The other programs' packages may still be compiling. The linker itself adds some of the standard library's.
	needed := map[*goPackage]bool{main: true}
	var linked []*goPackage
	var versions []string
	for _, p := range slices.Backward(r.packages) {
		if needed[p] || p.Standard {
			linked, versions = append(linked, p), append(versions, p.compiledFrom)
			for _, imported := range r.importsOf(p) {
				needed[imported] = true
			}
		}
	}
	args := slices.Clone(main.link.args)
	args[len(args)-1] = main.Export
	// The go command must not take the binary for one of its own. The same length keeps the same layout.
	const buildID = "-buildid="
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, buildID) }); i >= 0 {
		args[i] = (buildID + strings.Repeat(state.Digest(versions...), len(args[i])))[:len(args[i])]
	}
	return r.execute(ctx, main.link, args, linked)
}

func (r *Recording) expand(text string) string { return strings.ReplaceAll(text, "$WORK", r.work) }

// execute runs a command with these arguments, and tells it where the packages are now.
func (r *run) execute(ctx context.Context, c *command, args []string, packages []*goPackage) error {
	r.cpus <- struct{}{}
	defer func() { <-r.cpus }()
	importcfg := args[slices.Index(args, "-importcfg")+1]
	var config strings.Builder
	for _, p := range packages {
		if p.Export != "" {
			fmt.Fprintf(&config, "packagefile %s=%s\n", p.ImportPath, p.Export)
		}
	}
	for line := range strings.Lines(c.files[importcfg]) {
		if strings.HasPrefix(line, "modinfo ") {
			config.WriteString(line)
		}
	}
	err := errors.Join(state.MkdirAll(filepath.Dir(r.expand(c.output()))), os.WriteFile(r.expand(importcfg), []byte(config.String()), 0o600))
	if i := slices.Index(args, "-embedcfg"); i >= 0 {
		err = errors.Join(err, os.WriteFile(r.expand(args[i+1]), []byte(c.files[args[i+1]]), 0o600))
	}
	if err != nil {
		return err
	}
	like, cmd := r.Go(ctx), proc.Command(ctx, args[0])
	for _, arg := range args[1:] {
		// The script has a dot for the directory, even where that is only the start of another's name.
		if strings.HasPrefix(arg, ".") && strings.HasSuffix(arg, ".go") {
			arg = like.Dir + arg[1:]
		}
		cmd.Args = append(cmd.Args, r.expand(arg))
	}
	cmd.Dir, cmd.Env = like.Dir, like.Env
	for name, value := range r.settings {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, c.env...)
	return proc.Run(cmd)
}
