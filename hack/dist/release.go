package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	checksumsName = envtest.ChecksumsName
	// buildTags are the Makefile's BUILD_TAGS.
	buildTags   = "-tags=disable_grpc_modules"
	noticesName = "THIRD_PARTY_LICENSES"
)

// release packages the program main of the module in root.
type release struct {
	ui              *term.UI
	root, main      string
	versionVariable string
	dir, version    string
	// kubernetes, if set, is the version whose controllers are packaged instead.
	kubernetes string
	// helpers, if set, builds the programs that the main one carries.
	helpers func(context.Context, state.Home, build.Platform) ([]string, error)
}

// write replaces the archives in r.dir with those of the named platforms. If one fails, nothing changes.
func (r release) write(ctx context.Context, names []string) error {
	platforms, err := choosePlatforms(names)
	if err != nil {
		return err
	}
	if r.version != "" && semver.Canonical(r.version)+semver.Build(r.version) != r.version {
		return failure.Usage("VERSION is %q; it must be a version such as v1.2.3", r.version)
	}
	scratch, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	archive := r.archive
	if r.kubernetes != "" {
		archive = r.controllersArchive
	}
	files := map[string][]byte{}
	for _, platform := range platforms {
		name, content, err := archive(ctx, platform, scratch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		files[name] = content
		files[checksumsName] = fmt.Appendf(files[checksumsName], "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	return r.publish(files)
}

func supportedPlatforms() []build.Platform {
	return []build.Platform{
		{OS: "darwin", Arch: "amd64"}, {OS: "darwin", Arch: "arm64"},
		{OS: "linux", Arch: "amd64"}, {OS: "linux", Arch: "arm64"},
	}
}

// choosePlatforms reads names such as linux-arm64 and host. No names stand for all.
func choosePlatforms(names []string) ([]build.Platform, error) {
	wanted := map[build.Platform]bool{}
	for _, name := range names {
		system, arch, _ := strings.Cut(name, "-")
		platform := build.Platform{OS: system, Arch: arch}
		if name == "host" {
			platform = build.Host()
		}
		if !slices.Contains(supportedPlatforms(), platform) {
			return nil, failure.Usage("PLATFORMS has %q; it takes host, or any of %v", name, supportedPlatforms())
		}
		wanted[platform] = true
	}
	return slices.DeleteFunc(supportedPlatforms(), func(p build.Platform) bool { return len(names) > 0 && !wanted[p] }), nil
}

// archiveName has no version in it, so that the newest release has a fixed address.
func (r release) archiveName(platform build.Platform) string {
	return path.Base(r.main) + "-" + platform.String() + ".tar.gz"
}

func (r release) archive(ctx context.Context, platform build.Platform, scratch string) (name string, archive []byte, err error) {
	name = r.archiveName(platform)
	step := r.ui.Step("Building %s", name)
	defer step.Close()
	licence, err := os.ReadFile(filepath.Join(r.root, "LICENSE"))
	if err != nil {
		return "", nil, err
	}
	notices, err := thirdPartyLicences(ctx, r.root, r.main, platform)
	if err != nil {
		return "", nil, err
	}
	output := filepath.Join(scratch, path.Base(r.main))
	carrying, err := r.carry(ctx, platform, scratch)
	if err != nil {
		return "", nil, err
	}
	flags := append(carrying, buildTags, "-ldflags=-s -w -X "+r.versionVariable+"="+r.version, "-o", output)
	if err := proc.Run(build.Go(ctx, r.root, platform, slices.Concat([]string{"build"}, flags, []string{r.main})...)); err != nil {
		return "", nil, err
	}
	program, err := os.ReadFile(output)
	if err != nil {
		return "", nil, err
	}
	archive, err = pack(
		member{path.Base(r.main), 0o755, program},
		member{"LICENSE", 0o644, licence},
		member{noticesName, 0o644, notices},
	)
	if err == nil {
		step.Done("Built %s, %d MB", name, len(archive)/1e6)
	}
	return name, archive, err
}

// publish also removes the archives of an earlier run, which the new checksums would not cover.
func (r release) publish(files map[string][]byte) error {
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	earlier, _ := os.ReadFile(filepath.Join(r.dir, checksumsName))
	for _, name := range regexp.MustCompile(`[^/\s]+\.tar\.gz`).FindAllString(string(earlier), -1) {
		if err := os.RemoveAll(filepath.Join(r.dir, name)); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(r.dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
