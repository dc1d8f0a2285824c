package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	organisation = "github.com/operator-framework"
	// firstApart is the release since which ansible-operator has a repository of its own.
	firstApart = "v1.32.0"
	// off, for a mirror, forbids downloads.
	off = "off"

	maxProgram, maxChecksums = 512 << 20, 1 << 20
)

var statedVersion = regexp.MustCompile(`version: "(v[^"+]+)`)

// Release is a runtime at a version, for the host.
type Release struct {
	Runtime
	Version string
}

func (r Release) String() string { return r.Program() + " " + r.Version }

// origin returns the repository that has the release, and the name of its checksums there.
func (r Release) origin() (repository, checksums string) {
	if r.Runtime == Ansible && semver.Compare(r.Version, firstApart) >= 0 {
		return "ansible-operator-plugins", "ansible-operator-plugins_" + strings.TrimPrefix(r.Version, "v") + "_checksums.txt"
	}
	return "operator-sdk", "checksums.txt"
}

// Source is what it is built from.
func (r Release) Source() build.Controller {
	repository, _ := r.origin()
	module := organisation + "/" + repository
	return build.Controller{Module: module, Version: r.Version, Package: module + "/cmd/" + r.Program()}
}

// Store gets the runtimes' programs, and keeps them.
type Store struct {
	Home state.Home
	UI   *term.UI
	// Mirror takes the place of the address of Operator Framework's repositories.
	Mirror string
	// Root is the project's, whose Makefile puts the program into bin.
	Root string
}

// path keeps each mirror's programs apart, since a repository may name one.
func (s Store) path(r Release, source string) string {
	return filepath.Join(s.Home.Cache, "tools", r.Program()+"-"+build.Host().String()+"-"+state.Digest(r.Version, source), r.Program())
}

func (s Store) mirror() string {
	return strings.TrimSuffix(cmp.Or(s.Mirror, "https://"+organisation), "/")
}

// Find returns the program if this machine has it at that version, and else "" and one that it has at another, if any.
func (s Store) Find(ctx context.Context, r Release) (exact string, other Installed) {
	for _, kept := range []string{s.path(r, s.mirror()), s.path(r, "")} {
		if _, err := os.Stat(kept); err == nil {
			return kept, other
		}
	}
	for _, name := range []string{filepath.Join(s.Root, "bin", r.Program()), r.Program()} {
		if found := installed(ctx, name); found.Version == r.Version {
			return found.Path, other
		} else if other.Path == "" {
			other = found
		}
	}
	return "", other
}

// Installed is a program that the user has put in place.
type Installed struct{ Path, Version string }

func installed(ctx context.Context, name string) Installed {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	path, err := exec.LookPath(name)
	if err != nil {
		return Installed{}
	}
	text, err := proc.Output(proc.Command(ctx, path, "version"))
	if err != nil {
		return Installed{}
	} else if match := statedVersion.FindSubmatch(text); match != nil {
		return Installed{path, string(match[1])}
	}
	return Installed{path, "an unknown version"}
}

// Program returns the path of a release. What this machine lacks is downloaded, or else built. If neither can be done, another version will do.
func (s Store) Program(ctx context.Context, r Release) (string, error) {
	exact, other := s.Find(ctx, r)
	if exact != "" {
		return exact, nil
	}
	path, downloadErr := s.download(ctx, r)
	if downloadErr == nil || ctx.Err() != nil {
		return path, ctx.Err()
	}
	s.UI.Debugf("%s is not downloaded: %v", r, downloadErr)
	path, buildErr := s.build(ctx, r)
	switch {
	case buildErr == nil || ctx.Err() != nil:
		return path, ctx.Err()
	case other.Path != "":
		s.UI.Warnf("%s can be neither downloaded nor built, so %s runs in its place, at %s", r, other.Path, other.Version)
		return other.Path, nil
	}
	causes := proc.Indent(downloadErr.Error() + "\n" + proc.LastLines(buildErr.Error(), 4))
	return "", failure.Hint(fmt.Errorf("%s can be neither downloaded nor built:\n%s", r, causes),
		"put %s on PATH or into the project's bin, name a mirror with --sdk-mirror, or use `--cluster kind`, where it runs in its image", r.Program())
}

func (s Store) download(ctx context.Context, r Release) (string, error) {
	if s.Mirror == off {
		return "", errors.New("--sdk-mirror is off")
	}
	step := s.UI.Step("Downloading %s", r)
	defer step.Close()
	repository, checksums := r.origin()
	get := func(name string, limit int64) ([]byte, error) {
		address, err := download.Parse(s.mirror() + "/" + repository + "/releases/download/" + r.Version + "/" + name)
		if err != nil {
			return nil, err
		}
		return address.Get(ctx, limit)
	}
	list, err := get(checksums, maxChecksums)
	if err != nil {
		return "", err
	}
	name, words := r.Program()+"_"+build.Host().OS+"_"+build.Host().Arch, strings.Fields(string(list))
	listed := slices.Index(words, name)
	if listed < 1 {
		return "", fmt.Errorf("its %s does not list %s", checksums, name)
	}
	program, err := get(name+"#sha256="+words[listed-1], maxProgram)
	if err != nil {
		return "", err
	}
	path := s.path(r, s.mirror())
	if err := state.WriteFile(path, program, 0o700); err != nil {
		return "", err
	}
	step.Done("Downloaded %s", r)
	return path, nil
}

func (s Store) build(ctx context.Context, r Release) (string, error) {
	if err := build.FindGo(); err != nil {
		return "", err
	}
	step := s.UI.Step("Building %s from its Go module, once", r)
	defer step.Close()
	source := r.Source()
	path, stamp := s.path(r, ""), fmt.Sprintf("-X %s/internal/version.Version=%s -X %[1]s/internal/version.GitVersion=%[2]s", source.Module, r.Version)
	if err := source.Build(ctx, path, stamp); err != nil {
		return "", err
	}
	step.Done("Built %s", r)
	return path, nil
}
