package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

func TestOnly(t *testing.T) {
	room := &sample{object: object(t, "Room", "name: 'a:b'", "spec: {}")}
	for only, want := range map[string]bool{
		"cleans-up": true, "Cleans Up": true, "cleans-up/delete": true, "room:": true, "Room/a:b:cleans-up/delete": true,
		"settles": false, "cleans-up/delete-while-down": false, "House:cleans-up": false, "Room/a:": false,
	} {
		s, err := parseSettings(config.Check{Only: []string{only}})
		if err != nil || s.selects(room, cleansUp, "delete") != want {
			t.Errorf("%q: want %t, got the opposite or %v", only, want, err)
		}
	}
}

func TestEachFailureCanBeSelected(t *testing.T) {
	for _, property := range append(allProperties(), "") {
		want := selector{sample: "Room/a:b", property: property}
		if property != "" {
			want.name = fault{conflict, write{"update-rooms-status", 2}}.String()
		}
		if got, err := parseSelector(want.String()); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", want, got, err)
		}
	}
}

func TestParseSettingsNamesTheMistake(t *testing.T) {
	for want, settings := range map[string]config.Check{
		`--settle is "2"`:                     {Settle: "2"},
		`--scale is 9`:                        {Scale: 9},
		`are two checks`:                      {Scale: 10, UpgradeFrom: "v1"},
		`another kind of check`:               {Only: []string{"keeps-pods"}},
		`about the whole upgrade`:             {UpgradeFrom: "v1", Only: []string{"Room:installs"}},
		`--patience is "-1s"`:                 {Patience: "-1s"},
		`--only: there is no property ""`:     {Only: []string{""}},
		`there is no property "Room"`:         {Only: []string{"Room/kitchen"}},
		`check.waive: there is no property`:   {Waive: []config.Waiver{{Property: "drift", Reason: "r"}}},
		`waiver of "cleans up" has no reason`: {Waive: []config.Waiver{{Property: "cleans-up"}}},
	} {
		if _, err := parseSettings(settings); !strings.Contains(fmt.Sprint(err), want) || failure.ExitCode(err) != failure.ExitMisuse {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestClusters(t *testing.T) {
	const gib = 1 << 30
	for _, test := range []struct {
		check    config.Check
		operator config.Operator
		granted  machine.Resources
		want     int
	}{
		{granted: machine.Resources{CPUs: 8, Memory: 32 * gib}, want: 4},
		{granted: machine.Resources{CPUs: 2, Memory: 32 * gib}, want: 1},
		{granted: machine.Resources{CPUs: 64, Memory: 256 * gib}, want: mostJobs},
		{granted: machine.Resources{CPUs: 8, Memory: 5 * gib}, want: 2},
		{granted: machine.Resources{CPUs: 8, Memory: gib}, want: 1},
		{check: config.Check{Assert: []string{"true"}}, granted: machine.Resources{CPUs: 4, Memory: 32 * gib}, want: 1},
		{operator: config.Operator{Operands: []config.Operand{{Port: 1}}}, granted: machine.Resources{CPUs: 4, Memory: 32 * gib}, want: 1},
		{operator: config.Operator{Hooks: config.Hooks{BeforeUp: []string{"true"}}}, granted: machine.Resources{CPUs: 4, Memory: 32 * gib}, want: 1},
		{check: config.Check{Assert: []string{"true"}, Jobs: 3}, want: 3},
	} {
		s, err := parseSettings(test.check)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.clusters(test.operator, test.granted); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
