package nonroot

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ctrldev/ctrldev/internal/proc"
)

const nobody = 65534

func rerun(t *testing.T, variables, needed []string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	text, err := proc.Output(proc.Command(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE", "GOROOT"))
	if err != nil {
		t.Fatal(err)
	}
	goDirs := strings.Split(strings.TrimSpace(string(text)), "\n")
	view := privateView{scratch: t.TempDir(), cache: goDirs[0], needed: slices.Concat(needed, goDirs, []string{self})}
	home := filepath.Join(view.scratch, "my home")
	view.needed = append(view.needed, home)
	if err := mkdirOwned(home); err != nil {
		t.Fatal(err)
	}

	cmd := proc.Command(t.Context(), self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "XDG_") })
	cmd.Env = append(cmd.Env, "HOME="+home, "GOCACHE="+goDirs[0], "GOMODCACHE="+goDirs[1], "GOENV=off")
	cmd.Env = append(cmd.Env, variables...)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if cmd.Dir, err = os.Getwd(); err != nil {
		t.Fatal(err)
	}
	if err := view.run(cmd); err != nil {
		t.Fatalf("as user %d: %v", nobody, err)
	}
}

// privateView is a set of mounts that only one child sees.
type privateView struct {
	scratch, cache string
	needed         []string
}

func (v privateView) run(cmd *exec.Cmd) error {
	result := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine and takes the mounts with it.
		runtime.LockOSThread()
		err := v.mount()
		if err == nil {
			err = cmd.Run()
		}
		result <- err
	}()
	return <-result
}

func (v privateView) mount() error {
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if err := v.layerCache(); err != nil {
		return err
	}
	// Go's cache is keyed by the paths of sources, so everything has to stay where it is.
	opened := map[string]*os.File{}
	for _, path := range v.needed {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		opened[path] = file
	}
	for _, path := range slices.Sorted(slices.Values(v.needed)) {
		if err := expose(path, opened[path]); err != nil {
			return fmt.Errorf("exposing %s: %w", path, err)
		}
	}
	return nil
}

// layerCache puts a layer that belongs to nobody over Go's build cache.
func (v privateView) layerCache() error {
	layers := filepath.Join(v.scratch, "layers")
	upper, work := filepath.Join(layers, "upper"), filepath.Join(layers, "work")
	err := errors.Join(os.Mkdir(layers, 0o700), syscall.Mount("tmpfs", layers, "tmpfs", 0, ""), mkdirOwned(upper), mkdirOwned(work))
	for i := range 256 {
		err = errors.Join(err, mkdirOwned(filepath.Join(upper, fmt.Sprintf("%02x", i))))
	}
	if err != nil {
		return err
	}
	return os.NewSyscallError("mount", syscall.Mount("overlay", v.cache, "overlay", 0, "lowerdir="+v.cache+",upperdir="+upper+",workdir="+work))
}

// expose covers a closed directory above path with an empty, open one, and puts path back in it.
func expose(path string, file *os.File) error {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o001 == 0 {
			if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"); err != nil {
				return err
			}
		}
	}
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(path, 0o755)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o600))
	}
	if err != nil {
		return err
	}
	return syscall.Mount(fmt.Sprintf("/proc/self/fd/%d", file.Fd()), path, "", syscall.MS_BIND|syscall.MS_REC, "")
}

func mkdirOwned(dir string) error {
	return errors.Join(os.Mkdir(dir, 0o700), os.Chown(dir, nobody, nobody))
}
