// Package envtest is the store of control-plane programs. It shares setup-envtest's layout, and fills
// itself from the envtest release index, the Kubernetes downloads, ctrldev's releases or a build from Go modules.
package envtest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Program is the file name of a control-plane program.
type Program string

// The programs that the store can supply.
const (
	Etcd              Program = "etcd"
	APIServer         Program = "kube-apiserver"
	Kubectl           Program = "kubectl"
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
)

// AllPrograms returns every Program.
func AllPrograms() []Program {
	return []Program{Etcd, APIServer, Kubectl, ControllerManager, Scheduler}
}

// Assets are the programs of one Kubernetes version.
type Assets struct {
	// Dir is absolute and holds at least etcd and kube-apiserver.
	Dir string `json:"dir"`
	// Version is that of kube-apiserver, such as 1.37.2.
	Version string `json:"version"`
	// Elsewhere has the paths of the programs that an explicit directory lacks.
	Elsewhere map[Program]string `json:"elsewhere,omitempty"`
}

// Path returns the absolute path of a program that was asked for.
func (a Assets) Path(program Program) string {
	if path, ok := a.Elsewhere[program]; ok {
		return path
	}
	return filepath.Join(a.Dir, string(program))
}

// Missing returns those of the programs that cannot be run.
func (a Assets) Missing(programs ...Program) []Program {
	var missing []Program
	for _, program := range programs {
		info, err := os.Stat(a.Path(program))
		if (err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0) && !slices.Contains(missing, program) {
			missing = append(missing, program)
		}
	}
	return missing
}

func (a Assets) has(programs ...Program) bool { return len(a.Missing(programs...)) == 0 }

func names(programs []Program) string {
	words := make([]string, len(programs))
	for i, program := range programs {
		words[i] = string(program)
	}
	return strings.Join(words, ", ")
}
