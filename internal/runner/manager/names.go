package manager

import (
	"cmp"
	"os"
	"strings"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Title names a manager in a message.
func Title(name string) string { return cmp.Or(name, "the manager") }

// Program is the name of a manager's executable, and so the one that the API server knows its writes by.
// No name of a workload or a container has an underscore.
func Program(name string) string { return cmp.Or(strings.ReplaceAll(name, "/", "_"), "manager") }

// PathInImage is where ctrldev's images have a manager's executable, apart from whatever a pod may mount.
func PathInImage(name string) string {
	if name == "" {
		return "/" + Program(name)
	}
	return "/ctrldev-bin/" + Program(name)
}

// Dir is where a runner keeps a manager. run is Pod or Host.
func Dir(files *state.Files, run, name string) string {
	if name == "" {
		return files.Path(run)
	}
	return files.Path(run + "-" + Program(name))
}

// Kept returns the names of the managers that a runner has a directory for, but for the main one.
func Kept(files *state.Files, run string) (names []string) {
	entries, _ := os.ReadDir(files.Dir)
	for _, entry := range entries {
		if program, found := strings.CutPrefix(entry.Name(), run+"-"); found && entry.IsDir() {
			names = append(names, strings.ReplaceAll(program, "_", "/"))
		}
	}
	return names
}
