// Package image assembles container images from files on the host, without an engine or a registry.
package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// NonRootUser is the user and group that the images run as. It is a number so that runAsNonRoot can verify it.
const NonRootUser = 65532

// SearchedDir is where a command without a path is found.
const SearchedDir = "/usr/local/bin"

// File is a file of an image, or a directory if Path ends in a slash.
type File struct {
	Path    string
	Mode    int64
	Content []byte
	// Link makes it a symbolic link to that path.
	Link string
}

// Executable reads a program from the host, to be placed at path.
func Executable(path, source string) (File, error) {
	content, err := os.ReadFile(source)
	return File{Path: path, Mode: 0o755, Content: content}, err
}

// Image is a Linux image to assemble.
type Image struct {
	Ref, Arch            string
	Entrypoint, Cmd, Env []string
	Layers               [][]File
}

// Write saves the image as an archive that any engine loads. Equal images give equal archives.
func (i Image) Write(archive string) error {
	tag, err := name.NewTag(i.Ref)
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: i.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: i.Entrypoint,
			Cmd:        i.Cmd,
			User:       fmt.Sprintf("%d:%[1]d", NonRootUser),
			WorkingDir: "/",
			Env:        append([]string{"PATH=" + SearchedDir + ":/usr/bin:/bin"}, i.Env...),
		},
	})
	if err != nil {
		return err
	}
	for _, files := range i.Layers {
		content, err := pack(files)
		if err != nil {
			return err
		}
		// The image never leaves this machine, so compressing it would only cost time.
		if img, err = mutate.AppendLayers(img, static.NewLayer(content, types.DockerUncompressedLayer)); err != nil {
			return err
		}
	}
	return tarball.WriteToFile(archive, tag, img)
}

func pack(files []File) ([]byte, error) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	written := map[string]bool{".": true}
	var add func(File) error
	add = func(file File) error {
		name := strings.Trim(file.Path, "/")
		if written[name] {
			return nil
		}
		written[name] = true
		if err := add(File{Path: path.Dir(name) + "/", Mode: 0o755}); err != nil {
			return err
		}
		header := &tar.Header{Name: name, Mode: file.Mode, Size: int64(len(file.Content)), Typeflag: tar.TypeReg}
		if strings.HasSuffix(file.Path, "/") {
			header.Name, header.Typeflag = name+"/", tar.TypeDir
		} else if file.Link != "" {
			header.Linkname, header.Typeflag = file.Link, tar.TypeSymlink
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(file.Content)
		return err
	}
	for _, file := range files {
		if err := add(file); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return content.Bytes(), err
}
