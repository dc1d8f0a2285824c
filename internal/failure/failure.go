// Package failure lets an error say what the user should do next and which exit status it deserves.
package failure

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrReported fails a command whose output has already explained why.
var ErrReported = errors.New("failure already reported")

// The exit statuses of ctrldev, besides 0.
const (
	ExitFailed      = 1
	ExitMisuse      = 2
	ExitInterrupted = 130
)

type hintError struct {
	error
	hint string
}

func (e *hintError) Unwrap() error { return e.error }

// Hint attaches a next step to err, which may be nil.
func Hint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &hintError{err, fmt.Sprintf(format, args...)}
}

// Hints returns the next steps attached to err, the most specific first.
func Hints(err error) []string {
	var hints []string
	for hinted := (*hintError)(nil); errors.As(err, &hinted); err = hinted.error {
		hints = append(hints, hinted.hint)
	}
	slices.Reverse(hints)
	return hints
}

type usageError struct{ error }

func (e *usageError) Unwrap() error { return e.error }

// Usage reports a command line or a setting that cannot be acted on.
func Usage(format string, args ...any) error {
	return &usageError{fmt.Errorf(format, args...)}
}

// Status is the exit status of a program that ran in ctrldev's place and has explained itself.
type Status int

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Is makes a Status count as ErrReported.
func (Status) Is(target error) bool { return target == ErrReported }

// ExitCode maps err to the status that ctrldev exits with.
func ExitCode(err error) int {
	var usage *usageError
	var status Status
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return ExitInterrupted
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, &usage):
		return ExitMisuse
	default:
		return ExitFailed
	}
}
