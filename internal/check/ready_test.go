package check

import (
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestLongestPauseIsBetweenWritesThatChangeSomething(t *testing.T) {
	at := func(second int64, outcome trace.Outcome) trace.Entry {
		return trace.Entry{Time: time.Unix(second, 0), Request: &trace.Request{Outcome: outcome}}
	}
	entries := []trace.Entry{{Time: time.Unix(1, 0)}, at(20, trace.Created), at(21, trace.Changed), at(23, trace.Unchanged), at(26, trace.Changed), at(90, trace.Unchanged)}
	if got := longestPause(entries); got != 5*time.Second {
		t.Errorf("got %v", got)
	}
}
