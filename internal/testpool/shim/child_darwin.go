package main

import "syscall"

// macOS has no parent-death signal. The child stays in the shim's process group, which is what envtest kills.
func diesWithShim() *syscall.SysProcAttr { return nil }
