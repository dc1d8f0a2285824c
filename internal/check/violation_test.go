package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/mask"
	"github.com/ctrldev/ctrldev/internal/trace"
)

func written(kind, name string, changes ...trace.Change) trace.Entry {
	return trace.Entry{
		Object:  trace.Object{Ref: trace.Ref{Kind: kind, Name: name}},
		Request: &trace.Request{Verb: "update", Actor: "manager", Manager: true, Outcome: trace.Changed, Changes: changes},
	}
}

func TestShortestKeepsTheFaultAndTheLastWritesThatMatter(t *testing.T) {
	entries := []trace.Entry{written("K", "beside"), written("K", "struck"), {Notice: &trace.Notice{Type: faultNotice, Message: "killed"}}}
	for i := range 6 {
		entries = append(entries, written("K", fmt.Sprint("child-", i)), written("K", "beside"))
	}
	var got []string
	for _, entry := range (&violation{about: []trace.Ref{{Kind: "K", Name: "child-*"}}}).shortest(entries) {
		if got = append(got, entry.Object.Name); entry.Notice != nil {
			got[len(got)-1] = entry.Notice.Message
		}
	}
	const want = "struck, killed, earlier writes that are left out: 2, child-2, child-3, child-4, child-5"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestBackingOff(t *testing.T) {
	answers := map[rune]trace.Request{
		'c': {Outcome: trace.Changed}, 'u': {Outcome: trace.Unchanged}, 'i': {Outcome: trace.Failed, Code: 422},
		'n': {Outcome: trace.Failed, Code: 404}, 'e': {Outcome: trace.Conflict, Code: 409}, 'r': {Outcome: trace.Refused, Code: 403},
	}
	for history, want := range map[string]bool{"ciuiuiuiuiu": true, "cii": false, "iiiiic": false, "nnnnneeeeerrrrr": false} {
		var entries []trace.Entry
		for _, letter := range history {
			entries = append(entries, trace.Entry{Request: new(answers[letter])})
		}
		if got := backingOff(entries) != nil; got != want {
			t.Errorf("%s: got %t", history, got)
		}
	}
}

func TestAFailureShowsNoSecretAndObeysNoText(t *testing.T) {
	copied := []any{"--dsn=hunter22"}
	v := differing("wrong", []endstate.Difference{
		{Object: trace.Ref{Kind: "Secret", Name: "s"}, Problem: endstate.Differs, Changes: []trace.Change{{Path: "data.pin", Old: "MTI=", New: "MzQ="}}},
	})
	v.trace = []trace.Entry{written("Pod", "p", trace.Change{Path: "spec.args", New: copied})}
	v.output = "cannot log in with hunter22\x1b[2J"
	v.conceal(mask.New([]string{"hunter22"}))

	text := failureOf(v, selector{}).text(false)
	for _, leaked := range []string{"hunter22", "MTI=", "MzQ=", "\x1b"} {
		if strings.Contains(text, leaked) {
			t.Errorf("%q is in:\n%s", leaked, text)
		}
	}
	if !strings.Contains(text, "data.pin") || copied[0] != "--dsn=hunter22" {
		t.Errorf("the field's name is lost, or the object was changed to %v:\n%s", copied, text)
	}
}
