package proc

import (
	"io"
	"os"
	"strings"
	"sync"
)

const (
	tailBytes = 16 << 10
	tailLines = 20
)

// Tail is a writer that keeps the end of what it is given. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(p), nil
}

// String returns the last lines.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return LastLines(string(t.kept), tailLines)
}

// LastLines returns the last n lines of text, without a final newline.
func LastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// TailFile returns the last n lines of a log, or nothing if it cannot be read.
func TailFile(path string, n int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	// Seeking fails on a short file, which is then read whole.
	_, _ = file.Seek(-tailBytes, io.SeekEnd)
	text, _ := io.ReadAll(file)
	return LastLines(string(text), n)
}
