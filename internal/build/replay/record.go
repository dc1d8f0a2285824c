package replay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
)

// errChanged is for an edit that the go command must see.
var errChanged = errors.New("more than the code of Go files has changed")

// Build is a call of go build.
type Build struct {
	// Go returns a go command in the module's directory. The compiler and the linker get its environment too.
	Go func(ctx context.Context, args ...string) *exec.Cmd
	// Mains are the directories of main packages.
	Flags, Mains []string
}

// Recording can repeat a Build. It is not safe for concurrent use.
type Recording struct {
	Build
	// work takes what is compiled.
	work string
	// packages have each after its imports.
	packages []*goPackage
	byPath   map[string]*goPackage
	// programs has the package of each of Mains.
	programs map[string]*goPackage
	// settings are the go command's variables, and outline the digest of those, moduleFiles and each package's outline.
	settings    map[string]string
	moduleFiles []string
	outline     string
}

type goPackage struct {
	ImportPath, Dir string
	// Export is its compiled code: in Go's cache, until it is compiled here.
	Export                 string
	Standard               bool
	Match                  []string
	Imports, EmbedPatterns []string
	ImportMap              map[string]string
	Module                 struct{ GoMod string }

	recipe
	// code is the digest of its files as they were last read, and compiledFrom that of all that Export was made from.
	code, compiledFrom string
	// surface is the digest of what other packages see of it, or empty while that is as it was in Go's cache.
	surface, recordedSurface string
}

// Record compiles whatever Go's cache lacks, and notes how. work is a directory for the Recording alone,
// and an earlier one that has used it is void.
func Record(ctx context.Context, b Build, work string) (*Recording, error) {
	// What is recorded must be of one state of the files, so they are read before and after.
	before, r := &Recording{Build: b}, &Recording{Build: b, work: work}
	if err := before.list(ctx, false); err != nil {
		return nil, err
	}
	var script strings.Builder
	cmd := b.Go(ctx, slices.Concat([]string{"build", "-a", "-n", "-o", work + "/"}, b.Flags, b.Mains)...)
	cmd.Stderr = &script
	if err := proc.Run(cmd); err != nil {
		return nil, err
	}
	if err := r.list(ctx, true); err != nil {
		return nil, err
	}
	if r.outline != before.outline || !slices.EqualFunc(r.packages, before.packages, func(a, b *goPackage) bool { return a.code == b.code }) {
		return nil, errChanged
	}
	recipes := parseScript(script.String())
	for _, p := range r.packages {
		p.recipe, p.compiledFrom = recipes[p.ImportPath], r.inputsOf(p)
	}
	return r, os.RemoveAll(work)
}

func (r *Recording) list(ctx context.Context, compiled bool) error {
	args := []string{"list", "-deps", "-json=ImportPath,Dir,Standard,Match,Imports,EmbedPatterns,ImportMap,Module,Export", fmt.Sprint("-export=", compiled)}
	listed, err := proc.Output(r.Go(ctx, slices.Concat(args, r.Flags, r.Mains)...))
	if err != nil {
		return err
	}
	// Each module of a workspace has a say in the versions, even if none of its packages is used.
	goMods, err := proc.Output(r.Go(ctx, "list", "-m", "-f", "{{.GoMod}}"))
	if err != nil {
		return err
	}
	r.moduleFiles = strings.Split(strings.TrimSpace(string(goMods)), "\n")
	r.byPath, r.programs = map[string]*goPackage{}, map[string]*goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		p := &goPackage{}
		if err := decoder.Decode(p); err != nil {
			return err
		}
		r.packages, r.byPath[p.ImportPath] = append(r.packages, p), p
		for _, main := range p.Match {
			r.programs[main] = p
		}
		if p.Module.GoMod != "" && !slices.Contains(r.moduleFiles, p.Module.GoMod) {
			r.moduleFiles = append(r.moduleFiles, p.Module.GoMod)
		}
	}
	r.outline, err = r.look(ctx)
	return err
}

// look reads the files that can change. It notes each package's code, and returns the outline.
func (r *Recording) look(ctx context.Context) (string, error) {
	settings, err := proc.Output(r.Go(ctx, "env", "-json", "GOENV", "GOWORK", "GOVERSION", "GOROOT", "GOMODCACHE", "GOFLAGS",
		"GOEXPERIMENT", "GOFIPS140", "GOAMD64", "GOARM64", "CGO_ENABLED"))
	if err := errors.Join(err, json.Unmarshal(settings, &r.settings)); err != nil {
		return "", err
	}
	// These lead the go command to files that are not looked at here.
	if flags := r.settings["GOFLAGS"]; strings.Contains(flags, "-overlay") || strings.Contains(flags, "-pgo") {
		return "", errChanged
	}
	editable := func(path string) bool { return !strings.HasPrefix(path, r.settings["GOMODCACHE"]+"/") }
	outline := sha256.New()
	add(outline, "settings", settings)
	addFiles(outline, r.settings["GOENV"])
	for _, file := range append(slices.Clone(r.moduleFiles), r.settings["GOWORK"]) {
		if editable(file) {
			addFiles(outline, file, strings.TrimSuffix(file, ".mod")+".sum", filepath.Join(filepath.Dir(file), "vendor", "modules.txt"))
		}
	}
	for _, p := range r.packages {
		if !p.Standard && editable(p.Dir) {
			now := readSources(p.Dir, p.EmbedPatterns)
			p.code = now.code
			_, _ = io.WriteString(outline, now.outline)
		}
	}
	return string(outline.Sum(nil)), nil
}

// Current reports whether Run can still stand in for go build.
func (r *Recording) Current(ctx context.Context) bool {
	outline, err := r.look(ctx)
	return err == nil && outline == r.outline
}
