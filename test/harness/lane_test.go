package harness

import (
	"slices"
	"testing"
)

func TestQueueKeepsEveryLaneBusy(t *testing.T) {
	var q queue
	var turns []*turn
	for _, lane := range []Lane{Others, Others, Others, Others, HostPorts, HostPorts, Kind, Kind} {
		turns = append(turns, q.join(lane))
	}
	want := func(admitted ...int) {
		t.Helper()
		var got []int
		for i, turn := range turns {
			select {
			case <-turn.admitted:
				got = append(got, i)
			default:
			}
		}
		if !slices.Equal(got, admitted) {
			t.Fatalf("the tests %v have been admitted, want %v", got, admitted)
		}
	}

	q.admit()
	want(0, 4, 6)
	q.leave(turns[0])
	want(0, 1, 4, 6)
	q.leave(turns[6])
	want(0, 1, 4, 6, 7)
	// A lane that has emptied makes room for the others.
	q.leave(turns[7])
	want(0, 1, 2, 4, 6, 7)
	q.leave(turns[4])
	want(0, 1, 2, 4, 5, 6, 7)
}
