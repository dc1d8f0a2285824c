package e2e_test

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	// The lanes bound what runs at once. A test that waits for its lane counts towards this limit, and must not block the other.
	if err := flag.Set("test.parallel", "100"); err != nil {
		panic(err)
	}
	m.Run()
}
