package delta

import (
	"bytes"
	"encoding/binary"
)

const (
	// chunk is the step in which the new file is aligned with the old, and block what is looked up to find a new alignment.
	chunk, block = 64, 16
	// probes is how far ahead such a block is looked for.
	probes = 2 * chunk
	// window is how much is compared to choose between two alignments, since a block may occur many times.
	window = 4 * chunk
)

// index finds, by its hash, the place of a block of the old file that starts at a multiple of its size.
type index []uint32

func newIndex(base []byte) index {
	places := make(index, 2*len(base)/block+1)
	for at := 0; at+block <= len(base); at += block {
		*places.slot(base[at:]) = uint32(at)
	}
	return places
}

func (x index) slot(text []byte) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	hash := (binary.LittleEndian.Uint64(text)*golden>>7 ^ binary.LittleEndian.Uint64(text[8:])) * golden
	return &x[(hash>>32)*uint64(len(x))>>32]
}

// align cuts target into stretches.
func align(base, target []byte) (stretches []stretch) {
	if len(base) < block && len(target) > 0 {
		return []stretch{{0, len(target), literal}}
	}
	places := newIndex(base)
	// alike counts the bytes of target, from at, that equal those of base shift further on.
	alike := func(at, length, shift int) (count int) {
		length = min(length, len(target)-at)
		if at+shift < 0 || at+shift+length > len(base) {
			return 0
		}
		old, changed := base[at+shift:at+shift+length], target[at:at+length]
		if bytes.Equal(old, changed) {
			return length
		}
		for i := range changed {
			if old[i] == changed[i] {
				count++
			}
		}
		return count
	}
	shift := 0
	for at := 0; at < len(target); at += chunk {
		length := min(chunk, len(target)-at)
		if alike(at, chunk, shift) < length*3/4 {
			best := alike(at, window, shift) + block/2
			for probe := at; probe < at+probes && probe+block <= len(target); probe++ {
				from := int(*places.slot(target[probe:]))
				if !bytes.HasPrefix(base[from:], target[probe:probe+block]) {
					continue
				}
				if score := alike(at, window, from-probe); score > best {
					best, shift = score, from-probe
				}
			}
		}
		next := stretch{at, length, at + shift}
		if alike(at, chunk, shift) <= length/4 {
			next.from = literal
		}
		if n := len(stretches); n > 0 && stretches[n-1].goesOnWith(next) {
			stretches[n-1].length += length
		} else {
			stretches = append(stretches, next)
		}
	}
	return stretches
}

func (s stretch) goesOnWith(next stretch) bool {
	if s.from == literal || next.from == literal {
		return s.from == next.from
	}
	return s.from+s.length == next.from
}
