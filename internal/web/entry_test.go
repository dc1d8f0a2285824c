package web

import (
	"net/url"
	"testing"

	"github.com/ctrldev/ctrldev/internal/trace"
)

func TestWhatARowShowsCanBeFound(t *testing.T) {
	entry := trace.Entry{
		Object:  trace.Object{Ref: trace.Ref{Kind: "MarkdownView", Namespace: "default", Name: "sample"}},
		Log:     &trace.Log{Level: "info", ReconcileID: "7f0a4a39", Message: "Reconciled"},
		Trigger: &trace.Trigger{Message: "kubectl's patch"},
	}
	for text, searches := range map[string][]string{
		rowOf(entry).text:                {"markdownview/sample", "7F0A4A39", "likely trigger kubectl's patch"},
		appendLog(nil, 1, entry)[0].text: {"markdownview/sample", "7F0A4A39", "INFO"},
	} {
		for _, search := range searches {
			if !mentions(text, searchIn(url.Values{"search": {search}})) {
				t.Errorf("%q is not found in %q", search, text)
			}
		}
	}
}
