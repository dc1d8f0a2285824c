package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ctrldev/ctrldev/internal/state"
)

// SystemPython is the interpreter for which Debian and Ubuntu package the Kubernetes client and Ansible.
const SystemPython = "/usr/bin/python3"

// SharedHome is the home whose cache all tests have.
func SharedHome(t testing.TB) state.Home {
	t.Helper()
	home, err := sharedHome()
	Must(t, err)
	return state.HomeAt(home)
}

// WithoutGo makes the project that of a user who has no Go, and who downloads no runtime.
func (p *Project) WithoutGo(t testing.TB) {
	t.Helper()
	for _, name := range []string{"go", "gofmt"} {
		Must(t, os.RemoveAll(filepath.Join(p.Bin, name)))
	}
	p.Setenv("CTRLDEV_SDK_MIRROR", "off")
}

// UsePython puts python3 on the project's PATH. It skips the test unless that has the Kubernetes client.
func (p *Project) UsePython(t testing.TB) {
	t.Helper()
	if exec.CommandContext(t.Context(), SystemPython, "-c", "import importlib.util as u; assert u.find_spec('kubernetes')").Run() != nil {
		Skip(t, "python3-kubernetes is not installed")
	}
	Must(t, os.Symlink(SystemPython, filepath.Join(p.Bin, "python3")))
}

// UseAnsible is UsePython that adds Ansible's programs.
func (p *Project) UseAnsible(t testing.TB) {
	t.Helper()
	p.UsePython(t)
	for _, name := range []string{"ansible", "ansible-galaxy", "ansible-playbook", "ansible-runner"} {
		path := filepath.Join(filepath.Dir(SystemPython), name)
		if _, err := os.Stat(path); err != nil {
			Skip(t, "the packages ansible and ansible-runner are not both installed")
		}
		Must(t, os.Symlink(path, filepath.Join(p.Bin, name)))
	}
}
