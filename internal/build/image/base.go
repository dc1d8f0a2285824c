package image

import (
	"archive/zip"
	"context"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// Base returns what Go programs of the host expect around them: CA roots, time zones, a user, /tmp and their C libraries.
func Base(ctx context.Context, programs ...string) ([]File, error) {
	var libraries []File
	for _, program := range programs {
		more, err := librariesOf(ctx, program)
		if err != nil {
			return nil, err
		}
		libraries = append(libraries, more...)
	}
	zones, err := timeZones(ctx)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("reading Go's time zones: %w", err), "pass --base-image")
	}
	return append([]File{
		{Path: "/tmp/", Mode: 0o1777},
		{Path: "/home/nonroot/", Mode: 0o777},
		{Path: "/etc/passwd", Mode: 0o644, Content: fmt.Appendf(nil, "root:x:0:0::/root:/sbin/nologin\nnonroot:x:%d:%[1]d::/home/nonroot:/sbin/nologin\n", NonRootUser)},
		{Path: "/etc/group", Mode: 0o644, Content: fmt.Appendf(nil, "root:x:0:\nnonroot:x:%d:\n", NonRootUser)},
		{Path: "/etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Content: caRoots()},
	}, append(zones, libraries...)...), nil
}

func caRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot carry a constraint, and the root is not to be trusted without it.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// timeZones reads the database that comes with Go, or else the system's, which distributions of Go use instead.
func timeZones(ctx context.Context) ([]File, error) {
	goroot, err := proc.Output(build.Go(ctx, "", build.Host(), "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(goroot)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		return readZones(os.DirFS(zoneDir))
	}
	defer func() { _ = archive.Close() }()
	return readZones(archive)
}

const zoneDir = "/usr/share/zoneinfo/"

func readZones(database fs.FS) ([]File, error) {
	var zones []File
	err := fs.WalkDir(database, ".", func(name string, _ fs.DirEntry, err error) error {
		// Directories, and links to them, do not read as zones.
		if content, _ := fs.ReadFile(database, name); strings.HasPrefix(string(content), "TZif") {
			zones = append(zones, File{Path: zoneDir + name, Mode: 0o644, Content: content})
		}
		return err
	})
	return zones, err
}
