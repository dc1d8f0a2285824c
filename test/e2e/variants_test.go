//go:build !release

package e2e_test

// release adds the variants of what a test shows once for every change.
const release = false
