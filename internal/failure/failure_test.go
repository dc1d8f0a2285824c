package failure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestExitCode(t *testing.T) {
	for name, test := range map[string]struct {
		err  error
		want int
	}{
		"success":          {Hint(nil, "unused"), 0},
		"failure":          {errors.New("broken"), 1},
		"wrapped misuse":   {fmt.Errorf("reading: %w", Hint(Usage("bad flag"), "see help")), 2},
		"interruption":     {fmt.Errorf("waiting: %w", context.Canceled), 130},
		"a child's status": {Status(7), 7},
	} {
		if got := ExitCode(test.err); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestHintsPutTheMostSpecificFirst(t *testing.T) {
	err := Hint(fmt.Errorf("outer: %w", Hint(errors.New("inner"), "first")), "second")
	if got := Hints(err); !slices.Equal(got, []string{"first", "second"}) || err.Error() != "outer: inner" {
		t.Errorf("%q has the hints %q", err, got)
	}
}
