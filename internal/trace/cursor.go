package trace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// maxLine is far more than any entry takes.
const maxLine = 16 << 20

// cursor is a reader's place in a recording. It holds its files open, so that none is dropped between two passes.
type cursor struct {
	dir   string
	files []*file
	// next is the number of the segment after the last of files.
	next int
	// dropped says that segments went before they were read, and lost that the reader has yet to be told.
	dropped, lost bool
	// surveyed is true once the files need not be kept for another pass.
	surveyed bool
	// cut says that a saved file ends in the middle of a line.
	cut bool
}

type file struct {
	*os.File
	header header
	// live is true of a segment, and begun once the header has been looked for.
	live, begun bool
	// start is where the entries begin.
	start, offset int64
}

func (r *Recording) open() (*cursor, error) {
	if r.dir != "" {
		c := &cursor{dir: r.dir, next: firstSegment}
		return c, c.openNew()
	}
	// A trace is read twice, and opening a named pipe would wait for a writer.
	if info, err := os.Stat(r.file); err == nil && !info.Mode().IsRegular() {
		return nil, failure.Hint(fmt.Errorf("%s is not a regular file", r.file), "name a file that `ctrldev trace --save` has written")
	}
	opened, err := os.Open(r.file)
	if err != nil {
		return nil, fmt.Errorf("opening the trace: %w", err)
	}
	return &cursor{files: []*file{{File: opened}}}, nil
}

// openNew adds the segments that have been begun since the last look.
func (c *cursor) openNew() error {
	numbers, err := segments(c.dir)
	if err != nil {
		return err
	}
	if len(c.files) > 0 && !c.files[len(c.files)-1].exists() && (len(numbers) == 0 || numbers[0] < c.next) {
		// The cluster was removed, and the next one's recording starts over.
		c.close()
		c.files, c.next = nil, firstSegment
	}
	for _, number := range numbers {
		if number < c.next {
			continue
		}
		opened, err := os.Open(segmentPath(c.dir, number))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if number > c.next {
			c.dropped, c.lost = true, true
		}
		c.files, c.next = append(c.files, &file{File: opened, live: true}), number+1
	}
	return nil
}

// read passes on the whole lines that are new. They are valid only during the call.
func (c *cursor) read(ctx context.Context, line func([]byte) error) error {
	// Look first and read after, so that a segment is left only once it is complete.
	if c.dir != "" && c.surveyed {
		if err := c.openNew(); err != nil {
			return err
		}
	}
	for _, f := range c.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		rest, err := f.read(line)
		if err != nil {
			return err
		}
		c.cut = c.dir == "" && rest
	}
	for c.surveyed && len(c.files) > 1 {
		_ = c.files[0].Close()
		c.files = c.files[1:]
	}
	return nil
}

func (c *cursor) rewind() {
	c.surveyed = true
	for _, f := range c.files {
		f.offset = f.start
	}
}

// takeCut counts the unfinished line at the end of a saved file, if there is one.
func (c *cursor) takeCut() int {
	if !c.cut {
		return 0
	}
	c.cut = false
	return 1
}

func (c *cursor) close() {
	for _, f := range c.files {
		_ = f.Close()
	}
}

func (f *file) exists() bool {
	opened, openedErr := f.Stat()
	current, err := os.Stat(f.Name())
	return openedErr == nil && err == nil && os.SameFile(opened, current)
}

func (f *file) readHeader() error {
	const longestHeader = 4 << 10
	line, err := bufio.NewReader(io.NewSectionReader(f, 0, longestHeader)).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("opening the trace: %w", err)
	}
	f.begun = true
	if err = f.header.parse(f.Name(), line); err == nil {
		f.start, f.offset = int64(len(line)), int64(len(line))
	} else if f.live && f.header.Version <= formatVersion {
		// A segment has lost its first lines, and the recorder carries on with it.
		return nil
	}
	return err
}

// read reports whether an unfinished line is left.
func (f *file) read(line func([]byte) error) (rest bool, err error) {
	if !f.begun {
		if err := f.readHeader(); err != nil {
			return false, err
		}
	}
	if info, err := f.Stat(); err != nil || info.Size() == f.offset {
		return false, err
	}
	lines := bufio.NewScanner(io.NewSectionReader(f, f.offset, math.MaxInt64-f.offset))
	lines.Buffer(make([]byte, 128<<10), maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end+1], nil
		}
		rest = atEOF && len(data) > 0
		return 0, nil, nil
	})
	for lines.Scan() {
		f.offset += int64(len(lines.Bytes()))
		if err := line(lines.Bytes()); err != nil {
			return false, err
		}
	}
	if err := lines.Err(); err != nil {
		return false, fmt.Errorf("reading %s: %w", f.Name(), err)
	}
	return rest, nil
}
