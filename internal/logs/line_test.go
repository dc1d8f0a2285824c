package logs

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]Line{
		`{"level":"error","msg":"Failed","controller":"view","namespace":"a","name":"b","error":"no\u001b","try":2}`: {
			Level: "error", Controller: "view", Namespace: "a", Name: "b", Message: "Failed", Error: `no\x1b`, Details: "try=2",
		},
		"I0102 03:04:05.000000 1 main.go:1] Hello": {Clock: "03:04:05", Level: "info", Message: "Hello"},
		"plain": {Message: "plain"},
	} {
		if got := Parse(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
