package main

import "syscall"

// macOS has no parent-death signal. The shim passes SIGTERM on, and the child stays in its process group,
// which envtest kills from controller-runtime v0.24 on.
func diesWithShim() *syscall.SysProcAttr { return nil }
