package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/failure"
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
	for _, property := range append(properties(), "") {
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
