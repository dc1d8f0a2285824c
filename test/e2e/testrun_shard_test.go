package e2e_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/test/harness"
)

func TestShards(t *testing.T) {
	harness.Others.Enter(t)
	p := harness.New(t)
	p.Write(t, "go.mod", "module example.com/own\n\ngo 1.24\n")
	for _, name := range []string{"a", "b", "c"} {
		p.Write(t, name+"/own_test.go", "package own\n\nimport \"testing\"\n\nfunc TestIt(*testing.T) {}\n")
	}
	p.MustFail(t, 2, "test", "--shard", "3/2").Contains(t, "I from 1 to N")
	p.Run(t, "test", "--shard", "1/2").Contains(t, "./a ", "./c ", "2 passed in").Lacks(t, "./b ")
	p.Run(t, "test", "--shard", "2/2").Contains(t, "./b ", "1 passed in")
	p.Run(t, "test", "--shard", "4/4", "--junit", "none.xml").Contains(t, "Shard 4/4 has 0 of 3 packages", "no tests ran")
}
