package build

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctrldev/ctrldev/internal/build/replay"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Compiler compiles managers. Its zero value is ready, and its methods are called one at a time.
type Compiler struct {
	recordings map[Options]*replay.Recording
}

// Managers returns a Binary for each target. A compile error lists the compiler's files and lines.
func (c *Compiler) Managers(ctx context.Context, targets []Target) ([]Binary, error) {
	built := map[Target]Binary{}
	for _, group := range grouped(targets) {
		binaries, err := c.replay(ctx, group)
		if err != nil {
			// Only the go command explains a failure. If it has none, the recording is of no more use.
			if binaries, err = group.compile(ctx, group.packages); err != nil {
				return nil, err
			}
			delete(c.recordings, group.Options)
		}
		for i, pkg := range group.packages {
			built[Target{pkg, group.Options}] = binaries[i]
		}
	}
	var binaries []Binary
	for _, target := range targets {
		binaries = append(binaries, built[target])
	}
	return binaries, nil
}

// Rehearse spends an idle moment so that Managers need not call the go command after a usual edit. It may be cancelled.
func (c *Compiler) Rehearse(ctx context.Context, targets []Target) (err error) {
	if c.recordings == nil {
		c.recordings = map[Options]*replay.Recording{}
	}
	for _, group := range grouped(targets) {
		if last := c.recordings[group.Options]; last != nil && last.Current(ctx) {
			continue
		}
		recording, failed := group.record(ctx)
		if err = errors.Join(err, failed); recording != nil {
			c.recordings[group.Options] = recording
		}
	}
	return err
}

// group is what one go command can compile.
type group struct {
	Options
	packages []string
}

func grouped(targets []Target) (groups []group) {
	for _, target := range targets {
		i := slices.IndexFunc(groups, func(g group) bool { return g.Options == target.Options })
		if i < 0 {
			groups = append(groups, group{target.Options, []string{target.Package}})
		} else if !slices.Contains(groups[i].packages, target.Package) {
			groups[i].packages = append(groups[i].packages, target.Package)
		}
	}
	return groups
}

func (g group) record(ctx context.Context) (*replay.Recording, error) {
	if usersOverlay() || g.Cover {
		return nil, errors.New("GOFLAGS has an overlay, or coverage is on")
	}
	flags, err := g.flags(ctx, g.packages)
	if err != nil {
		return nil, err
	}
	work := filepath.Join(g.Dir, "replay-"+filepath.Base(g.path("")))
	return replay.Record(ctx, replay.Build{Go: g.command(g.cgo()), Flags: flags, Mains: g.packages}, work)
}

func (c *Compiler) replay(ctx context.Context, g group) ([]Binary, error) {
	recording := c.recordings[g.Options]
	if recording == nil {
		return nil, errors.New("the build has not been rehearsed")
	}
	linked, err := recording.Run(ctx, g.packages)
	if err != nil {
		return nil, err
	}
	for i, pkg := range g.packages {
		if err := os.Rename(linked[i], g.path(pkg)); err != nil {
			return nil, state.Unwritable(err)
		}
	}
	return g.identify(g.packages)
}
