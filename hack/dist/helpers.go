package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/agent"
	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/runner/host/fixedpath"
	"github.com/ctrldev/ctrldev/internal/state"
)

// helpers returns the programs that a user without Go needs on a platform: the pod's for any node, and the host's launcher.
func helpers(ctx context.Context, home state.Home, platform build.Platform) (paths []string, err error) {
	for _, node := range supportedPlatforms() {
		if node.OS != "linux" {
			continue
		}
		supervisor, err := agent.Build(ctx, home, node)
		if err != nil {
			return nil, err
		}
		paths = append(paths, supervisor)
	}
	if platform.OS != "linux" {
		return paths, nil
	}
	launcher, err := fixedpath.BuildLauncher(ctx, home, platform)
	return append(paths, launcher), err
}

// carry returns the go command's flags that put r.helpers into the program itself, which can then be moved anywhere alone.
func (r release) carry(ctx context.Context, platform build.Platform, scratch string) ([]string, error) {
	if r.helpers == nil {
		return nil, nil
	}
	home := state.HomeAt(filepath.Join(scratch, "helpers"))
	paths, err := r.helpers(ctx, home, platform)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, path := range paths {
		name, nameErr := filepath.Rel(build.ProgramsDir(home), path)
		program, readErr := os.ReadFile(path)
		member, err := archive.Create(name)
		if err := errors.Join(nameErr, readErr, err); err != nil {
			return nil, err
		}
		if _, err := member.Write(program); err != nil {
			return nil, err
		}
	}
	carried, overlay := filepath.Join(scratch, "carried.zip"), filepath.Join(scratch, "overlay.json")
	// The go command takes the first path from its own directory, which is the root.
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{build.CarriedFile: carried}})
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}
	return []string{"-overlay=" + overlay}, errors.Join(os.WriteFile(carried, packed.Bytes(), 0o600), os.WriteFile(overlay, text, 0o600))
}
