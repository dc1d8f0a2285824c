package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/term"
)

// Obstacle says why the findings cannot be acted on even with --take-over, if they cannot.
func (f *Findings) Obstacle() error {
	if len(f.Refused) == 0 {
		return nil
	}
	return failure.Hint(fmt.Errorf("nothing was written to %s, because:\n%s", f.Context, bullets(f.Refused)),
		"change the manifests, ask the cluster's administrator, or work on a cluster of your own")
}

func bullets(lines []string) string { return proc.Indent("- " + strings.Join(lines, "\n- ")) }

// Print writes the findings as a result.
func (f *Findings) Print(ui *term.UI) {
	ui.Printf("On the context %s, at %s:\n", f.Context, f.Server)
	for _, section := range []struct {
		title string
		lines []string
	}{{"create", f.Create}, {"take over, only with --take-over", f.TakeOver}, {"note", f.Notes}} {
		if len(section.lines) > 0 {
			ui.Printf("%s\n%s\n", ui.OutColour.Paint(term.Bold, section.title), bullets(section.lines))
		}
	}
}

// Admit comes before each write of manifests. It goes on only with consent to what it takes over, and puts an installed copy out of action.
// images go to the nodes first, so that a failure of theirs stops nobody's operator.
func (c *Cluster) Admit(ctx context.Context, f *Findings, images []string) error {
	if err := f.Obstacle(); err != nil {
		return err
	}
	if len(f.TakeOver) > 0 && !c.opts.TakeOver {
		return failure.Hint(fmt.Errorf("nothing was written to %s, where ctrldev would take over:\n%s", f.Context, bullets(f.TakeOver)),
			"add --take-over to go on; `ctrldev down` puts it all back. --dry-run shows the whole plan")
	} else if len(f.TakeOver) > 0 {
		c.ui.Infof("Taking over, until `ctrldev down`:\n%s", bullets(f.TakeOver))
	}
	for _, image := range images {
		if err := c.LoadImages(ctx, image); c.TakesImages() != nil || errors.Is(err, errOnlyPulled) {
			c.ui.Notef("The nodes must pull %s by themselves.", image)
		} else if err != nil {
			return err
		}
	}
	rec, err := c.record()
	if err != nil {
		return err
	}
	client, err := c.connect()
	if err != nil {
		return err
	}
	rec.Vetted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(rec.Vetted, f.vetted))))
	if err := errors.Join(c.save(rec), client.Guest.Agree(func(terms *guest.Terms) { *terms = f.terms })); err != nil {
		return err
	}
	// The webhooks come first in this order, while their server still answers.
	for _, at := range slices.SortedFunc(maps.Keys(f.displaced), func(a, b guest.Address) int { return cmp.Compare(a.Resource.Group, b.Resource.Group) }) {
		if err := mergePatch(ctx, client, at, []byte(f.displaced[at])); err != nil {
			return fmt.Errorf("taking over %s: %w", at, err)
		}
	}
	return nil
}

func mergePatch(ctx context.Context, client *kube.Client, at guest.Address, patch []byte) error {
	_, err := client.Dynamic.Resource(at.Resource).Namespace(at.Namespace).Patch(ctx, at.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return kube.IgnoreNotFound(err)
}
