// Package logs turns a manager's output into one short line for each entry.
package logs

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// maxLine is where a line is cut.
	maxLine = 256 << 10
	// stackWait is how long an error waits for the stack trace that may follow it.
	stackWait = 50 * time.Millisecond
	// foldPeriod is how often repeats are summed up, and how long an unfinished line waits for its end.
	foldPeriod = time.Second
	// foldLines is how many different lines may take turns and still be folded.
	foldLines = 8
)

// Printer is a writer for zap's JSON and console formats and for klog. It folds repeats and stack traces,
// and passes other lines on. It is safe for concurrent use.
type Printer struct {
	to      io.Writer
	palette term.Palette
	filter  Filter

	mu                    sync.Mutex
	out                   bytes.Buffer
	err                   error
	partial               []byte
	partialSince          time.Time
	held                  *entry // waits for its stack trace
	inStack               bool   // frames now belong to the last entry
	function              string // a frame's first line, if its second follows
	crash                 *crash
	recent                []*repeat
	stackTimer, foldTimer *time.Timer
}

// repeat is a line that was shown lately.
type repeat struct {
	text, clock string
	count       int // since it was last shown
	seen        time.Time
}

// NewPrinter returns a Printer that writes whole lines to w. The filter must be valid.
func NewPrinter(w io.Writer, palette term.Palette, filter Filter) *Printer {
	return &Printer{to: w, palette: palette, filter: filter}
}

func (p *Printer) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for piece := range bytes.Lines(data) {
		piece, complete := bytes.CutSuffix(piece, []byte("\n"))
		p.partial = append(p.partial, piece[:min(len(piece), maxLine-len(p.partial))]...)
		if complete {
			p.finishLine()
		}
	}
	p.partialSince = time.Now()
	p.schedule()
	return len(data), p.send()
}

// Flush shows all that is held back, and forgets what was shown. Call it between one process's output and the next's.
func (p *Printer) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.partial) > 0 {
		p.finishLine()
	}
	p.release()
	p.showFolded()
	p.recent, p.crash = nil, nil
	return p.send()
}

// Close flushes the printer. It leaves the underlying writer open.
func (p *Printer) Close() error { return p.Flush() }

func (p *Printer) finishLine() {
	line := strings.TrimSuffix(string(p.partial), "\r")
	p.partial = p.partial[:0]
	if p.inStack && p.takeFrame(line) {
		return
	}
	p.release()
	p.inStack = false

	if e := parseConsole(line); e != nil {
		p.crash, p.inStack, p.held = nil, true, e
		if e.level < levelWarn {
			p.release()
		}
	} else if e := parseJSON(line); e != nil {
		p.showEntry(e)
	} else if e := parseKlog(line); e != nil {
		p.showEntry(e)
	} else {
		p.showOther(line)
	}
}

func (p *Printer) takeFrame(line string) bool {
	switch {
	case frameLocation.MatchString(line):
		if p.function = ""; p.held != nil {
			p.held.noteFrame(line)
		}
	case p.function == "" && zapFunction.MatchString(line):
		p.function = line
	default:
		return false
	}
	return true
}

// release stops waiting for a stack trace.
func (p *Printer) release() {
	if p.held != nil {
		p.showEntry(p.held)
	}
	if p.function != "" {
		p.showOther(p.function)
	}
	p.held, p.function = nil, ""
}

func (p *Printer) showOther(line string) {
	if startsCrash(line) {
		p.showFolded()
		p.crash = &crash{}
	}
	if p.crash != nil {
		if text, ok := p.crash.line(line, p.palette); ok {
			p.show(text)
			return
		}
	}
	p.showFolded()
	p.crash = nil
	p.out.WriteString(term.Shorten(line, maxLine) + "\n")
}

func (p *Printer) showEntry(e *entry) {
	if !p.filter.passes(e) {
		return
	}
	text, now := e.text(p.palette), time.Now()
	p.recent = slices.DeleteFunc(p.recent, func(r *repeat) bool { return r.count == 0 && now.Sub(r.seen) > foldPeriod })
	for _, r := range p.recent {
		if r.text == text {
			r.count, r.clock, r.seen = r.count+1, e.clock, now
			return
		}
	}
	p.showFolded()
	p.crash = nil
	p.recent = append(p.recent[max(0, len(p.recent)+1-foldLines):], &repeat{text: text, seen: now})
	p.show(p.stamp(e.clock) + text)
}

func (p *Printer) showFolded() {
	for _, r := range p.recent {
		if r.count == 1 {
			p.show(p.stamp(r.clock) + r.text)
		} else if r.count > 1 {
			p.show(p.stamp(r.clock) + r.text + p.palette.Paint(term.Yellow, fmt.Sprintf(" (×%d)", r.count)))
		}
		r.count = 0
	}
	if p.crash != nil {
		p.show(p.crash.summary(p.palette))
	}
}

func (p *Printer) stamp(clock string) string {
	if clock == "" {
		return ""
	}
	return p.palette.Paint(term.Dim, clock) + " "
}

func (p *Printer) show(line string) {
	if line != "" {
		p.out.WriteString(line + "\n")
	}
}

// schedule makes sure that whatever is held back appears even if nothing more is written.
func (p *Printer) schedule() {
	if p.held != nil || p.function != "" {
		p.after(&p.stackTimer, stackWait, p.release)
	}
	if len(p.partial) > 0 || p.crash != nil && p.crash.unreported > 0 || slices.ContainsFunc(p.recent, func(r *repeat) bool { return r.count > 0 }) {
		p.after(&p.foldTimer, foldPeriod, func() {
			if len(p.partial) > 0 && time.Since(p.partialSince) >= foldPeriod/2 {
				p.finishLine()
			}
			p.showFolded()
		})
	}
}

func (p *Printer) after(timer **time.Timer, delay time.Duration, act func()) {
	if *timer != nil {
		return
	}
	*timer = time.AfterFunc(delay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		*timer = nil
		act()
		p.schedule()
		_ = p.send() // the next Write reports it
	})
}

func (p *Printer) send() error {
	if p.out.Len() > 0 && p.err == nil {
		_, p.err = p.to.Write(p.out.Bytes())
	}
	p.out.Reset()
	return p.err
}
