// Package templates holds the projects that `ctrldev init` writes. docs/templates.md says how
// one is put together.
//
// go.mod is kept as go.mod.tmpl, because go:embed skips other modules, and an ignore directive in
// ctrldev's go.mod keeps the templates' packages out of ./... instead.
package templates

import "embed"

// The directories of the files that templates start from: those in Go, and those with a watches.yaml.
const (
	Common = "common"
	SDK    = "sdk"
)

// FS has Common, SDK, and one directory for each template.
//
//go:embed all:ansible all:common all:empty all:helm all:home all:markdownview all:proto all:sdk
var FS embed.FS
