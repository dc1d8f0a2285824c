package web

import (
	"time"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
)

// Status is what runs for a project.
type Status struct {
	Cluster cluster.Status  `json:"cluster"`
	Manager *manager.Status `json:"manager,omitempty"`
	// Others are the project's other managers.
	Others   []manager.Status  `json:"others,omitempty"`
	Forwards []forward.Forward `json:"forwards,omitempty"`
	// ManagerDown is for the judgement, as in readiness.Circumstances.
	ManagerDown string `json:"-"`
}

// Phase is what an edit loop is doing.
type Phase string

// The phases of a loop.
const (
	Starting  Phase = "starting"
	Watching  Phase = "watching"
	Reloading Phase = "reloading"
)

// Loop is the state of `dev` or `debug`.
type Loop struct {
	Command string `json:"command"`
	Phase   Phase  `json:"phase"`
	// Files names what is being reloaded.
	Files string `json:"files,omitempty"`
	// Reload is the last one that did something.
	Reload *Reload `json:"reload,omitempty"`
	// Failure stays until a reload mends it.
	Failure *Problem `json:"failure,omitempty"`
}

// Reload is what a save has led to.
type Reload struct {
	Files   string    `json:"files"`
	Did     []string  `json:"did"`
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
}

// Problem is an error with its next steps.
type Problem struct {
	Message string   `json:"message"`
	Next    []string `json:"next,omitempty"`
}

// ProblemOf is nil if err is.
func ProblemOf(err error) *Problem {
	if err == nil {
		return nil
	}
	return &Problem{Message: err.Error(), Next: failure.Hints(err)}
}

// stateView fills the top of the page.
type stateView struct {
	Title string `json:"title"`
	// Saved is true for a trace from a file, which has nothing but its timeline and its log.
	Saved   bool      `json:"saved,omitempty"`
	SavedAt time.Time `json:"savedAt,omitzero"`
	Alerts  []alert   `json:"alerts,omitempty"`
	Status  *Status   `json:"status,omitempty"`
	Loop    *Loop     `json:"loop,omitempty"`
	Problem *Problem  `json:"problem,omitempty"`

	// leftOut says of each sample that the cluster does not have, why.
	leftOut string
}
