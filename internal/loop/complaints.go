package loop

import (
	"bytes"

	"github.com/ctrldev/ctrldev/internal/deploy"
)

// complaints takes a manager's log, and passes on the lines that name a kind which it cannot do without.
type complaints struct {
	lines   chan<- string
	partial []byte
}

func (c *complaints) Write(text []byte) (int, error) {
	const longestLine = 1 << 20
	c.partial = append(c.partial, text...)
	end := bytes.LastIndexByte(c.partial, '\n') + 1
	if whole := string(c.partial[:end]); deploy.MayNameMissingKind(whole) {
		// If it is dropped, the manager complains again.
		offer(c.lines, whole)
	}
	if c.partial = c.partial[end:]; len(c.partial) > longestLine {
		c.partial = nil
	}
	return len(text), nil
}
