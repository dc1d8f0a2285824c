package testrun

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/ctrldev/ctrldev/internal/project"
)

func TestParseShard(t *testing.T) {
	for text, valid := range map[string]bool{
		"": true, "1/1": true, "4/4": true, "0/4": false, "5/4": false, "2": false, "1/0": false, "-1/-1": false, "a/b": false, "1/2/3": false,
	} {
		if _, err := parseShard(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestEachPackageIsInOneShard(t *testing.T) {
	kinds := []project.SuiteKind{project.ClusterSuite, project.EnvtestSuite, project.PlainSuite, ""}
	for seed := range uint64(200) {
		random, whole := rand.New(rand.NewPCG(seed, 0)), &plan{leftOut: []LeftOut{{}}}
		for i := range random.IntN(20) {
			whole.targets = append(whole.targets, target{importPath: strconv.Itoa(i), kind: kinds[random.IntN(len(kinds))]})
		}
		count, runs, leftOut := 1+random.IntN(6), map[string]int{}, 0
		var sizes, slow []int
		for index := range count {
			part := shard{index, count}.of(whole)
			sizes, slow, leftOut = append(sizes, len(part.targets)), append(slow, 0), leftOut+len(part.leftOut)
			for _, target := range part.targets {
				if runs[target.importPath]++; target.kind == project.EnvtestSuite {
					slow[index]++
				}
			}
		}
		for _, target := range whole.targets {
			if runs[target.importPath] != 1 {
				t.Fatalf("seed %d: package %s runs %d times", seed, target.importPath, runs[target.importPath])
			}
		}
		if slices.Max(sizes)-slices.Min(sizes) > 1 || slices.Max(slow)-slices.Min(slow) > 1 || leftOut != 1 {
			t.Fatalf("seed %d: the shards have %v packages, %v on envtest, and %d left out", seed, sizes, slow, leftOut)
		}
	}
}
