package trace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// cursor is a reader's place in a recording. It holds its files open, so that none is dropped between two passes.
type cursor struct {
	*Recording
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
	// contents are guarded by the index.
	*contents
	// live is true of a segment.
	live bool
	// passed counts the lines that this reader is done with.
	passed int
	// window is the part of the file from windowAt that was read last.
	window   []byte
	windowAt int64
}

func (r *Recording) open() (*cursor, error) {
	if r.dir != "" {
		c := &cursor{Recording: r, next: firstSegment}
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
	f, err := r.index.attach(opened, false)
	return &cursor{Recording: r, files: []*file{f}}, err
}

// openNew adds the segments that have been begun since the last look.
func (c *cursor) openNew() error {
	numbers, err := segments(c.dir)
	if err != nil {
		return err
	}
	if last := len(c.files) - 1; last >= 0 && !c.files[last].isAt(c.files[last].Name()) && (len(numbers) == 0 || numbers[0] < c.next) {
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
		f, err := c.index.attach(opened, true)
		if err != nil {
			return err
		}
		if number > c.next {
			c.dropped, c.lost = true, true
		}
		c.files, c.next = append(c.files, f), number+1
	}
	return nil
}

// read passes on the whole lines that are new.
func (c *cursor) read(ctx context.Context, each func(*file, line) error) error {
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
		lines, rest, err := c.index.linesOf(f)
		if err != nil {
			return err
		}
		for ; f.passed < len(lines); f.passed++ {
			if err := each(f, lines[f.passed]); err != nil {
				return err
			}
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
		f.passed = 0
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

func (f *file) entryAt(l line) (Entry, error) {
	const readAhead = 32 << 10
	if l.offset < f.windowAt || l.offset+int64(l.size) > f.windowAt+int64(len(f.window)) {
		size := max(l.size, readAhead)
		f.window = slices.Grow(f.window[:0], size)[:size]
		n, err := f.ReadAt(f.window, l.offset)
		// What follows the last whole line may yet be written anew.
		f.window, f.windowAt = f.window[:bytes.LastIndexByte(f.window[:n], '\n')+1], l.offset
		if len(f.window) < l.size {
			return Entry{}, cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	return decode(f.window[l.offset-f.windowAt:][:l.size])
}
