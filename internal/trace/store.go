package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	// Limit is the size of a project's recording, in bytes.
	Limit = 144 << 20

	// A store drops one of its segments at a time.
	segmentCount  = 24
	firstSegment  = 1
	segmentSuffix = ".jsonl"
)

// Store appends to a recording, and drops its oldest part when it is full. A directory has one Store at a time.
type Store struct {
	dir         string
	segmentSize int

	file         *os.File
	number, size int
	// routine holds what the current segment shows to be in use, so that each use is stored once and is never dropped for long.
	routine map[Permission]bool
}

// OpenStore carries on with the recording in dir, or begins one. It takes about limit bytes at most.
func OpenStore(dir string, limit int) (*Store, error) {
	s := &Store{dir: dir, segmentSize: limit / segmentCount, routine: map[Permission]bool{}}
	numbers, err := segments(dir)
	if err != nil {
		return nil, err
	}
	if len(numbers) == 0 {
		return s, s.begin(firstSegment)
	}
	s.number = numbers[len(numbers)-1]
	text, err := os.ReadFile(segmentPath(dir, s.number))
	if err != nil {
		return nil, err
	}
	if s.file, err = os.OpenFile(segmentPath(dir, s.number), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return nil, err
	}
	// The last writer may have been killed in the middle of a line.
	s.size = bytes.LastIndexByte(text, '\n') + 1
	return s, s.file.Truncate(int64(s.size))
}

// Append stores entries, and has handed them to the system when it returns.
func (s *Store) Append(entries ...Entry) error {
	var lines bytes.Buffer
	encoder := NewEncoder(&lines)
	for _, e := range entries {
		if e.Request != nil && e.Request.Outcome == Routine {
			if s.routine[e.Permission()] {
				continue
			}
			s.routine[e.Permission()] = true
		}
		if err := encoder.Encode(e); err != nil {
			return err
		}
		if s.size+lines.Len() >= s.segmentSize {
			if _, err := lines.WriteTo(s.file); err != nil {
				return err
			}
			if err := errors.Join(s.file.Close(), s.begin(s.number+1)); err != nil {
				return err
			}
		}
	}
	s.size += lines.Len()
	_, err := lines.WriteTo(s.file)
	return err
}

// Close closes the store, whose files stay.
func (s *Store) Close() error { return s.file.Close() }

func (s *Store) begin(number int) error {
	if err := os.Remove(segmentPath(s.dir, number-segmentCount)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var head bytes.Buffer
	if err := writeHeader(&head, time.Time{}); err != nil {
		return err
	}
	path := segmentPath(s.dir, number)
	err := state.WriteFile(path, head.Bytes(), 0o600)
	if err == nil {
		s.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	}
	s.number, s.size = number, head.Len()
	clear(s.routine)
	return err
}

func segmentPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%08d%s", number, segmentSuffix))
}

// segments returns the numbers of the segments in dir, in order.
func segments(dir string) ([]int, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, file := range files {
		name, isSegment := strings.CutSuffix(file.Name(), segmentSuffix)
		if number, err := strconv.Atoi(name); isSegment && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}
