package existing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

var errOnlyPulled = errors.New("the nodes can only pull")

// Engine is needed only for an image that is not assembled by ctrldev.
func (c *Cluster) Engine(context.Context) (*engine.Engine, error) { return c.engine() }

// TakesImages says why no image can reach the nodes, if none can.
func (c *Cluster) TakesImages() error {
	rec, err := c.record()
	if err == nil && rec.Nodes.Way == "" {
		err = failure.Hint(fmt.Errorf("ctrldev knows no way to get an image to the nodes of %s", rec.Context),
			"add `--registry HOST/PATH`, naming one that you can push to and the nodes can pull from")
	}
	return err
}

// Repository returns the name under which the nodes find one of ctrldev's images. Some registries allow no deeper paths.
func (c *Cluster) Repository(name string) string {
	if rec, _ := c.record(); rec.Nodes.Way == byRegistry {
		return rec.Nodes.Pull + "/ctrldev-" + strings.ReplaceAll(name, "/", "-")
	}
	return kindcluster.Repository(name)
}

// Expect does nothing, as there is no boot to overlap.
func (*Cluster) Expect(...string) {}

// LoadImages gets images of the engine, or archives, to the nodes.
func (c *Cluster) LoadImages(ctx context.Context, images ...string) error {
	rec, err := c.record()
	if err != nil || len(images) == 0 {
		return err
	} else if err := c.TakesImages(); err != nil {
		return err
	}
	for _, image := range images {
		if err := c.load(ctx, rec.Nodes, image); err != nil {
			return fmt.Errorf("getting %s to the nodes: %w", filepath.Base(image), err)
		}
	}
	return nil
}

func (c *Cluster) load(ctx context.Context, to nodes, archive string) error {
	step := c.ui.Step("Sending %s to the nodes", filepath.Base(archive))
	defer step.Close()
	if info, err := os.Stat(archive); err != nil || info.IsDir() {
		if to.Way == byRegistry && !strings.HasPrefix(archive, to.Pull+"/") {
			return notInRegistry(to)
		}
		eng, err := c.engine()
		if err != nil || to.Way == byEngine {
			return err
		}
		image := archive
		archive = c.path("image-" + state.Digest(image) + ".tar")
		defer func() { _ = os.Remove(archive) }()
		if err := eng.Save(ctx, image, archive); err != nil {
			return err
		}
	}
	switch to.Way {
	case byRegistry:
		return push(ctx, to, archive)
	case byK3d:
		return proc.Run(proc.Command(ctx, "k3d", "image", "import", "--cluster", to.Name, archive))
	case byMinikube:
		return proc.Run(proc.Command(ctx, "minikube", "--profile", to.Name, "image", "load", archive))
	}
	eng, err := c.engine()
	if err != nil {
		return err
	} else if to.Way == byKind {
		return kindcluster.ImportInto(ctx, c.ui, eng, to.Name, archive)
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	cmd := eng.Command(ctx, "load")
	cmd.Stdin = engine.Pipe(file)
	return errors.Join(proc.Run(cmd), file.Close())
}

// push uses Docker's credentials, and needs no engine.
func push(ctx context.Context, to nodes, archive string) error {
	listed, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archive) })
	if err != nil {
		return err
	} else if len(listed) != 1 || len(listed[0].RepoTags) == 0 {
		return errors.New("the archive must hold one image, with its name")
	}
	rest, inRegistry := strings.CutPrefix(listed[0].RepoTags[0], to.Pull+"/")
	if !inRegistry {
		return notInRegistry(to)
	}
	tag, err := name.NewTag(to.Push + "/" + rest)
	if err != nil {
		return err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	// The tags of ctrldev's images follow their content.
	if strings.HasPrefix(rest, "ctrldev-") {
		if _, err := remote.Head(tag, options...); err == nil {
			return nil
		}
	}
	image, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return err
	}
	return withLoginHint(remote.Write(tag, image, options...), tag)
}

func mayPush(registry string) error {
	tag, err := name.NewTag(registry + "/ctrldev-supervisor")
	if err != nil {
		return err
	}
	if err := remote.CheckPushPermission(tag, authn.DefaultKeychain, remote.DefaultTransport); err != nil {
		return withLoginHint(fmt.Errorf("nothing can be pushed to %s: %w", registry, err), tag)
	}
	return nil
}

func withLoginHint(err error, tag name.Tag) error {
	return failure.Hint(err, "check --registry, and run `docker login %s` if it wants that", tag.RegistryStr())
}

func notInRegistry(to nodes) error {
	return failure.Hint(fmt.Errorf("%w, and this name does not start with %s", errOnlyPulled, to.Pull), "tag it so, or push it yourself")
}
