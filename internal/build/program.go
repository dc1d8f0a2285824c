package build

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// Program returns an executable built from the Go files in the root of source, which import only
// the standard library. It is built on first use, unless a release carries it.
func Program(ctx context.Context, home state.Home, name string, source fs.FS, platform Platform) (string, error) {
	return ProgramOfModule(ctx, home, name, name, source, platform)
}

// ProgramOfModule is Program for a source of several packages, whose root has the import path module. pkg is the main one's.
func ProgramOfModule(ctx context.Context, home state.Home, module, pkg string, source fs.FS, platform Platform) (string, error) {
	files := map[string][]byte{"go.mod": []byte("module " + module + "\n\ngo 1.22\n")}
	var contents []string
	err := fs.WalkDir(source, ".", func(file string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go") {
			files[file], err = fs.ReadFile(source, file)
			contents = append(contents, file, string(files[file]))
		}
		return err
	})
	if err != nil {
		return "", err
	}
	name := path.Base(pkg)
	target := filepath.Join(ProgramsDir(home), name+"-"+platform.String()+"-"+state.Digest(contents...), name)
	if err := unpackCarried(home, target); err != nil {
		return "", err
	}
	return target, once(ctx, target, files, func(dir, output string) error {
		if err := FindGo(); err != nil {
			return failure.Hint(err, "or use a release of ctrldev, which carries this program")
		}
		return runAlone(Go(ctx, dir, platform, "build", "-ldflags=-s -w", "-o", output, pkg))
	})
}

// Tool returns the main package pkg at a version of its module, built on first use. It needs no library.
func Tool(ctx context.Context, home state.Home, pkg, version string, platform Platform) (string, error) {
	return tool(ctx, Go, home, pkg, version, platform, nil)
}

// HostTool is Tool for the host, and shares what it can with the user's own builds. upgrades
// are versions of its dependencies, as module@version, to build it with instead of its own.
func HostTool(ctx context.Context, home state.Home, pkg, version string, upgrades ...string) (string, error) {
	path, err := tool(ctx, UsersGo, home, pkg, version, Host(), upgrades)
	if worthTryingWithoutCgo(err) {
		return tool(ctx, Go, home, pkg, version, Host(), upgrades)
	}
	return path, err
}

func tool(ctx context.Context, command goCommand, home state.Home, pkg, version string, platform Platform, upgrades []string) (string, error) {
	name := path.Base(pkg)
	target := filepath.Join(home.Cache, "tools", name+"-"+platform.String()+"-"+state.Digest(append([]string{pkg, version}, upgrades...)...), name)
	// A module of its own, because `go install` cannot cross-compile into a chosen directory.
	return target, once(ctx, target, map[string][]byte{"go.mod": []byte("module tool\n")}, func(dir, output string) error {
		if err := runAlone(command(ctx, dir, platform, append([]string{"get", pkg + "@" + version}, upgrades...)...)); err != nil {
			return err
		}
		return runAlone(command(ctx, dir, platform, "build", "-ldflags=-s -w", "-o", output, pkg))
	})
}

// runAlone runs a go command that the user's workspace and flags do not reach.
func runAlone(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Env, "GOWORK=off", "GOFLAGS=-mod=mod -buildvcs=false")
	return proc.Run(cmd)
}

// once runs compile in a directory that holds files, unless target exists, and installs its output in one step.
func once(ctx context.Context, target string, files map[string][]byte, compile func(dir, output string) error) error {
	if _, err := os.Stat(target); err == nil {
		return nil
	}
	unlock, err := state.Lock(ctx, target+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(target); err == nil {
		return nil
	}
	dir := target + ".source"
	defer func() { _ = os.RemoveAll(dir) }()
	for name, content := range files {
		if err := state.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	output := filepath.Join(dir, "output")
	if err := compile(dir, output); err != nil {
		return fmt.Errorf("building %s: %w", filepath.Base(target), err)
	}
	return os.Rename(output, target)
}
