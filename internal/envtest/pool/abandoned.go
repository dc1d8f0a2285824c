package pool

import (
	"os"
	"path/filepath"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

const suiteDirVersion = 1

// suiteDir is a temporary directory of envtest's, which holds keys. A shim removes it after a suite that is
// killed, but not if the pool is killed first: the shim has then ended while the suite still ran.
type suiteDir struct {
	Path  string  `json:"path"`
	Suite proc.ID `json:"suite"`
}

func (i instance) suiteDirs() string { return filepath.Join(string(i), "suite-dirs") }

// noteSuiteDirs records the directories of a claim, as well as it can: no test should fail for this.
func (i instance) noteSuiteDirs(c *claim) {
	// In another container, the suite's number may be another process's.
	suite, err := proc.Identify(c.Suite)
	if err != nil || c.Network != network() {
		return
	}
	for _, flag := range []string{"--data-dir", "--cert-dir"} {
		if path := flagValue(c.Args, flag); madeByEnvtest(path) && filepath.IsAbs(path) {
			_ = state.Save(filepath.Join(i.suiteDirs(), state.Digest(path)+".json"), suiteDirVersion, suiteDir{Path: path, Suite: suite})
		}
	}
}

// removeAbandonedDirs removes the recorded directories of suites that have ended.
func (i instance) removeAbandonedDirs() {
	entries, _ := os.ReadDir(i.suiteDirs())
	for _, entry := range entries {
		var dir suiteDir
		record := filepath.Join(i.suiteDirs(), entry.Name())
		if state.Load(record, suiteDirVersion, &dir) == nil && madeByEnvtest(dir.Path) && !dir.Suite.Alive() {
			_, _ = os.RemoveAll(dir.Path), os.Remove(record)
		}
	}
}
