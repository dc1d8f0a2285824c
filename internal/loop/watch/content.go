package watch

import (
	"crypto/sha256"
	"os"
	"time"
)

const (
	// hashLimit is the size above which a file is compared by size and time only.
	hashLimit = 16 << 20
	// clockGrain is how far apart two writes may be and still leave the same modification time.
	clockGrain = 2 * time.Second
)

// content identifies what a file holds.
type content struct {
	sum      [sha256.Size]byte
	size     int64
	modified time.Time
	read     time.Time
}

// readContent reports false for anything but a readable, regular file.
func readContent(path string) (content, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return content{}, false
	}
	c := content{size: info.Size(), modified: info.ModTime(), read: time.Now()}
	if c.size > hashLimit {
		c.sum = sha256.Sum256([]byte(c.modified.String()))
		return c, true
	}
	data, err := os.ReadFile(path)
	c.size, c.sum = int64(len(data)), sha256.Sum256(data)
	return c, err == nil
}

func (c content) equal(other content) bool { return c.size == other.size && c.sum == other.sum }

// current says, without reading the file, that it still holds c.
func (c content) current(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == c.size && info.ModTime().Equal(c.modified) && c.read.Sub(c.modified) > clockGrain
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}
