package loop

import (
	"os"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/web"
)

const activityVersion = 1

// activity keeps a session's state in a file, so that the page of another command shows it too.
type activity struct {
	// Session is the `ctrldev dev` or `debug` that it is about. If that is gone, so is the activity.
	Session proc.ID  `json:"session"`
	Loop    web.Loop `json:"loop"`

	ui    *term.UI
	files *state.Files
	// failedNow is true if the failure is not from before the reload that is under way.
	failedNow bool
}

func activityFile(files *state.Files) string { return files.Path("activity.json") }

func (l *Loop) beginActivity(command string) *activity {
	a := &activity{Loop: web.Loop{Command: command, Phase: web.Starting}, ui: l.UI, files: l.Files}
	var err error
	if a.Session, err = proc.Identify(os.Getpid()); err != nil {
		l.UI.Debugf("The page will not show the loop's state: %v", err)
	}
	a.save()
	return a
}

func (a *activity) watching() {
	if a.Loop.Phase != web.Watching {
		a.Loop.Phase, a.Loop.Files = web.Watching, ""
		a.save()
	}
}

func (a *activity) reloading(files string) {
	a.Loop.Phase, a.Loop.Files, a.failedNow = web.Reloading, files, false
	a.save()
}

// reloaded is followed at once by watching or reloading, which saves it.
func (a *activity) reloaded(files string, did []string, since time.Time) {
	if len(did) > 0 {
		a.Loop.Reload = &web.Reload{Files: files, Did: did, At: time.Now(), Seconds: time.Since(since).Seconds()}
	}
	if !a.failedNow {
		a.Loop.Failure = nil
	}
}

func (a *activity) failed(err error) {
	a.Loop.Failure, a.failedNow = web.ProblemOf(err), true
	a.save()
}

func (a *activity) save() {
	if err := state.Save(activityFile(a.files), activityVersion, a); err != nil {
		a.ui.Debugf("Noting the loop's state: %v", err)
	}
}

func (a *activity) end() { _ = os.Remove(activityFile(a.files)) }

// Activity is nil unless a session runs for the project.
func Activity(files *state.Files) *web.Loop {
	var current activity
	if err := state.Load(activityFile(files), activityVersion, &current); err != nil || !current.Session.Alive() {
		return nil
	}
	return &current.Loop
}

// ReloadFailure is nil unless a session runs, and its last reload has failed.
func ReloadFailure(files *state.Files) *web.Problem {
	if session := Activity(files); session != nil {
		return session.Failure
	}
	return nil
}
