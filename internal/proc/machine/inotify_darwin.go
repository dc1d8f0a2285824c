package machine

// InotifyLimits returns nothing: on macOS they belong to the engine's virtual machine.
func InotifyLimits() (Inotify, bool) { return Inotify{}, false }
