package kindcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"golang.org/x/sync/errgroup"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// importScript waits for the runtime of a node that is booting. It unpacks with the snapshotter that the node
	// runs pods on, which rootless engines change.
	importScript = `for _ in $(seq 300); do [ -S /run/containerd/containerd.sock ] && break; sleep 0.1; done; ` +
		`exec ctr --namespace=k8s.io images import "$@" ` +
		`--snapshotter="$(sed -n 's/^ *snapshotter *= *"\(..*\)".*/\1/p' /etc/containerd/config.toml | head -n 1)" -`
	// listTimeout is how long a node's runtime has to notice an imported image.
	listTimeout = 15 * time.Second
)

var pathPattern = regexp.MustCompile(`^[./~]|^[^:]*\.(tar|tar\.gz|tgz)$`)

// nodeImage is an entry of `crictl images`.
type nodeImage struct {
	ID          string
	RepoTags    []string
	RepoDigests []string
}

// LoadImages puts images of the engine, or image archives, on each node that lacks them, and checks that they arrived.
func (c *Cluster) LoadImages(ctx context.Context, images ...string) error {
	if len(images) == 0 {
		return nil
	}
	nodes, err := c.Nodes()
	if err != nil {
		return err
	}
	present := map[string][]nodeImage{}
	for _, node := range nodes {
		if present[node], err = c.nodeImages(ctx, node); err != nil {
			return err
		}
	}
	for _, image := range images {
		if err := c.load(ctx, image, present); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) load(ctx context.Context, image string, present map[string][]nodeImage) error {
	if info, err := os.Stat(image); err == nil && !info.IsDir() || pathPattern.MatchString(image) {
		return c.loadArchive(ctx, image, present)
	}
	return c.loadFromEngine(ctx, image, present)
}

func (c *Cluster) loadArchive(ctx context.Context, file string, present map[string][]nodeImage) error {
	images, err := archiveImages(file)
	if err != nil {
		return err
	}
	if len(images) == 0 {
		return failure.Hint(fmt.Errorf("no image in %s has a name that a pod could use", file), "save the image by its name and tag")
	}
	nodes := images.lackedBy(present)
	if len(nodes) == 0 {
		c.ui.Debugf("the nodes have the images of %s", file)
		return nil
	}
	label := strings.Join(slices.Sorted(maps.Keys(images)), ", ")
	step := c.ui.Step("Loading %s", label)
	defer step.Close()
	if err := c.importArchive(ctx, file, nodes, images, nil); err != nil {
		return err
	}
	step.Done("Loaded %s", label)
	c.warnOfLatest(images)
	return nil
}

func (c *Cluster) loadFromEngine(ctx context.Context, ref string, present map[string][]nodeImage) error {
	named, err := reference.ParseDockerRef(ref)
	if err != nil {
		return failure.Usage("%q is neither a file nor an image's name: %w", ref, err)
	}
	name := named.String()
	if _, pinned := named.(reference.Digested); pinned {
		return failure.Hint(failure.Usage("%s cannot be loaded by its digest, which only a registry keeps", ref), "give it a tag and load that")
	}
	eng, err := c.Engine(ctx)
	if err != nil {
		return err
	}
	image, err := eng.Inspect(ctx, ref)
	if err != nil {
		return err
	}
	rec, err := c.record()
	if err != nil {
		return err
	}
	wanted := namedImages{name: {image.ID}}
	if ids := rec.NodeImageIDs[name]; ids[0] == image.ID {
		wanted[name] = ids[1:]
	}
	nodes := wanted.lackedBy(present)
	if len(nodes) == 0 {
		c.ui.Debugf("the nodes have %s", ref)
		return nil
	}
	if image.Architecture != "" && image.Architecture != rec.Arch {
		c.ui.Warnf("%s is built for %s and the nodes are %s, so it runs only if the engine emulates it", ref, image.Architecture, rec.Arch)
	}

	step := c.ui.Step("Loading %s", ref)
	defer step.Close()
	// With one name for the file, what a killed command leaves is replaced by the next.
	unlock, err := state.Lock(ctx, c.path("image.lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	file := c.path("image.tar")
	_ = os.Remove(file)
	defer func() { _ = os.Remove(file) }()
	// Without a tag, the engine would save every tag of the repository.
	if !strings.HasSuffix(ref, name[strings.LastIndex(name, ":"):]) {
		ref += ":latest"
	}
	if err := eng.Save(ctx, ref, file); err != nil {
		return err
	}
	saved, err := archiveImages(file)
	if err != nil {
		return err
	}
	// Podman files a short name under localhost/, where no pod would look for it.
	aliases := map[string]string{}
	for savedName, ids := range saved {
		if wanted[name] = ids; savedName != name {
			aliases[savedName] = name
		}
	}
	if err := c.importArchive(ctx, file, nodes, wanted, aliases); err != nil {
		return err
	}
	step.Done("Loaded %s", ref)
	c.warnOfLatest(wanted)
	if ids := wanted[name]; len(ids) == 1 && ids[0] != image.ID {
		return c.updateRecord(func(rec *record) {
			if rec.NodeImageIDs == nil {
				rec.NodeImageIDs = map[string][2]string{}
			}
			rec.NodeImageIDs[name] = [2]string{image.ID, ids[0]}
		})
	}
	return nil
}

func (c *Cluster) warnOfLatest(images namedImages) {
	for name := range images {
		if strings.HasSuffix(name, ":latest") {
			c.ui.Warnf("a pod pulls %s from its registry anyway, unless it sets `imagePullPolicy: IfNotPresent`; another tag avoids that", name)
		}
	}
}

func (c *Cluster) importArchive(ctx context.Context, file string, nodes []string, images namedImages, aliases map[string]string) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error {
			importWith := func(flags ...string) error {
				return withArchive(file, func(stream io.Reader) error {
					return c.NodeCommand(ctx, node, stream, append([]string{"sh", "-c", importScript, "ctr"}, flags...)...)
				})
			}
			// An archive may list platforms whose layers it lacks, so the node's own is tried first.
			if err := importWith(); err != nil && importWith("--all-platforms") != nil {
				return err
			}
			for from, to := range aliases {
				if err := c.NodeCommand(ctx, node, nil, "ctr", "--namespace=k8s.io", "images", "tag", "--force", from, to); err != nil {
					return err
				}
			}
			return c.verify(ctx, node, images)
		})
	}
	return group.Wait()
}

func (c *Cluster) verify(ctx context.Context, node string, images namedImages) error {
	missing := failure.Hint(fmt.Errorf("node %s lacks %s after the import", node, strings.Join(slices.Sorted(maps.Keys(images)), ", ")),
		"check that the image is built for Linux and the node's architecture")
	return proc.Poll(ctx, listTimeout, func() (bool, error) {
		if present, err := c.nodeImages(ctx, node); err != nil || images.allIn(present) {
			return err == nil, err
		}
		return false, missing
	})
}

func (images namedImages) allIn(present []nodeImage) bool {
	for name, ids := range images {
		if !slices.ContainsFunc(present, func(image nodeImage) bool {
			return slices.Contains(slices.Concat(image.RepoTags, image.RepoDigests), name) && (len(ids) == 0 || slices.Contains(ids, image.ID))
		}) {
			return false
		}
	}
	return true
}

// lackedBy returns the nodes that need the images. A name whose ID is unknown proves nothing about its content.
func (images namedImages) lackedBy(present map[string][]nodeImage) []string {
	unknown := slices.ContainsFunc(slices.Collect(maps.Values(images)), func(ids []string) bool { return len(ids) == 0 })
	return slices.DeleteFunc(slices.Sorted(maps.Keys(present)), func(node string) bool { return !unknown && images.allIn(present[node]) })
}

func (c *Cluster) nodeImages(ctx context.Context, node string) ([]nodeImage, error) {
	out, err := c.nodeOutput(ctx, node, nil, "crictl", "images", "--output=json")
	if err != nil {
		return nil, err
	}
	var list struct{ Images []nodeImage }
	if err := json.Unmarshal(out, &list); err != nil {
		return nil, fmt.Errorf("reading the images of node %s: %w", node, err)
	}
	return list.Images, nil
}

// RemoveImages removes from the nodes every image of a repository, given without a tag, but those named in keep.
func (c *Cluster) RemoveImages(ctx context.Context, repository string, keep ...string) error {
	nodes, err := c.Nodes()
	if err != nil {
		return err
	}
	for _, node := range nodes {
		present, err := c.nodeImages(ctx, node)
		if err != nil {
			return err
		}
		if ids := superseded(present, repository, keep); len(ids) > 0 {
			if err := c.NodeCommand(ctx, node, nil, append([]string{"crictl", "rmi"}, ids...)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// superseded returns the IDs of images that have no name but unkept ones in repository, as removing an ID takes all its names.
func superseded(present []nodeImage, repository string, keep []string) []string {
	prefix := strings.TrimSuffix(nodeImageName(repository), "latest")
	needed := func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.ContainsFunc(keep, func(kept string) bool { return nodeImageName(kept) == name })
	}
	var ids []string
	for _, image := range present {
		if len(image.RepoTags) > 0 && !slices.ContainsFunc(image.RepoTags, needed) {
			ids = append(ids, image.ID)
		}
	}
	return ids
}

// NameImage gives an image that the nodes have another name there.
func (c *Cluster) NameImage(ctx context.Context, image, name string) error {
	nodes, err := c.Nodes()
	for _, node := range nodes {
		err = errors.Join(err, c.NodeCommand(ctx, node, nil, "ctr", "--namespace=k8s.io", "images", "tag", "--force", nodeImageName(image), nodeImageName(name)))
	}
	return err
}

// Repository returns the name of one of ctrldev's images that is loaded, and that no registry has.
func Repository(name string) string { return "localhost/ctrldev/" + name }

// Repository is the function of that name.
func (*Cluster) Repository(name string) string { return Repository(name) }

// ImportInto loads an archive into the nodes of a kind cluster that is not ctrldev's.
func ImportInto(ctx context.Context, ui *term.UI, eng *engine.Engine, name, archive string) error {
	containers, err := eng.Containers(ctx, NameLabel+"="+name)
	if err != nil {
		return err
	}
	c := &Cluster{project: &state.Files{Name: name}, ui: ui, engine: eng}
	present := map[string][]nodeImage{}
	for _, node := range kubernetesNodes(containers) {
		if present[node], err = c.nodeImages(ctx, node); err != nil {
			return err
		}
	}
	return c.loadArchive(ctx, archive, present)
}
