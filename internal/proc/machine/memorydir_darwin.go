package machine

// MemoryDir returns a directory whose files are held in memory. macOS has none.
func MemoryDir() (dir string, ok bool) { return "", false }
