package loop

import (
	"os"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const pauseVersion = 1

// Pause lets other commands explain why the manager does not answer.
type Pause struct {
	// Debugger is the `ctrldev debug` that saw it. If that is gone, so is the pause.
	Debugger proc.ID `json:"debugger"`
	// Manager is empty for the main one.
	Manager     string `json:"manager,omitempty"`
	Description string `json:"description"`
	// BlocksWrites is true if the manager has an admission webhook that fails closed.
	BlocksWrites bool `json:"blocksWrites"`
}

func pauseFile(files *state.Files) string { return files.Path("pause.json") }

func (p Pause) save(files *state.Files) (err error) {
	if p.Debugger, err = proc.Identify(os.Getpid()); err != nil {
		return err
	}
	return state.Save(pauseFile(files), pauseVersion, p)
}

// Paused says where a debugger has the manager paused, if one has.
func Paused(files *state.Files) (Pause, bool) {
	var current Pause
	err := state.Load(pauseFile(files), pauseVersion, &current)
	return current, err == nil && current.Debugger.Alive()
}

// Explain says what the pause means for the user.
func (p Pause) Explain() string {
	if !p.BlocksWrites {
		return sentence(p.Description)
	}
	return sentence(p.Description) + " Until it resumes, a write that needs one of its webhooks waits 30 seconds and fails;\n" +
		"`ctrldev debug --webhooks ignore` or `off` lets such writes through."
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
