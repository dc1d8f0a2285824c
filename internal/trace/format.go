package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// A trace file is lines of JSON: a header, then entries. The segments of a live recording are such files too.
const (
	formatName    = "ctrldev-trace"
	formatVersion = 1
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Saved is the time up to which a saved file is complete.
	Saved time.Time `json:"saved,omitzero"`
}

func writeHeader(to io.Writer, saved time.Time) error {
	return json.NewEncoder(to).Encode(header{formatName, formatVersion, saved.UTC()})
}

func (h *header) parse(path string, line []byte) error {
	if json.Unmarshal(line, h) != nil || h.Format != formatName || h.Version < 1 {
		return failure.Hint(fmt.Errorf("%s is not a saved trace", path), "make one with `ctrldev trace --save FILE`")
	}
	if h.Version > formatVersion {
		return failure.Hint(fmt.Errorf("%s has format %d, and this ctrldev reads up to %d", path, h.Version, formatVersion), "upgrade ctrldev")
	}
	return nil
}

// NewEncoder writes entries one to a line.
func NewEncoder(to io.Writer) *json.Encoder {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder
}

func decode(line []byte) (Entry, error) {
	var e Entry
	// This decoder keeps large integers exact.
	if err := kjson.Unmarshal(line, &e); err != nil {
		return e, err
	}
	if e.Time.IsZero() {
		return e, errors.New("the entry has no time")
	}
	return e, nil
}

// headOf returns the JSON of a line's object, or nil if another program has rewritten the line.
// No string can hold the separator, whose quotes would be escaped.
func headOf(line []byte) []byte {
	rest, starts := bytes.CutPrefix(line, []byte(`{"object":`))
	if head, _, found := bytes.Cut(rest, []byte(`,"time":"`)); starts && found {
		return head
	}
	return nil
}
