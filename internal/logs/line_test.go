package logs

import (
	"io"
	"slices"
	"testing"
)

func TestSplitter(t *testing.T) {
	var got []Line
	splitter := NewSplitter(func(line Line) { got = append(got, line) })
	_, err := io.WriteString(splitter, `{"level":"error","msg":"Failed","controller":"view","namespace":"a","name":"b","error":"no\u001b","try":2}
plain
I0102 03:04:05.000000 1 main.go:1] Hello
panic: oops
`)
	if err != nil {
		t.Fatal(err)
	}
	want := []Line{
		{Level: "error", Controller: "view", Namespace: "a", Name: "b", Message: "Failed", Error: `no\x1b`, Details: "try=2"},
		{Message: "plain"},
		{Clock: "03:04:05", Level: "info", Message: "Hello"},
		{Message: "panic: oops", Crash: true},
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	for _, filter := range []Filter{{Level: "warn"}, {Object: "a/b"}} {
		if hidden := slices.DeleteFunc(slices.Clone(got), filter.Passes); !slices.Equal(hidden, want[2:3]) {
			t.Errorf("%+v hides %+v", filter, hidden)
		}
	}
}
