package cli

import "testing"

func TestChooseDebugPort(t *testing.T) {
	const preferred = 2000
	for _, test := range []struct {
		own   []int
		named bool
		// want is 0 for an error.
		want int
	}{
		{nil, false, 0},
		{[]int{3000}, false, 3000},
		{[]int{3000}, true, 0},
		{[]int{3000, preferred}, false, preferred},
		{[]int{3000, 4000}, false, 0},
	} {
		if got, err := chooseDebugPort(test.own, preferred, test.named); got != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%+v: got %d, %v", test, got, err)
		}
	}
}
