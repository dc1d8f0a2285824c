package kindcluster

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"

	"github.com/distribution/reference"

	"github.com/ctrldev/ctrldev/internal/failure"
)

const maxIndexSize = 4 << 20

var digestPattern = regexp.MustCompile(`[0-9a-f]{64}`)

// namedImages maps the full names of images to their IDs on a node: one for each platform, or none if unknown.
type namedImages map[string][]string

// nodeImageName spells an image's name in full, as a node lists it.
func nodeImageName(image string) string {
	if named, err := reference.ParseDockerRef(image); err == nil {
		return named.String()
	}
	return image
}

// withArchive calls use with the tar stream of an archive, which may be compressed.
func withArchive(file string, use func(io.Reader) error) error {
	opened, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	if unzipped, err := gzip.NewReader(opened); err == nil {
		return use(unzipped)
	}
	if _, err := opened.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return use(opened)
}

// archiveImages returns the named images in an archive of Docker's format or an OCI layout.
func archiveImages(file string) (images namedImages, err error) {
	err = withArchive(file, func(stream io.Reader) (err error) {
		if images, err = readIndexes(tar.NewReader(stream)); err != nil {
			return failure.Hint(fmt.Errorf("%s is not an image archive: %w", file, err), "make one with `docker save --output FILE IMAGE`")
		}
		return nil
	})
	return images, err
}

func readIndexes(archive *tar.Reader) (namedImages, error) {
	var docker []struct {
		Config   string
		RepoTags []string
	}
	var oci struct {
		Manifests []struct{ Annotations map[string]string }
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch path.Clean(header.Name) {
		case "manifest.json":
			err = json.NewDecoder(io.LimitReader(archive, maxIndexSize)).Decode(&docker)
		case "index.json":
			err = json.NewDecoder(io.LimitReader(archive, maxIndexSize)).Decode(&oci)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	if len(docker)+len(oci.Manifests) == 0 {
		return nil, errors.New("it has neither manifest.json nor index.json")
	}
	images := namedImages{}
	for _, manifest := range oci.Manifests {
		if name := manifest.Annotations["io.containerd.image.name"]; name != "" {
			images[nodeImageName(name)] = nil
		} else if named, err := reference.ParseNamed(manifest.Annotations["org.opencontainers.image.ref.name"]); err == nil {
			images[nodeImageName(named.String())] = nil
		}
	}
	for _, entry := range docker {
		for _, tag := range entry.RepoTags {
			name := nodeImageName(tag)
			ids := images[name]
			if digest := digestPattern.FindString(entry.Config); digest != "" {
				ids = append(ids, "sha256:"+digest)
			}
			images[name] = ids
		}
	}
	return images, nil
}
