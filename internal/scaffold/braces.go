package scaffold

import (
	"bytes"
	"go/format"
	"path"
)

// kubebuilder runs a Go file that it extends as a template, in which {{ opens an action. So its copy has
// those braces apart, which is still Go, and by a gap that nobody would write in a string or a comment.
const bracesTogether, bracesApart = "{{", "{                       {"

// partBraces returns a file as kubebuilder is to see it.
func partBraces(name string, text []byte) []byte {
	if path.Ext(name) != ".go" {
		return text
	}
	return replaceOverlapping(text, bracesTogether, bracesApart)
}

// joinBraces undoes partBraces in what kubebuilder has made of original.
func joinBraces(name string, text, original []byte) []byte {
	if bytes.Equal(text, partBraces(name, original)) {
		return original
	}
	if path.Ext(name) != ".go" {
		return text
	}
	text = replaceOverlapping(text, bracesApart, bracesTogether)
	// The gaps may have pushed comments out of line.
	if formatted, err := format.Source(text); err == nil {
		return formatted
	}
	return text
}

// replaceOverlapping takes two passes, because in {{{ one pair starts where the other ends.
func replaceOverlapping(text []byte, old, replacement string) []byte {
	for range 2 {
		text = bytes.ReplaceAll(text, []byte(old), []byte(replacement))
	}
	return text
}
