package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/config"
	"github.com/ctrldev/ctrldev/internal/debug"
	"github.com/ctrldev/ctrldev/internal/generate"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/kindcluster/engine"
	"github.com/ctrldev/ctrldev/internal/kube/forward"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/project"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	goTimeout      = time.Minute
	clusterTimeout = 5 * time.Second
)

// Subject is what is examined.
type Subject struct {
	Home   state.Home
	Config config.Config
	// Project is nil outside one, and ProjectErr is set if there is one that cannot be read.
	Project    *project.Project
	ProjectErr error
}

// Report is the result of all checks.
type Report struct {
	// Healthy is false if any check failed. Warnings do not count.
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// Run makes every check that applies.
func Run(ctx context.Context, s Subject) (Report, error) {
	var checks []Check
	if s.Project == nil || s.Project.Foreign == nil {
		checks = s.goChecks(ctx)
	}
	checks = append(checks, s.foreignChecks(ctx)...)
	if s.ProjectErr != nil {
		checks = append(checks, fromError("project", Failed, s.ProjectErr))
	}
	checks = append(checks, s.engineChecks(ctx)...)
	checks = append(checks, checkHome(s.Home.State), checkHome(s.Home.Cache), checkProxy(os.Getenv))
	checks = append(checks, s.portChecks(ctx)...)
	checks = append(checks, checkLeftovers(ctx, s.Home)...)

	report := Report{Healthy: true, Checks: checks}
	for _, check := range checks {
		report.Healthy = report.Healthy && check.Result != Failed
	}
	return report, ctx.Err()
}

// goChecks ask in the project, whose go.mod may choose another toolchain.
func (s Subject) goChecks(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, goTimeout)
	defer cancel()
	cmd := proc.Command(ctx, "go", "env", "GOVERSION")
	if s.Project != nil {
		cmd.Dir = s.Project.Root
	}
	out, err := proc.Output(cmd)
	if errors.Is(err, exec.ErrNotFound) && s.Project == nil {
		return []Check{{"go", Warning, "there is no `go` on PATH, which only operators in Go need", "install Go from https://go.dev/dl/"}}
	} else if errors.Is(err, exec.ErrNotFound) {
		return []Check{{"go", Failed, "there is no `go` on PATH", "install Go from https://go.dev/dl/"}}
	} else if err != nil {
		return []Check{{"go", Failed, err.Error(), "install the Go that go.mod asks for, or mend GOTOOLCHAIN"}}
	}
	version := strings.TrimSpace(string(out))
	checks := []Check{passed("go", "%s", version)}

	if err := debug.CheckGo(version); err != nil {
		checks = append(checks, fromError("delve", Warning, err))
	} else {
		checks = append(checks, passed("delve", "%s supports %s", debug.DelveVersion, version))
	}
	if runtime.GOOS == "darwin" {
		checks = append(checks, checkDebugserver(func(argv ...string) (string, error) {
			out, err := proc.Output(proc.Command(ctx, argv[0], argv[1:]...))
			return string(out), err
		}))
	}
	if s.Project != nil && s.Project.Generators.ControllerGen != "" {
		checks = append(checks, checkControllerGen(s.Project.Generators, version))
	}
	return checks
}

func checkControllerGen(generators project.Generators, goVersion string) Check {
	const name = "controller-gen"
	switch version := generators.ControllerGen; {
	case !semver.IsValid(version):
		return Check{name, Failed, fmt.Sprintf("%q is not a version (%s)", version, generators.Pin), "give one such as " + generate.FirstSoundVersion}
	case semver.Compare(version, generate.FirstSoundVersion) < 0:
		return Check{
			name, Warning, fmt.Sprintf("%s (%s) is older than %s: ctrldev builds it with a newer package loader, but plain `make` may fail", version, generators.Pin, goVersion),
			fmt.Sprintf("pin %s or later, or use an older Go through GOTOOLCHAIN", generate.FirstSoundVersion),
		}
	default:
		return passed(name, "%s (%s)", version, generators.Pin)
	}
}

// engineChecks fail only where kind is the cluster that `up` would use.
func (s Subject) engineChecks(ctx context.Context) []Check {
	options := kindcluster.Options{NodeImage: s.Config.NodeImage, K8s: s.Config.K8s, KindConfig: s.Config.KindConfig}
	find, wanted := engine.Detect, s.Config.Cluster
	if s.Project != nil {
		files := s.Home.Project(s.Project.Root)
		options.DefaultK8s, _ = project.KubernetesVersion(files.Root)
		find = kindcluster.New(files, term.Discard(), options).Engine
		// A record that cannot be read is reported among the leftovers.
		if record, _ := files.Record(); wanted == "" || wanted == cluster.Auto {
			wanted = record.Cluster
		}
	}
	checks, err := kindChecks(ctx, find, options)
	switch {
	case err != nil && wanted == cluster.Kind:
		return []Check{fromError("engine", Failed, err)}
	case err != nil:
		check := fromError("engine", Warning, err)
		check.Detail += "; until one answers, `up` uses the local cluster"
		return []Check{check}
	}
	for i := range checks {
		if wanted == cluster.Local && checks[i].Result == Failed {
			checks[i].Result = Warning
		}
	}
	return checks
}

func kindChecks(ctx context.Context, find func(context.Context) (*engine.Engine, error), options kindcluster.Options) ([]Check, error) {
	eng, err := find(ctx)
	if err != nil {
		return nil, err
	}
	host, info, err := nodeChecks(ctx, eng)
	if err != nil {
		return nil, err
	}
	checks := append([]Check{passed("engine", "%s %s on linux/%s", eng.Name, info.Version, info.Arch)}, host...)
	image, err := kindcluster.NodeImage(options, info)
	if err != nil {
		return append(checks, fromError("node-image", Failed, err)), nil
	}
	return append(checks, passed("node-image", "a new cluster gets %s", image)), nil
}

func (s Subject) portChecks(ctx context.Context) []Check {
	port := cmp.Or(s.Config.Port, debug.DefaultPort)
	checks := []Check{passed("ports", "%d is free for the debugger", port)}
	if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
		checks[0] = Check{"ports", Warning, fmt.Sprintf("the debugger's port %d is taken", port),
			"unless a `ctrldev debug` of yours has it, stop what listens there or pass --port"}
	} else {
		_ = listener.Close()
	}
	if s.Project == nil {
		return checks
	}
	files := s.Home.Project(s.Project.Root)
	if err := forward.Check(files, s.Config.Forward); err != nil {
		checks = append(checks, fromError("ports", Failed, err))
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	for _, problem := range forward.Diagnose(ctx, files) {
		checks = append(checks, Check{"ports", Warning, problem.Error(), "correct the forward, or see `ctrldev status`"})
	}
	return checks
}
