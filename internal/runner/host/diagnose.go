package host

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	outputLines = 20
	// searchedLines reaches back past a stack trace and the messages of a shutdown.
	searchedLines = 200
)

var (
	portInUse   = regexp.MustCompile(`:(\d+): bind: address already in use`)
	unknownFlag = regexp.MustCompile(`flag provided but not defined|unknown flag`)
	missingFile = regexp.MustCompile(`(?:open|stat) (/[^\s:"]+): no such file or directory`)
	// failureLine begins a Go panic, or is a flag package's complaint, which its usage text follows.
	failureLine = regexp.MustCompile(`(?m)^(panic: |fatal error: |flag provided but not defined|invalid (boolean )?value )`)
)

// notReadyError is a manager that still runs, or waits, when its time is up.
type notReadyError struct {
	reason error
	output string
}

func (e *notReadyError) Error() string { return withOutput(e.reason.Error(), e.output) }
func (e *notReadyError) Unwrap() error { return e.reason }

// crashError is a manager that ended by itself.
type crashError struct {
	run    report
	output string
	// refit is true if placing its ports and flags again may cure it.
	refit bool
}

func (e *crashError) Error() string { return withOutput(e.run.ending(), e.output) }

func withOutput(text, output string) string {
	if output == "" {
		return text
	}
	return text + "\n" + proc.Indent(output)
}

func (r report) ending() string {
	if r.Delve {
		return fmt.Sprintf("Delve ended (%s)", r.Exit)
	}
	return fmt.Sprintf("the manager ended (%s)", r.Exit)
}

func (r *Runner) crashed(s *spec, run report) error {
	output := proc.TailFile(r.dir.log(), searchedLines)
	advice, refit := diagnose(s, output)
	if advice == "" {
		advice = "see `ctrldev logs` for all of its output"
	}
	return failure.Hint(&crashError{run, excerpt(output), refit}, "%s", advice)
}

// exitReason is one line on how the manager ended, for those who see its output anyway.
func (r *Runner) exitReason(s *spec, run report) string {
	if advice, _ := diagnose(s, proc.TailFile(r.dir.log(), searchedLines)); advice != "" {
		return run.Exit + "; " + advice
	}
	return run.Exit
}

// excerpt returns the lines of output that are most likely to say why the manager ended.
func excerpt(output string) string {
	start := failureLine.FindStringIndex(output)
	if start == nil {
		return proc.LastLines(output, outputLines)
	}
	lines := strings.Split(output[start[0]:], "\n")
	return strings.Join(lines[:min(len(lines), outputLines)], "\n")
}

// diagnose recognises the ways to fail that come from running on the host.
func diagnose(s *spec, output string) (advice string, refit bool) {
	if match := portInUse.FindStringSubmatch(output); match != nil {
		port, _ := strconv.Atoi(match[1])
		if slices.Contains(slices.Collect(maps.Values(s.Ports)), port) {
			return fmt.Sprintf("something took port %d first; try again", port), true
		}
		return fixedPortAdvice(port), false
	}
	if unknownFlag.MatchString(output) {
		return "", true
	}
	if s.hasFixedPaths() {
		return "", false
	}
	const noView = "this system cannot supply %s; "
	switch match := missingFile.FindStringSubmatch(output); {
	case strings.Contains(output, "LeaderElectionNamespace"):
		return fmt.Sprintf(noView+"set LeaderElectionNamespace from a flag or a variable and pass %q, or switch leader election off",
			serviceAccountDir, s.Pod.Namespace), false
	case strings.Contains(output, "unable to load in-cluster configuration"):
		return fmt.Sprintf(noView+"load the configuration with ctrl.GetConfig or from $KUBECONFIG, or use --run pod", serviceAccountDir), false
	case match != nil && match[1] == serviceAccountDir+"/namespace":
		return fmt.Sprintf(noView+"pass the namespace %q by the manager's own flag, after --, or its variable, with --env", match[1], s.Pod.Namespace), false
	case match != nil && slices.ContainsFunc(mountPaths(s.container()), func(mount string) bool { return within(match[1], mount) }):
		return fmt.Sprintf(noView+"pass that path by a flag, after --, or with --env, and it is pointed at the mounted file", match[1]), false
	}
	return "", false
}

func fixedPortError(port int) error {
	return failure.Hint(fmt.Errorf("port %d is not free on this machine, and no flag or variable of the manager sets it", port), "%s", fixedPortAdvice(port))
}

func fixedPortAdvice(port int) string {
	return fmt.Sprintf("stop the program that has port %d (`lsof -i :%[1]d` names it; `ctrldev up --run none` in its project, if it is a manager), "+
		"or give the manager a flag whose default is \":%[1]d\", which ctrldev then moves", port)
}

func curableByRefit(err error) bool {
	var crash *crashError
	return errors.As(err, &crash) && crash.refit
}
