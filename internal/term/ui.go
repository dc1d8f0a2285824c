// Package term writes results to stdout and progress to stderr: spinners and bars on a terminal,
// plain lines elsewhere.
package term

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	xterm "golang.org/x/term"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// UI is safe for concurrent use. Whole lines written to Out and Err appear above running steps.
type UI struct {
	Out, Err             io.Writer
	OutColour, ErrColour Palette
	Verbose              bool

	mu       sync.Mutex
	stderr   io.Writer
	terminal *os.File // stderr, if steps can be redrawn on it
	steps    []*Step
	drawn    int // lines that the steps take up now
	frame    int
}

// New returns a UI on the given streams.
func New(stdout, stderr io.Writer) *UI {
	ui := &UI{stderr: stderr, terminal: asTerminal(stderr)}
	ui.Out, ui.Err = aboveSteps{ui, stdout}, aboveSteps{ui, stderr}
	if os.Getenv("NO_COLOR") == "" {
		ui.OutColour, ui.ErrColour = asTerminal(stdout) != nil, ui.terminal != nil
	}
	return ui
}

// Discard returns a UI that shows nothing.
func Discard() *UI { return New(io.Discard, io.Discard) }

func asTerminal(w io.Writer) *os.File {
	if f, ok := w.(*os.File); ok && xterm.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		return f
	}
	return nil
}

type aboveSteps struct {
	ui *UI
	to io.Writer
}

func (w aboveSteps) Write(p []byte) (int, error) {
	w.ui.mu.Lock()
	defer w.ui.mu.Unlock()
	w.ui.erase()
	if len(p) > 0 && p[len(p)-1] == '\n' {
		defer w.ui.draw()
	}
	return w.to.Write(p)
}

// Printf writes a result to stdout.
func (ui *UI) Printf(format string, args ...any) { _, _ = fmt.Fprintf(ui.Out, format, args...) }

// JSON writes a result to stdout as indented JSON.
func (ui *UI) JSON(result any) error {
	encoder := json.NewEncoder(ui.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Infof writes a line of progress.
func (ui *UI) Infof(format string, args ...any) { ui.line("", fmt.Sprintf(format, args...)) }

// Successf reports finished work that had no Step.
func (ui *UI) Successf(format string, args ...any) {
	ui.line(ui.ErrColour.Paint(Green, "✓")+" ", fmt.Sprintf(format, args...))
}

// Notef tells of something that ctrldev decided on the user's behalf.
func (ui *UI) Notef(format string, args ...any) {
	ui.line(ui.ErrColour.Paint(Cyan, "note:")+" ", fmt.Sprintf(format, args...))
}

// Warnf reports something that the user should know but that fails nothing.
func (ui *UI) Warnf(format string, args ...any) {
	ui.line(ui.ErrColour.Paint(Yellow, "warning:")+" ", fmt.Sprintf(format, args...))
}

// Debugf writes a line under -v only.
func (ui *UI) Debugf(format string, args ...any) {
	if ui.Verbose {
		ui.line("", ui.ErrColour.Paint(Dim, fmt.Sprintf(format, args...)))
	}
}

// Error shows err and its next steps.
func (ui *UI) Error(err error) {
	text := err.Error()
	for _, hint := range failure.Hints(err) {
		text = strings.TrimRight(text, "\n") + "\n" + ui.ErrColour.Paint(Cyan, "next:") + " " + hint
	}
	ui.line(ui.ErrColour.Paint(Red, "error:")+" ", text)
}

func (ui *UI) line(prefix, text string) {
	_, _ = io.WriteString(ui.Err, prefix+strings.TrimRight(text, "\n")+"\n")
}
