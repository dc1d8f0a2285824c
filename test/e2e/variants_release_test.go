//go:build release

package e2e_test

const release = true
