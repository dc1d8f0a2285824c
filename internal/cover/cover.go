// Package cover turns the counters that managers have left into a profile for `go tool cover`.
package cover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	xcover "golang.org/x/tools/cover"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// ErrNone says that no manager has left counters.
var ErrNone = errors.New("no coverage was recorded: only a Go manager that ctrldev compiles has any")

// Report is a profile to write.
type Report struct {
	// Dir has a directory of counters for each process, named after the time of its start.
	Dir  string `json:"dir"`
	File string `json:"file"`
	// With are profiles, as of `test --cover`, to merge in.
	With []string `json:"with,omitempty"`
}

// Write replaces the file, and returns the percentage of the statements that have run.
func (r Report) Write(ctx context.Context) (percent float64, err error) {
	builds := r.builds()
	if len(builds) == 0 {
		return 0, ErrNone
	}
	// The managers' own counters are not lost for a file that has gone since Check.
	merged, unread := r.others()
	text, err := os.CreateTemp(r.Dir, "profile")
	if err != nil {
		return 0, err
	}
	defer func() { _, _ = text.Close(), os.Remove(text.Name()) }()
	for _, processes := range builds {
		// The tool splits its list at commas, which the path to Dir may have.
		cmd := build.Go(ctx, r.Dir, build.Host(), "tool", "covdata", "textfmt", "-i="+strings.Join(processes, ","), "-o="+text.Name())
		if err := cmp.Or(proc.Run(cmd), merged.read(text.Name())); err != nil {
			return 0, err
		}
	}
	content, percent := merged.format()
	return percent, errors.Join(unread, state.WriteResult("--cover", r.File, content))
}

// Check fails if a profile to merge in cannot be read.
func (r Report) Check() error {
	_, err := r.others()
	return err
}

// others merges those of With that can be read.
func (r Report) others() (merged profile, unread error) {
	merged = profile{}
	for _, file := range r.With {
		if err := merged.read(file); err != nil {
			unread = failure.Hint(failure.Usage("--cover-with %s: %w", file, err), "name a file that `ctrldev test --cover` has written")
		}
	}
	return merged, unread
}

// builds groups the processes by their binaries, the one that was last started last.
func (r Report) builds() (builds [][]string) {
	var metas []string
	found, _ := fs.Glob(os.DirFS(r.Dir), "*/covmeta.*")
	for _, meta := range found {
		var processes []string
		if i := slices.Index(metas, path.Base(meta)); i >= 0 {
			processes = builds[i]
			metas, builds = slices.Delete(metas, i, i+1), slices.Delete(builds, i, i+1)
		}
		metas, builds = append(metas, path.Base(meta)), append(builds, append(processes, path.Dir(meta)))
	}
	return builds
}

// Edition changes whenever what Write reads does.
func (r Report) Edition() string {
	var stamps []string
	counters, _ := fs.Glob(os.DirFS(r.Dir), "*/covcounters.*")
	for i := range counters {
		counters[i] = filepath.Join(r.Dir, counters[i])
	}
	for _, file := range slices.Concat(counters, r.With) {
		if info, err := os.Stat(file); err == nil {
			stamps = append(stamps, file, info.ModTime().String())
		}
	}
	return state.Digest(stamps...)
}

// profile has the blocks of each source file.
type profile map[string][]xcover.ProfileBlock

func (p profile) read(file string) error {
	parsed, err := xcover.ParseProfiles(file)
	for _, source := range parsed {
		if !strings.HasPrefix(path.Base(source.FileName), build.AddedFiles) {
			p.add(source.FileName, source.Blocks)
		}
	}
	return err
}

// add forgets what is known of a file whose blocks have moved, since that was of other code.
func (p profile) add(file string, blocks []xcover.ProfileBlock) {
	if earlier := p[file]; slices.EqualFunc(earlier, blocks, func(a, b xcover.ProfileBlock) bool { a.Count = b.Count; return a == b }) {
		for i := range blocks {
			blocks[i].Count += earlier[i].Count
		}
	}
	p[file] = blocks
}

func (p profile) format() (text []byte, percent float64) {
	text = []byte("mode: set\n")
	var all, run int
	for _, file := range slices.Sorted(maps.Keys(p)) {
		for _, b := range p[file] {
			ran := min(b.Count, 1)
			all, run = all+b.NumStmt, run+ran*b.NumStmt
			text = fmt.Appendf(text, "%s:%d.%d,%d.%d %d %d\n", file, b.StartLine, b.StartCol, b.EndLine, b.EndCol, b.NumStmt, ran)
		}
	}
	return text, 100 * float64(run) / float64(max(all, 1))
}
