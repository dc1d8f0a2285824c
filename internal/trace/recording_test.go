package trace_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// version1 must open in every later ctrldev. Add a file for a new format, and never edit this one.
const version1 = "testdata/version1.trace"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// printed returns a timeline without its times and padding.
func printed(t *testing.T, recording *trace.Recording, q trace.Query) string {
	t.Helper()
	var out strings.Builder
	must(t, recording.Read(t.Context(), q, trace.Printer{To: &out}.Print))
	text := regexp.MustCompile(`(?m)^[\d:. ]+`).ReplaceAllString(out.String(), "")
	return regexp.MustCompile(` +`).ReplaceAllString(text, " ")
}

func open(t *testing.T, path string) *trace.Recording {
	t.Helper()
	recording, err := trace.Open(path)
	must(t, err)
	return recording
}

func TestVersion1(t *testing.T) {
	const want = `-- earlier entries were dropped, to keep the recording within its size
kubectl patch MarkdownView/scale default/sample
~ spec.replicas: 1 → 9007199254740993
- spec.paused: false
… and 2 more
↳ reconcile, likely trigger: kubectl's patch MarkdownView/scale default/sample
manager patch Deployment default/viewer-sample
+ spec.template.spec.containers[name=mdbook].args: ["serve"]
event MarkdownView default/sample: Normal AppliedDeployment: Applied Deployment viewer-sample (2 times)
log 742f587b MarkdownView default/sample: INFO Reconciled generation=2
deployment-controller create ReplicaSet default/viewer-sample-1
-- MarkdownView default/sample settled after 250ms; writes by the manager: 1
manager create Service in default (dry run): refused (403): services is forbidden
`
	q := trace.Query{Kind: "markdownviews", Name: "sample"}
	if got := printed(t, open(t, version1), q); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	saved := filepath.Join(t.TempDir(), "again.trace")
	must(t, open(t, version1).Save(t.Context(), q, saved))
	if got := printed(t, open(t, saved), trace.Query{}); got != want {
		t.Errorf("saved again, it is\n%s", got)
	}
}

func TestQueries(t *testing.T) {
	for _, test := range []struct {
		q          trace.Query
		has, lacks string
	}{
		{trace.Query{}, "unrelated", "watch"},
		{trace.Query{Kind: "Deployment.apps", Name: "viewer-sample"}, "ReplicaSet", "kubectl"},
		{trace.Query{Namespace: "other"}, "dropped", "default"},
		{trace.Query{Last: 2}, "unrelated", "ReplicaSet"},
	} {
		if got := printed(t, open(t, version1), test.q); !strings.Contains(got, test.has) || strings.Contains(got, test.lacks) {
			t.Errorf("%+v must show %q and not %q:\n%s", test.q, test.has, test.lacks, got)
		}
	}
	err := open(t, version1).Read(t.Context(), trace.Query{Kind: "deployment.example.com", Name: "viewer-sample"}, nil)
	if !errors.Is(err, trace.ErrNotRecorded) {
		t.Errorf("a kind of another group: %v", err)
	}
}

func TestDamagedFiles(t *testing.T) {
	whole, err := os.ReadFile(version1)
	must(t, err)
	path := filepath.Join(t.TempDir(), "file")
	for text, want := range map[string]string{
		"":                                       "is not a saved trace",
		"\x00\x01":                               "is not a saved trace",
		`{"format":"ctrldev-trace","version":2}`: "has format 2",
		string(whole[:len(whole)-20]):            "damaged lines were left out: 1",
		string(whole) + "junk\n{}\n":             "damaged lines were left out: 2",
		// As another program might rewrite it, with a field that a later ctrldev has added.
		string(whole) + `{"time": "2026-01-02T10:00:07Z", "later": 1, "log": {"message": "reordered"}, "object": {}}` + "\n": "reordered",
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		recording, err := trace.Open(path)
		got := fmt.Sprint(err)
		if err == nil {
			got = printed(t, recording, trace.Query{})
		}
		if !strings.Contains(got, want) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
}

func TestANamedPipeIsNoTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	if _, err := trace.Open(path); !strings.Contains(fmt.Sprint(err), "not a regular file") {
		t.Errorf("got %v", err)
	}
	if trace.CheckDestination(path) == nil {
		t.Error("a trace may be saved over it")
	}
}

func numbered(n int) trace.Entry {
	return trace.Entry{Time: start.Add(time.Duration(n) * time.Second), Log: &trace.Log{Message: fmt.Sprint("line ", n, ".")}}
}

func TestStoreIsBounded(t *testing.T) {
	const limit = 48 << 10
	dir := t.TempDir()
	store, err := trace.OpenStore(dir, limit)
	must(t, err)
	read := trace.Entry{Time: start, Request: &trace.Request{Verb: "get", URL: "/version", Manager: true, Outcome: trace.Routine}}
	for n := range 2000 {
		must(t, store.Append(numbered(n), read))
	}
	must(t, store.Close())

	files, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	var all string
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		all += string(text)
	}
	if reads := strings.Count(all, "/version"); len(all) > limit*11/10 || reads == 0 || reads > len(files) {
		t.Errorf("%d files hold %d bytes, and the same read %d times", len(files), len(all), reads)
	}

	// As if its writer had been killed in the middle of a line.
	last, err := os.OpenFile(files[len(files)-1], os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = last.WriteString(`{"object":{`)
	must(t, errors.Join(err, last.Close()))
	store, err = trace.OpenStore(dir, limit)
	must(t, err)
	must(t, errors.Join(store.Append(numbered(2000)), store.Close()))
	got := printed(t, trace.Live(dir), trace.Query{})
	if !strings.HasPrefix(got, "-- earlier entries were dropped") || !strings.HasSuffix(got, "line 1999.\nlog line 2000.\n") {
		t.Errorf("the recording is\n%s", got)
	}
	if err := trace.Live(dir).Read(t.Context(), trace.Query{Kind: "pod", Name: "old"}, nil); !strings.Contains(fmt.Sprint(err), "has been dropped") {
		t.Errorf("an object that may have been dropped: %v", err)
	}
}

func TestFollowerCrossesSegmentsAndIsToldWhatItMissed(t *testing.T) {
	dir := t.TempDir()
	store, err := trace.OpenStore(dir, 48<<10)
	must(t, err)
	defer func() { must(t, store.Close()) }()
	appendLines := func(from, to int) {
		for n := from; n < to; n++ {
			must(t, store.Append(numbered(n)))
		}
	}
	appendLines(0, 1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	_ = trace.Live(dir).Read(ctx, trace.Query{Follow: true}, func(e trace.Entry) error {
		got = append(got, e.Summary())
		switch e.Summary() {
		case "log line 0.":
			appendLines(1, 100)
		case "log line 99.":
			appendLines(100, 3000)
		case "log line 2999.":
			cancel()
		}
		return nil
	})
	all := strings.Join(got, "\n")
	if len(got) < 100 || got[99] != "log line 99." || strings.Count(all, "dropped") != 1 || !strings.HasSuffix(all, "line 2999.") {
		t.Errorf("the follower saw\n%s", all)
	}
}

// FuzzSavedTrace checks that a file which can be read shows the same once it is saved again.
func FuzzSavedTrace(f *testing.F) {
	whole, err := os.ReadFile(version1)
	if err != nil {
		f.Fatal(err)
	}
	header, entries, _ := strings.Cut(string(whole), "\n")
	f.Add(string(whole))
	for entry := range strings.Lines(entries) {
		f.Add(header + "\n" + entry)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
		must(t, os.WriteFile(first, []byte(text), 0o600))
		recording, err := trace.Open(first)
		if err != nil || recording.Save(t.Context(), trace.Query{}, second) != nil {
			return
		}
		if before, after := printed(t, recording, trace.Query{}), printed(t, open(t, second), trace.Query{}); before != after {
			t.Errorf("it shows\n%s\nand once saved again\n%s", before, after)
		}
	})
}

func TestRecordingOutlastsADamagedSegment(t *testing.T) {
	for _, damaged := range []string{"", `{"format":"ctrl`, "\x00\xff{not a header\n"} {
		dir := t.TempDir()
		store, err := trace.OpenStore(dir, trace.Limit)
		must(t, err)
		must(t, store.Append(numbered(1)))
		must(t, os.WriteFile(filepath.Join(dir, "00000001.jsonl"), []byte(damaged), 0o600))
		must(t, errors.Join(store.Append(numbered(2), numbered(3)), store.Close()))
		if got := printed(t, trace.Live(dir), trace.Query{}); !strings.Contains(got, "log line 3.") {
			t.Errorf("after %q, the recording is\n%s", damaged, got)
		}
	}
}

func TestOneRecordingIsReadAgainAfterItsFileHasChanged(t *testing.T) {
	dir := t.TempDir()
	recording := trace.Live(dir)
	record := func(numbers ...int) string {
		store, err := trace.OpenStore(dir, trace.Limit)
		must(t, err)
		for _, n := range numbers {
			must(t, store.Append(numbered(n)))
		}
		must(t, store.Close())
		return printed(t, recording, trace.Query{})
	}
	record(1)
	if got := record(2); got != "log line 1.\nlog line 2.\n" {
		t.Errorf("after it has grown, it is\n%s", got)
	}
	must(t, os.RemoveAll(dir))
	if got := record(300); got != "log line 300.\n" {
		t.Errorf("after it has started over, it is\n%s", got)
	}
}
