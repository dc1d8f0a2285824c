package gosource

import "testing"

func TestMatchesAny(t *testing.T) {
	for pattern, want := range map[string]bool{
		"./...": true, "../...": true, "./b": true, "./b/": true, "./b/...": true, "../a/...b": true, "/m/a/b": true, "example.com/m/...": true,
		".": false, "./b/c": false, "./bb/...": false, "b": false, "example.com/m": false, "./.": false,
	} {
		if got := MatchesAny([]string{pattern}, "/m/a", "example.com/m/a/b", "/m/a/b"); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}
