package proc

import (
	"os"
	"testing"
	"time"
)

func TestUsage(t *testing.T) {
	if got, err := parsePS("  2048   1:02.50\n"); err != nil || got != (Usage{2 << 20, 62500 * time.Millisecond}) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err := parseStat("7 (a) b) S 1 7 7 0 -1 0 0 0 0 0 100 20 3 4 20 0 1 0 5 9999 10 0")
	if err != nil || got != (Usage{10 * int64(os.Getpagesize()), 1270 * time.Millisecond}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if own, err := (ID{PID: os.Getpid()}).Usage(t.Context()); err != nil || own.Memory < 1<<20 {
		t.Errorf("this process takes %+v, %v", own, err)
	}
}
