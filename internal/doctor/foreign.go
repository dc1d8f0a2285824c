package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

// foreignChecks ask what a manager that is not in Go needs on the host. They fail only if that is where it would run, since its image has it all.
func (s Subject) foreignChecks(ctx context.Context) (checks []Check) {
	if s.Project == nil || s.Project.Foreign == nil {
		return nil
	}
	f, root := s.Project.Foreign, s.Project.Root
	// A record that cannot be read is reported among the leftovers.
	record, _ := s.Home.Project(root).Record()
	lack := Warning
	if s.Config.Cluster == cluster.Local || s.Config.Run == manager.Host || record.Run == manager.Host || f.Dockerfile == "" {
		lack = Failed
	}
	judge := func(name string, result Result, err error, format string, args ...any) (ok bool) {
		if err != nil {
			checks = append(checks, fromError(name, result, err))
		} else {
			checks = append(checks, passed(name, format, args...))
		}
		return err == nil
	}
	if len(f.Command) > 0 {
		line, err := f.ShellLine()
		judge("command", lack, err, "%s", strings.TrimPrefix(line, "exec "))
	}
	if f.Runtime == "" {
		return checks
	}
	version, _ := f.Read().Version()
	release, state := sdk.Release{Runtime: f.Runtime, Version: version}, "is downloaded or built when it first runs on the host"
	if path, _ := (sdk.Store{Home: s.Home, Mirror: s.Config.SDKMirror, Root: root}).Find(ctx, release); path != "" {
		state = fmt.Sprint("is at ", path)
	}
	checks = append(checks, passed("runtime", "%s %s", release, state))
	if f.Runtime == sdk.Ansible && judge("ansible-runner", lack, sdk.FindAnsible(), "it is on PATH") {
		judge("collections", lack, sdk.FindCollections(ctx, root), "none of %s is missing", sdk.RequirementsFile)
		judge("python", Warning, sdk.FindPythonClient(ctx), "Ansible's has the library kubernetes")
	}
	return checks
}
