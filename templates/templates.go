// Package templates holds the projects that `ctrldev init` writes. docs/templates.md says how
// one is put together.
//
// go.mod is kept as go.mod.tmpl, because go:embed skips other modules, and an ignore directive in
// ctrldev's go.mod keeps the templates' packages out of ./... instead.
package templates

import "embed"

// Common is the directory of the files that every template starts from.
const Common = "common"

// FS has Common, and one directory for each template.
//
//go:embed all:common all:empty all:home all:markdownview all:proto
var FS embed.FS
