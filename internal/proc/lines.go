package proc

import "bytes"

// Lines is a writer that calls Each for every whole line, without its end.
type Lines struct {
	Each    func(line string)
	partial []byte
}

func (w *Lines) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		w.Each(string(line))
		w.partial = rest
	}
}
