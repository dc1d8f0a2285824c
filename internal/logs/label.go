package logs

import (
	"bytes"
	"io"
)

// Labelled returns a writer that starts each line with a manager's name, if one is given. It writes only whole lines, so that several can share to.
func Labelled(to io.Writer, name string) io.Writer {
	if name != "" {
		name += " | "
	}
	return &labelled{to: to, label: name}
}

type labelled struct {
	to      io.Writer
	label   string
	partial []byte
}

func (l *labelled) Write(text []byte) (int, error) {
	var whole []byte
	for piece := range bytes.Lines(text) {
		if l.partial = append(l.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) {
			whole, l.partial = append(append(whole, l.label...), l.partial...), l.partial[:0]
		}
	}
	if whole == nil {
		return len(text), nil
	}
	_, err := l.to.Write(whole)
	return len(text), err
}
