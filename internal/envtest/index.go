package envtest

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"sigs.k8s.io/controller-runtime/tools/setup-envtest/remote"
	"sigs.k8s.io/controller-runtime/tools/setup-envtest/versions"
	"sigs.k8s.io/yaml"
)

// lookUp finds the index's newest match or, for a patch version that it lacks, the newest of that minor version.
// setup-envtest's client is not used: it has no deadlines,
// shows no progress and fetches the index anew for each question.
func (s *Store) lookUp(ctx context.Context, spec versions.Spec) (release versions.Concrete, found archive, err error) {
	address, err := parseAddress(s.opts.Index)
	if err != nil {
		return release, found, err
	}
	step := s.ui.Step("Looking up %s in the release index", describe(spec))
	defer step.Close()
	text, err := s.getText(ctx, address)
	if err != nil {
		return release, found, err
	}
	var index remote.Index
	if yaml.Unmarshal(text, &index) != nil || len(index.Releases) == 0 {
		return release, found, fmt.Errorf("%s is not an envtest release index", address.Redacted())
	}

	archives := hostArchives(index)
	releases := slices.Collect(maps.Keys(archives))
	release, ok := newest(spec, releases)
	if exact := spec.AsConcrete(); !ok && exact != nil {
		release, ok = newest(sameMinor(*exact), releases)
	}
	if !ok {
		return release, found, fmt.Errorf("%s lists no %s for %s%s", address.Redacted(), describe(spec), hostPlatform(), newestOf(releases))
	}
	// A mirror may give its links relative to the index.
	link, err := address.Parse(archives[release].SelfLink)
	if err != nil || link.Scheme == "file" && address.Scheme != "file" {
		return release, found, fmt.Errorf("%s has a bad link for %s", address.Redacted(), release)
	}
	return release, archive{link, sha512.New(), archives[release].Hash}, nil
}

func hostArchives(index remote.Index) map[versions.Concrete]remote.Archive {
	archives := map[versions.Concrete]remote.Archive{}
	for name, files := range index.Releases {
		if release, ok := parseRelease(name); ok {
			if file, ok := files[hostPlatform().ArchiveName(release)]; ok {
				archives[release] = file
			}
		}
	}
	return archives
}

// newestOf ends a sentence about a version that a source lacks.
func newestOf(releases []versions.Concrete) string {
	if release, ok := newest(versions.AnyVersion, releases); ok {
		return fmt.Sprintf(" (its newest is %s)", release)
	}
	return ""
}

// fromArchive downloads an archive of the index in the directory work, and moves its programs to staged.
func (s *Store) fromArchive(ctx context.Context, release versions.Concrete, from archive, work string, staged Assets) error {
	step := s.ui.Step("Downloading etcd, kube-apiserver and kubectl %s", release)
	defer step.Close()
	unpacked, err := s.unpack(ctx, from, step, work, Etcd, APIServer)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Remove(staged.Dir), os.Rename(unpacked.Dir, staged.Dir)); err != nil {
		return err
	}
	step.Done("Downloaded etcd, kube-apiserver and kubectl %s", release)
	return nil
}
