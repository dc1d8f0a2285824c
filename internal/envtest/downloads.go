package envtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"
)

var leadingSHA256 = regexp.MustCompile(`^[[:xdigit:]]{64}\b`)

// downloadsServers reports whether the downloads are worth asking. Kubernetes publishes its servers for Linux only; a mirror may have more.
func (s *Store) downloadsServers() bool {
	return s.opts.Mirror != Off && (s.system == "linux" || s.opts.Mirror != defaultMirror)
}

// download fetches programs from the Kubernetes downloads.
func (s *Store) download(ctx context.Context, release versions.Concrete, programs []Program, staged Assets) error {
	mirror, err := parseAddress(s.opts.Mirror)
	if err != nil {
		return err
	}
	dir := mirror.JoinPath("release", "v"+release.String(), "bin", hostPlatform().OS, hostPlatform().Arch)
	for _, program := range programs {
		if err := s.downloadProgram(ctx, dir, release, program, staged); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) downloadProgram(ctx context.Context, dir *url.URL, release versions.Concrete, program Program, staged Assets) error {
	step := s.ui.Step("Downloading %s %s", program, release)
	defer step.Close()
	sumAddress := dir.JoinPath(string(program) + ".sha256")
	text, err := s.getText(ctx, sumAddress)
	if err != nil {
		return err
	}
	sum := leadingSHA256.Find(text)
	if sum == nil {
		return fmt.Errorf("%s is not a checksum", sumAddress.Redacted())
	}
	if err := s.getFile(ctx, dir.JoinPath(string(program)), step, sha256.New(), string(sum), staged.Path(program)); err != nil {
		return err
	}
	step.Done("Downloaded %s %s", program, release)
	return nil
}
