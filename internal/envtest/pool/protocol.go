package pool

import (
	"os"
	"strconv"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// request is the first line of JSON on a connection to the pool. One field is set.
type request struct {
	// Claim comes from a shim, which gets a verdict and later sends a notice.
	Claim *claim `json:"claim,omitempty"`
	// Run comes from `ctrldev test`, which gets a welcome and then trades each plan for a list of Starts.
	Run *hello `json:"run,omitempty"`
	// Status is answered with a Status.
	Status bool `json:"status,omitempty"`
}

// claim is one start of etcd or kube-apiserver by envtest.
type claim struct {
	// Setup is the directory of the Setup.
	Setup string `json:"setup"`
	// Run is empty when the tests were not started by ctrldev.
	Run string `json:"run"`
	// Package is the directory of the tests, and Suite their process.
	Package string          `json:"package"`
	Suite   int             `json:"suite"`
	Network string          `json:"network"`
	Program envtest.Program `json:"program"`
	Args    []string        `json:"args"`
	Env     []string        `json:"env"`
	// Attached says that the suite takes the server's output.
	Attached bool `json:"attached"`
}

// verdict says that the pool serves the claim, or else how the shim is to run the real program.
type verdict struct {
	Served bool     `json:"served"`
	Args   []string `json:"args"`
	Log    string   `json:"log"`
}

// notice ends a claim; the pool hangs up when it has let go. A shim that hangs up first has lost its suite.
type notice struct {
	Stop bool `json:"stop"`
	// Exited is how a real program ended that nobody had asked to.
	Exited string `json:"exited"`
}

type hello struct {
	Identity string `json:"identity"`
}

// welcome has no Run if the pool cannot serve this client.
type welcome struct {
	Run string `json:"run"`
}

// plan says what a run has yet to finish.
type plan struct {
	Setup   string   `json:"setup"`
	Env     []string `json:"env"`
	Pending []string `json:"pending"`
}

// Start is what became of one control plane that a suite asked for.
type Start struct {
	// Package is the directory of the suite.
	Package string `json:"package"`
	// Warm says that the pool supplied the plane. If not, Reason says why.
	Warm   bool   `json:"warm"`
	Reason string `json:"reason,omitempty"`
	// Waited says that no plane was ready, so the suite waited for the pool to boot one.
	Waited bool `json:"waited,omitempty"`
	// Problem is what went wrong with the plane, if anything did.
	Problem string `json:"problem,omitempty"`
	// Logs is a directory that stays until the suite runs again.
	Logs string `json:"logs"`
}

// Status describes a project's pool.
type Status struct {
	Running bool `json:"running"`
	Ready   int  `json:"ready"`
	Booting int  `json:"booting"`
	InUse   int  `json:"inUse"`
	// Limit is the most planes that the pool keeps in reserve.
	Limit int `json:"limit"`
}

// network tells apart network namespaces, which share files but not their loopback.
func network() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

// identity differs between processes that must not share a pool.
func identity() string {
	return state.Digest(proc.Edition(), network())
}

// fileVersion changes when the file at path is replaced.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return path + " " + strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10)
}
