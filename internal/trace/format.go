package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

// readHeader also returns where the entries begin, which is 0 after an error.
func readHeader(from *os.File) (h header, size int64, err error) {
	const longestHeader = 4 << 10
	line, err := bufio.NewReader(io.NewSectionReader(from, 0, longestHeader)).ReadBytes('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return h, 0, fmt.Errorf("opening the trace: %w", err)
	case json.Unmarshal(line, &h) != nil || h.Format != formatName || h.Version < 1:
		return h, 0, failure.Hint(fmt.Errorf("%s is not a saved trace", from.Name()), "make one with `ctrldev trace --save FILE`")
	case h.Version > formatVersion:
		return h, 0, failure.Hint(fmt.Errorf("%s has format %d, and this ctrldev reads up to %d", from.Name(), h.Version, formatVersion), "upgrade ctrldev")
	}
	return h, int64(len(line)), nil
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
