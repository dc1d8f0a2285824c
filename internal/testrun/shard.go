package testrun

import (
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project"
)

// shard is one of several parts of a run. The zero value is the whole.
type shard struct{ index, count int }

func parseShard(text string) (shard, error) {
	if text == "" {
		return shard{}, nil
	}
	i, n, _ := strings.Cut(text, "/")
	number, numberErr := strconv.Atoi(i)
	count, countErr := strconv.Atoi(n)
	if numberErr != nil || countErr != nil || number < 1 || number > count {
		return shard{}, failure.Usage("--shard is %q; it must be I/N with I from 1 to N, such as 2/4", text)
	}
	return shard{number - 1, count}, nil
}

// of returns the shard's part of a plan. It goes by nothing but the plan, so machines that share no files agree.
// Packages are dealt in turn, the slow kinds first, so that each shard gets its share of those.
func (s shard) of(whole *plan) *plan {
	if s.count < 2 {
		return whole
	}
	part, dealt := &plan{manifests: whole.manifests}, 0
	for _, kind := range []project.SuiteKind{project.ClusterSuite, project.EnvtestSuite, project.PlainSuite, ""} {
		for _, t := range whole.targets {
			if t.kind != kind {
				continue
			}
			if dealt%s.count == s.index {
				part.targets = append(part.targets, t)
			}
			dealt++
		}
	}
	// The first has tests if any has, so it fails for what is left out just when the whole would.
	if s.index == 0 {
		part.leftOut = whole.leftOut
	}
	return part
}
