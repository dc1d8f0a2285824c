package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"sync"
)

// maxLine is far more than any entry takes.
const maxLine = 16 << 20

// index knows where each line of a recording is, and which object it is about. The readers of a Recording
// share it, so the files are gone through once, and a query decodes only the lines that it selects.
type index struct {
	mu    sync.Mutex
	files map[string]*contents
	// objects has one for each distinct head of a line.
	objects map[string]*Object
}

// contents is the part of one file that has been indexed.
type contents struct {
	info os.FileInfo
	// begun is true once the header has been looked for, and end is where the last whole line ends.
	begun bool
	end   int64
	lines []line
}

type line struct {
	// object is nil if the line is damaged.
	object *Object
	offset int64
	size   int
}

// attach returns what is known of a file that has just been opened.
func (x *index) attach(opened *os.File, live bool) (*file, error) {
	info, err := opened.Stat()
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	known := x.files[opened.Name()]
	// A segment only grows, and a saved file does not change at all.
	if known == nil || !os.SameFile(known.info, info) || info.Size() < known.end || !live && !info.ModTime().Equal(known.info.ModTime()) {
		if x.files == nil {
			x.files, x.objects = map[string]*contents{}, map[string]*Object{}
		}
		maps.DeleteFunc(x.files, func(path string, c *contents) bool { return !c.isAt(path) })
		known = &contents{info: info}
		x.files[opened.Name()] = known
	}
	return &file{File: opened, contents: known, live: live}, nil
}

func (c *contents) isAt(path string) bool {
	current, err := os.Stat(path)
	return err == nil && os.SameFile(c.info, current)
}

// linesOf returns all the whole lines that a file has by now, and whether an unfinished one follows them.
func (x *index) linesOf(f *file) (lines []line, rest bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !f.begun {
		h, size, err := readHeader(f.File)
		// A segment may have lost its first lines, and the recorder carries on with it.
		if err != nil && (!f.live || h.Version > formatVersion) {
			return nil, false, err
		}
		f.begun, f.end = true, size
	}
	if info, err := f.Stat(); err != nil || info.Size() == f.end {
		return f.lines, false, err
	}
	scanner := bufio.NewScanner(io.NewSectionReader(f, f.end, math.MaxInt64-f.end))
	scanner.Buffer(make([]byte, 128<<10), maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end+1], nil
		}
		rest = atEOF && len(data) > 0
		return 0, nil, nil
	})
	for scanner.Scan() {
		text := scanner.Bytes()
		f.lines = append(f.lines, line{x.objectOf(text), f.end, len(text)})
		f.end += int64(len(text))
	}
	if err := scanner.Err(); err != nil {
		return nil, false, fmt.Errorf("reading %s: %w", f.Name(), err)
	}
	return f.lines, rest, nil
}

func (x *index) objectOf(text []byte) *Object {
	head := headOf(text)
	if known := x.objects[string(head)]; known != nil {
		return known
	}
	if object := new(Object); json.Unmarshal(head, object) == nil {
		x.objects[string(head)] = object
		return object
	}
	if e, err := decode(text); err == nil {
		return new(e.Object)
	}
	return nil
}
