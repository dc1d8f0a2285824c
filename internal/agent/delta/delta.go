// Package delta says how one executable differs from another.
//
// An edit moves most of the code, and changes the addresses in it by a little. So the new file is cut into stretches, each of
// which is nearly a stretch of the old one, and is written as the difference of their bytes. That is mostly zeros, which deflate removes.
package delta

import (
	"bufio"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
)

// ErrDamaged says that a delta is not one that Write has made for this base.
var ErrDamaged = errors.New("the delta does not fit its base")

// maxSize bounds what Apply allocates.
const maxSize = 4 << 30

// stretch is a part of the new file. from is its place in the old one, or literal if it has none.
type stretch struct{ start, length, from int }

const literal = -1

// Write writes the delta that turns base, which may be empty, into target.
func Write(to io.Writer, base, target []byte) error {
	const level = 4
	packed, err := flate.NewWriter(to, level)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(packed)
	_, _ = out.Write(binary.AppendVarint(nil, int64(len(target)))) // Flush reports a failure
	var content []byte
	for _, s := range align(base, target) {
		content = append(content[:0], target[s.start:s.start+s.length]...)
		if s.from != literal {
			for i, old := range base[s.from : s.from+s.length] {
				content[i] -= old
			}
		}
		_, _ = out.Write(binary.AppendVarint(binary.AppendVarint(nil, int64(s.length)), int64(s.from)))
		_, _ = out.Write(content)
	}
	return errors.Join(out.Flush(), packed.Close())
}

// Apply returns the target of a delta.
func Apply(base []byte, delta io.Reader) ([]byte, error) {
	in := bufio.NewReader(flate.NewReader(delta))
	size, err := binary.ReadVarint(in)
	if err != nil || size < 0 || size > maxSize {
		return nil, errors.Join(ErrDamaged, err)
	}
	target := make([]byte, size)
	for rest := target; len(rest) > 0; {
		length, lengthErr := binary.ReadVarint(in)
		from, fromErr := binary.ReadVarint(in)
		if err := errors.Join(lengthErr, fromErr); err != nil {
			return nil, err
		}
		if length <= 0 || length > int64(len(rest)) || from < literal || from != literal && from > int64(len(base))-length {
			return nil, ErrDamaged
		}
		if _, err := io.ReadFull(in, rest[:length]); err != nil {
			return nil, err
		}
		if from != literal {
			for i, old := range base[from : from+length] {
				rest[i] += old
			}
		}
		rest = rest[length:]
	}
	return target, nil
}
