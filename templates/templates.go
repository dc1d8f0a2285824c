// Package templates holds the projects that `ctrldev init` writes.
//
// Each directory is a working module under a placeholder name. Its go.mod is kept as go.mod.tmpl,
// because go:embed skips other modules, and an ignore line in ctrldev's go.mod keeps its packages
// out of ./... instead.
package templates

import "embed"

// FS has one directory for each template.
//
//go:embed all:markdownview
var FS embed.FS
