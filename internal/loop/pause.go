package loop

import (
	"os"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const pauseVersion = 1

// pause lets other commands explain why the manager does not answer.
type pause struct {
	// Debugger is the `ctrldev debug` that saw it. If that is gone, so is the pause.
	Debugger    proc.ID `json:"debugger"`
	Description string  `json:"description"`
}

func pauseFile(files *state.Project) string { return files.Path("pause.json") }

func savePause(files *state.Project, description string) error {
	self, err := proc.Identify(os.Getpid())
	if err != nil {
		return err
	}
	return state.Save(pauseFile(files), pauseVersion, pause{Debugger: self, Description: description})
}

// paused says where a debugger has the manager paused, or nothing.
func (w *Workspace) paused() string {
	var current pause
	if state.Load(pauseFile(w.Files), pauseVersion, &current) != nil || !current.Debugger.Alive() {
		return ""
	}
	return current.Description
}

func pauseAdvice(description string) string {
	return sentence(description) + " Until it resumes, a write that needs one of its webhooks waits 30 seconds and fails;\n" +
		"`ctrldev debug --webhooks ignore` or `off` lets such writes through."
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
