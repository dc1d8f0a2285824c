// Package ctrldev holds the module's go.mod, because a file can only be embedded from its own directory or above.
package ctrldev

import _ "embed"

// GoMod names the version of each module that ctrldev is compiled from.
//
//go:embed go.mod
var GoMod string
