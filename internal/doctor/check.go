// Package doctor finds what a host lacks and says how to mend it. It changes nothing.
package doctor

import (
	"fmt"
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Result says how much a finding matters.
type Result string

// The results of a check.
const (
	OK Result = "ok"
	// Warning limits what ctrldev can do, or may fail it later.
	Warning Result = "warning"
	Failed  Result = "failed"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func passed(name, format string, args ...any) Check {
	return Check{Name: name, Result: OK, Detail: fmt.Sprintf(format, args...)}
}

// fromError makes an error's next steps the remedy.
func fromError(name string, result Result, err error) Check {
	return Check{Name: name, Result: result, Detail: err.Error(), Remedy: strings.Join(failure.Hints(err), "; ")}
}
