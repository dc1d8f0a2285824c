package envtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"

	"github.com/ctrldev/ctrldev/internal/build"
)

const (
	// ChecksumsName is the file of a release of ctrldev that has the SHA-256 of each of the others.
	ChecksumsName = "checksums.txt"

	latestRelease = "https://github.com/ctrldev/ctrldev/releases/latest/download"
)

// PublishedName is the name of the archive in ctrldev's releases that has the controller manager of a minor version.
// That program is the scheduler too.
func PublishedName(release versions.Concrete, platform build.Platform) string {
	return fmt.Sprintf("kube-controllers-%d.%d-%s.tar.gz", release.Major, release.Minor, platform)
}

// fromPublished fetches the controller manager, the scheduler or both from ctrldev's newest release, in the directory work.
func (s *Store) fromPublished(ctx context.Context, release versions.Concrete, programs []Program, work string, staged Assets) error {
	dir, err := parseAddress(s.published)
	if err != nil {
		return err
	}
	step := s.ui.Step("Downloading %s %d.%d", names(programs), release.Major, release.Minor)
	defer step.Close()
	checksums, err := s.getText(ctx, dir.JoinPath(ChecksumsName))
	if err != nil {
		return err
	}
	name := PublishedName(release, build.Host())
	sum := regexp.MustCompile(`(?m)^([[:xdigit:]]{64})  ` + regexp.QuoteMeta(name) + `$`).FindSubmatch(checksums)
	if sum == nil {
		return fmt.Errorf("%s lists no %s", dir.JoinPath(ChecksumsName), name)
	}
	unpacked, err := s.unpack(ctx, archive{dir.JoinPath(name), sha256.New(), string(sum[1])}, step, work, ControllerManager)
	if err != nil {
		return err
	}
	for _, program := range programs {
		if err := os.Link(unpacked.Path(ControllerManager), staged.Path(program)); err != nil {
			return err
		}
	}
	step.Done("Downloaded %s %d.%d", names(programs), release.Major, release.Minor)
	return nil
}
