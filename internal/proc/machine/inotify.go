package machine

// Inotify holds the kernel's limits on file watching, for each user.
type Inotify struct {
	Instances, Watches int
}
