package testrun

import (
	"math/rand"
	"slices"
	"strings"
	"testing"
)

func TestGoFlags(t *testing.T) {
	for _, test := range []struct {
		line, tags, build, binary string
		filters                   bool
	}{
		{line: "-race -count 2", build: "-race", binary: "-test.count=2"},
		{line: "--tags a,b -v", tags: "a b", build: "--tags a,b", binary: "-test.v"},
		{line: "-tags=a -tags=b -test.run -v", tags: "b", build: "-tags=a -tags=b", binary: "-test.run=-v", filters: true},
		{line: "-short=false -count=1", binary: "-test.short=false -test.count=1"},
		{line: "-count=0", binary: "-test.count=0", filters: true},
		{line: "-ginkgo.v -ginkgo.focus x", binary: "-ginkgo.v -ginkgo.focus x", filters: true},
		{line: "-args -tags=a -ginkgo.label-filter=x", binary: "-tags=a -ginkgo.label-filter=x", filters: true},
	} {
		flags := parseGoFlags(strings.Fields(test.line))
		build, binary := flags.split()
		got := []string{strings.Join(flags.tags(), " "), strings.Join(build, " "), strings.Join(binary, " ")}
		if want := []string{test.tags, test.build, test.binary}; !slices.Equal(got, want) || flags.filters() != test.filters {
			t.Errorf("%s: got %q and filters %v, want %q", test.line, got, flags.filters(), want)
		}
	}
}

func TestGoFlagsKeepEveryWord(t *testing.T) {
	vocabulary := []string{"-run", "-v", "--tags", "-tags=a", "x y", "", "-", "--", "-args", "-ginkgo.focus", "=", "-count="}
	random := rand.New(rand.NewSource(1))
	for range 2000 {
		var words []string
		for range random.Intn(6) {
			words = append(words, vocabulary[random.Intn(len(vocabulary))])
		}
		words = append(words, "last")
		if got := parseGoFlags(words).words(); !slices.Equal(got, words) {
			t.Fatalf("%q became %q", words, got)
		}
	}
}
