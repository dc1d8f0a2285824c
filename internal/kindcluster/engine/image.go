package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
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
}

// Inspect describes an image, or fails with ErrNoImage. It never pulls.
func (e *Engine) Inspect(ctx context.Context, ref string) (Image, error) {
	out, err := proc.Output(e.Command(ctx, "image", "inspect", "--", ref))
	var failed *proc.Error
	// nerdctl before 2.0.3 succeeds, and describes nothing.
	silent := err == nil && slices.Contains([]string{"", "[]", "null"}, strings.TrimSpace(string(out)))
	if silent || errors.As(err, &failed) && noSuchImage.MatchString(failed.Output) {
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
	// This fails before Docker 28, and for an image that has only a foreign platform.
	if info.containerdStore && e.runInto(ctx, path, "save", "--platform", "linux/"+info.Arch, "--", ref) == nil {
		return nil
	}
	return e.Explain(ctx, e.runInto(ctx, path, "save", "--", ref))
}

// runInto writes a command's output to a file, through a pipe for the reason that Pipe gives.
func (e *Engine) runInto(ctx context.Context, path string, args ...string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	cmd := e.Command(ctx, args...)
	cmd.Stdout = struct{ io.Writer }{file}
	return errors.Join(proc.Run(cmd), file.Close())
}
