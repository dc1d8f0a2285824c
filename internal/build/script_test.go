package build

import (
	"cmp"
	"testing"
)

func TestWithArguments(t *testing.T) {
	for line, want := range map[string]string{
		`exec run 'a;b'`:          `exec run 'a;b' "$@"`,
		`A=b run $HOME >log 2>&1`: `A=b run $HOME "$@" >log 2>&1`,
		`run;`:                    `run "$@";`,
		`run é # why`:             `run é "$@" # why`,
		`sh -c 'run "$@"' sh`:     `sh -c 'run "$@"' sh "$@"`,
		`run "$@" --last`:         "",
		`A=b`:                     "",
		`make; run`:               "",
		`cd src && run`:           "",
		`run | tee log`:           "",
		`if true; then run; fi`:   "",
		`run (`:                   "",
	} {
		if got := withArguments(line); got != cmp.Or(want, line) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}
