package scaffold

import (
	"bytes"
	"go/format"
	"testing"
)

func TestBracesSurviveKubebuilder(t *testing.T) {
	const original = `package p

// It fills in {{ .Name }}.
var (
	numbers = [][][][]int{{{{1}}}} // one
	text    = "{{{ .Repo }}}"      // two
)
`
	const added = "\nvar more int\n"
	parted := partBraces("p.go", []byte(original))
	if bytes.Contains(parted, []byte("{{")) {
		t.Fatalf("a template would see an action in:\n%s", parted)
	}
	if got := joinBraces("p.go", parted, []byte(original)); string(got) != original {
		t.Errorf("left alone, it has become:\n%s", got)
	}
	extended, err := format.Source(append(parted, added...))
	if err != nil {
		t.Fatal(err)
	}
	if got := joinBraces("p.go", extended, []byte(original)); string(got) != original+added {
		t.Errorf("extended, it has become:\n%s", got)
	}
}
