package watch

import (
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// patrol notes what has changed without an event, and says whether anything has. Under kqueue, fsnotify stops
// reading a directory at an entry that it cannot open, such as the dangling link that is Emacs's lock.
func (w *Watcher) patrol() (found bool) {
	for dir := range w.scan.dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			_, watched := w.scan.dirs[path]
			_, known := w.known[path]
			if !watched && !known && (entry.IsDir() && w.scope.inTree(path) || entry.Type().IsRegular()) {
				found = w.note(fsnotify.Event{Name: path, Op: fsnotify.Create}) || found
			}
		}
	}
	for path, before := range w.known {
		if !before.current(path) {
			w.touched[path], found = true, true
		}
	}
	return found
}
