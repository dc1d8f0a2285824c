package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/state"
)

// dir is where a project keeps one of its managers on the host.
type dir string

func (d dir) project() *state.Files { return &state.Files{Dir: filepath.Dir(string(d))} }

// program is the name of the manager's executable.
func (d dir) program() string {
	_, program, _ := strings.Cut(filepath.Base(string(d)), "-")
	return manager.Program(program)
}

func (d dir) path(name string) string { return filepath.Join(string(d), name) }

func (d dir) supervisor() proc.Daemon { return proc.Daemon(d.path("supervisor")) }
func (d dir) child() proc.Daemon      { return proc.Daemon(d.path("child")) }
func (d dir) spec() string            { return d.path("spec.json") }
func (d dir) relayPorts() string      { return d.path("relays.json") }
func (d dir) log() string             { return d.path("manager.log") }
func (d dir) requests() string        { return d.path("requests.log") }
func (d dir) kubeconfig() string      { return d.path("kubeconfig") }
func (d dir) home() string            { return d.path("home") }
func (d dir) stage() string           { return d.path("stage") }
func (d dir) credentials() string     { return d.path("credentials") }
func (d dir) claims() string          { return d.path("claims") }

// binary is in a directory of its own if the user has chosen its name.
func (d dir) binary() string {
	if d.program() == manager.Program("") {
		return d.path(d.program())
	}
	return d.path(filepath.Join("bin", d.program()))
}

// tree stands for the container's root: each mount is at its own path below it.
func (d dir) tree() string { return d.path("root") }

// install puts a binary in place in one step, without disturbing a process that runs the old one.
func (d dir) install(binary string) error {
	if err := state.MkdirAll(filepath.Dir(d.binary())); err != nil {
		return err
	}
	staged := d.binary() + ".new"
	if err := os.Remove(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Renaming leaves both names if they are links to one file.
	defer func() { _ = os.Remove(staged) }()
	if os.Link(binary, staged) != nil {
		if err := copyExecutable(binary, staged); err != nil {
			return err
		}
	}
	return os.Rename(staged, d.binary())
}

func copyExecutable(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
