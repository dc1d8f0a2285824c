package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// ErrNoImage says that the engine lacks an image.
var ErrNoImage = errors.New("has no image")

var noSuchImage = regexp.MustCompile(`(?i)no such (image|object)|image not known|not found`)

// Image describes an image that the engine has.
type Image struct {
	// ID changes with the image's content.
	ID           string
	Architecture string
	Config       struct {
		Entrypoint []string
		Cmd        []string
		User       string
	}
}

// Inspect describes an image, or fails with ErrNoImage. It never pulls.
func (e *Engine) Inspect(ctx context.Context, ref string) (Image, error) {
	out, err := proc.Output(e.Command(ctx, "image", "inspect", "--", ref))
	var failed *proc.Error
	if errors.As(err, &failed) && noSuchImage.MatchString(failed.Output) {
		return Image{}, failure.Hint(fmt.Errorf("%s %w %s", e.Name, ErrNoImage, ref), "build it, or run `%s pull %s`", e.Name, ref)
	} else if err != nil {
		return Image{}, e.Explain(ctx, err)
	}
	var images []Image
	if err := json.Unmarshal(out, &images); err != nil || len(images) == 0 {
		return Image{}, fmt.Errorf("`%s image inspect %s` did not describe an image", e.Name, ref)
	}
	// Podman leaves the algorithm out.
	images[0].ID = "sha256:" + strings.TrimPrefix(images[0].ID, "sha256:")
	return images[0], nil
}

// HasImage reports whether the engine has an image.
func (e *Engine) HasImage(ctx context.Context, ref string) (bool, error) {
	_, err := e.Inspect(ctx, ref)
	if errors.Is(err, ErrNoImage) {
		return false, nil
	}
	return err == nil, err
}

// Pull fetches an image from its registry.
func (e *Engine) Pull(ctx context.Context, ref string) error {
	return e.Explain(ctx, proc.Run(e.Command(ctx, "pull", "--", ref)))
}

// Save writes an image to a new file at path, in the format of `docker save`.
// Of an image for several platforms it takes the engine's own.
func (e *Engine) Save(ctx context.Context, ref, path string) error {
	info, err := e.Info(ctx)
	if err != nil {
		return err
	}
	if info.containerdStore {
		// This fails before Docker 28, and for an image that has only a foreign platform.
		if proc.Run(e.Command(ctx, "save", "--platform", "linux/"+info.Arch, "--output", path, "--", ref)) == nil {
			return nil
		}
	}
	_, err = e.Output(ctx, "save", "--output", path, "--", ref)
	return err
}

// Load gives the engine the images of an archive.
func (e *Engine) Load(ctx context.Context, archive io.Reader) error {
	cmd := e.Command(ctx, "load")
	cmd.Stdin = archive
	return e.Explain(ctx, proc.Run(cmd))
}
