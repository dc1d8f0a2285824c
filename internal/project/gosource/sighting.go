package gosource

import (
	"io/fs"
	"os"
	"time"
)

// settleTime is how old a file must be for its time to prove it unchanged: clocks of file systems are coarse.
const settleTime = 2 * time.Second

// Sighting is the state in which a file was read, and spares reading it again.
type Sighting struct {
	// settled is nil if the file was read right after it was written.
	settled fs.FileInfo
}

// Sight records the state of a file that is being read.
func Sight(info fs.FileInfo) Sighting {
	if time.Since(info.ModTime()) > settleTime {
		return Sighting{info}
	}
	return Sighting{}
}

// Holds reports whether the file is certain to be as it was.
func (s Sighting) Holds(now fs.FileInfo) bool {
	return s.settled != nil && os.SameFile(now, s.settled) && now.ModTime().Equal(s.settled.ModTime()) && now.Size() == s.settled.Size()
}
