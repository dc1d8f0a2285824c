package web

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestTimelines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		store, err := trace.OpenStore(dir, trace.Limit)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = store.Close() }()
		record := func(name string, request trace.Request) {
			request.Verb, request.Actor = "patch", "kubectl"
			object := trace.Object{Ref: trace.Ref{Kind: "ConfigMap", Namespace: "default", Name: name}}
			if err := store.Append(trace.Entry{Object: object, Time: time.Now(), Request: &request}); err != nil {
				t.Fatal(err)
			}
		}
		var timelines timelines
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go timelines.serve(ctx, trace.Live(dir))
		synctest.Wait()
		expect := func(text string, want ...string) {
			t.Helper()
			query, _ := url.ParseQuery(text)
			view := timelines.entriesView(query)
			var got []string
			for _, row := range view.Rows {
				got = append(got, fmt.Sprint(row.Object.Name, " ", row.Outcome, row.Changes))
			}
			if !slices.Equal(got, want) || view.Loading || view.Problem != nil {
				t.Errorf("%q: got %q in %+v, want %q", text, got, view, want)
			}
		}

		const changed, failed = "a [{n 9007199254740993 \"<Two>\"}]", "b conflict 409[]"
		expect("")
		record("a", trace.Request{Outcome: trace.Changed, Changes: []trace.Change{{Path: "n", Old: int64(1<<53 + 1), New: "<Two>"}}})
		record("b", trace.Request{Outcome: trace.Conflict, Code: 409})
		time.Sleep(time.Second)
		expect("", failed, changed)
		expect("show=problems", failed)
		expect("search=<two", changed)
		expect("search=configmap/a", changed)
		expect("kind=ConfigMap&namespace=default&name=a", changed)
		expect("kind=ConfigMap&group=other.example.com&namespace=default&name=a")

		began := time.Now()
		moment := func(line int) string {
			return url.QueryEscape(began.Add(time.Duration(line) * time.Second).Format(time.RFC3339Nano))
		}
		for _, log := range []trace.Log{
			{Level: "debug", Message: "Looking"}, {Level: "error", Message: "No room"}, {Level: "error", Message: "No room"}, {Message: "panic: oops"},
		} {
			time.Sleep(time.Second)
			if err := store.Append(trace.Entry{Time: time.Now(), Log: &log}); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Second)
		for text, want := range map[string]string{
			"search=ERROR":               "No room×2 false",
			"limit=1&keep=" + moment(2):  "panic: oops×1 No room×2 true",
			"limit=1&until=" + moment(2): "No room×2 true",
			"limit=nonsense":             "panic: oops×1 No room×2 Looking×1 false",
			"limit=1":                    "panic: oops×1 true",
			"show=warn":                  "panic: oops×1 No room×2 false",
			"search=ROOM+no+":            "No room×2 false",
		} {
			query, _ := url.ParseQuery(text)
			view, got := timelines.logView(query), ""
			for _, row := range view.Rows {
				got += fmt.Sprintf("%s×%d ", row.Message, row.Count)
			}
			if got += fmt.Sprint(view.More); got != want {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}

		following := func() int {
			timelines.mu.Lock()
			defer timelines.mu.Unlock()
			return timelines.strands.Len()
		}
		for i := range 2 * keptStrands {
			expect(fmt.Sprint("kind=ConfigMap&name=unknown", i))
		}
		busy := following()
		time.Sleep(3 * linger)
		if busy != keptStrands || following() != 0 {
			t.Errorf("%d objects were followed, and %d still are", busy, following())
		}
	})
}
