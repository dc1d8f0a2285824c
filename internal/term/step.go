package term

import (
	"fmt"
	"slices"
	"strings"
	"time"

	xterm "golang.org/x/term"
)

const (
	frameInterval = 100 * time.Millisecond
	// Without a terminal, a step shows itself only once it has kept the user waiting, then now and then.
	plainDelay    = time.Second
	plainInterval = 10 * time.Second
	barWidth      = 20
)

// Step is work in progress. Several can run at once.
type Step struct {
	ui       *UI
	title    string
	started  time.Time
	detail   string
	percent  int // negative while unknown
	reported string
	ended    chan struct{}
}

// Step starts showing work. Callers defer Close and call Done on success.
func (ui *UI) Step(format string, args ...any) *Step {
	step := &Step{ui: ui, title: fmt.Sprintf(format, args...), started: time.Now(), percent: -1, ended: make(chan struct{})}
	ui.mu.Lock()
	ui.steps = append(ui.steps, step)
	ui.mu.Unlock()
	go step.show()
	return step
}

// Update says what the step is doing or waiting for now.
func (s *Step) Update(format string, args ...any) {
	s.ui.mu.Lock()
	defer s.ui.mu.Unlock()
	s.detail, _, _ = strings.Cut(fmt.Sprintf(format, args...), "\n")
}

// Progress shows how much of the work is done.
func (s *Step) Progress(done, total int64) {
	s.ui.mu.Lock()
	defer s.ui.mu.Unlock()
	if total > 0 {
		s.percent = int(min(max(100*done/total, 0), 100))
	}
}

// Done ends the step with a line that says what was achieved and how long it took.
func (s *Step) Done(format string, args ...any) {
	s.Close()
	s.ui.Successf("%s %s", fmt.Sprintf(format, args...), s.ui.Elapsed(s.started))
}

// Close ends the step without a word. It does nothing to a step that has ended.
func (s *Step) Close() {
	s.ui.mu.Lock()
	defer s.ui.mu.Unlock()
	if i := slices.Index(s.ui.steps, s); i >= 0 {
		close(s.ended)
		s.ui.steps = slices.Delete(s.ui.steps, i, i+1)
		s.ui.erase()
		s.ui.draw()
	}
}

// Elapsed is the end of a line of progress that says how long the work took.
func (ui *UI) Elapsed(since time.Time) string {
	return ui.ErrColour.Paint(Dim, "("+Duration(time.Since(since))+")")
}

// Duration formats d as people read it.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func (s *Step) show() {
	wait, interval := plainDelay, plainInterval
	if s.ui.terminal != nil {
		wait, interval = frameInterval, frameInterval
	}
	for ; ; wait = interval {
		select {
		case <-s.ended:
			return
		case <-time.After(wait):
			s.refresh()
		}
	}
}

func (s *Step) refresh() {
	ui := s.ui
	ui.mu.Lock()
	defer ui.mu.Unlock()
	switch i := slices.Index(ui.steps, s); {
	case ui.terminal != nil && i == 0:
		ui.frame++
		ui.erase()
		ui.draw()
	case ui.terminal == nil && i >= 0 && s.text() != s.reported:
		s.reported = s.text()
		_, _ = fmt.Fprintf(ui.stderr, "• %s\n", s.reported)
	}
}

func (s *Step) text() string {
	text := s.title
	if s.percent >= 0 {
		if s.ui.terminal != nil {
			filled := s.percent * barWidth / 100
			text += " " + strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
		}
		text += fmt.Sprintf(" %d%%", s.percent)
	}
	if s.detail != "" {
		text += ": " + s.detail
	}
	return text
}

func (ui *UI) erase() {
	if ui.drawn > 0 {
		_, _ = fmt.Fprintf(ui.stderr, "\x1b[%dA\r\x1b[J", ui.drawn)
		ui.drawn = 0
	}
}

func (ui *UI) draw() {
	if ui.terminal == nil {
		return
	}
	width, _, err := xterm.GetSize(int(ui.terminal.Fd()))
	if err != nil || width < barWidth {
		width = 80
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for _, step := range ui.steps {
		// A line that wrapped could not be erased by counting.
		text := []rune(step.text())
		text = text[:min(len(text), width-3)]
		_, _ = fmt.Fprintf(ui.stderr, "%s %s\n", ui.ErrColour.Paint(Cyan, string(frames[ui.frame%len(frames)])), string(text))
	}
	ui.drawn = len(ui.steps)
}
