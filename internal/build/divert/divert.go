// Package divert makes a Go program find files at paths that are fixed in its code or in its libraries,
// on a system that cannot mount them there, and ask another process where its host names and TCP connections lead.
//
// An overlay adds a few functions to the main package. After linking, a jump to each is written over the start
// of the library function that it stands for. So no other package is compiled again, and the program's own
// strings, which may end up in the objects that it creates, stay as they are.
package divert

import (
	_ "embed" // for the added file
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/state"
)

// FileName is that of the file which the overlay adds.
const FileName = "zz_ctrldev.go"

//go:embed hooks.go.txt
var hooks []byte

// diversions each lead from a library function to its stand-in. The optional ones are not in every program.
var diversions = []struct {
	from, to string
	optional bool
}{
	{"syscall.ByteSliceFromString", "main.ctrldevCString", false},
	{"golang.org/x/sys/unix.ByteSliceFromString", "main.ctrldevCString", true},
	// One of these two is inlined into the other's callers, depending on the system.
	{"os.Hostname", "main.ctrldevHostname", true},
	{"os.hostname", "main.ctrldevHostname", true},
	{"net.(*TCPAddr).sockaddr", "main.ctrldevSockaddr", true},
	{"net.(*Resolver).LookupHost", "main.ctrldevLookupHost", true},
	{lookupHook, "main.ctrldevLookupIP", true},
}

// Overlay writes files to dir, and returns the flag with which go build adds the stand-ins to main packages.
// The packages' directories are given from where go will run.
func Overlay(dir string, packageDirs ...string) (flag string, err error) {
	source, overlay := filepath.Join(dir, FileName), filepath.Join(dir, "overlay.json")
	added := map[string]string{}
	for _, packageDir := range packageDirs {
		added[filepath.Join(packageDir, FileName)] = source
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{added})
	return "-overlay=" + overlay, errors.Join(err, state.WriteFile(source, hooks, 0o600), state.WriteFile(overlay, text, 0o600))
}

// Variable is the entry of a diverted program's environment that makes it find each of paths, and all below it, under tree.
// Each key of aliases is another name for the path that is its value.
func Variable(tree string, paths []string, aliases map[string]string) (name, value string) {
	lines := append([]string{tree}, paths...)
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		lines = append(lines, alias+"\t"+aliases[alias])
	}
	return "_CTRLDEV_MOUNTS", strings.Join(lines, "\n")
}

// edit is bytes to write at an offset of a file.
type edit struct {
	offset int64
	data   []byte
}

// Apply diverts a program that was built with the Overlay. It writes nothing to one that is diverted already,
// which may be running, or that it does not understand.
func Apply(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	program, err := readProgram(file)
	if err != nil {
		return err
	}
	jumps, err := program.jumps()
	if err != nil {
		return err
	}
	hashes, err := program.signature.rehash(file, jumps)
	if err != nil {
		return err
	}
	return write(file, append(jumps, hashes...))
}

func (p *program) jumps() ([]edit, error) {
	var edits []edit
	for _, diversion := range diversions {
		from, to := p.function(diversion.from), p.function(diversion.to)
		switch {
		case from == nil && diversion.optional:
			continue
		case from == nil || to == nil:
			return nil, fmt.Errorf("the program lacks %s or %s", diversion.from, diversion.to)
		}
		code, err := jump(p.arm64, int64(to.Entry)-int64(from.Entry))
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit{p.textOffset + int64(from.Entry), code})
	}
	return edits, nil
}

// jump encodes the instruction that continues at a distance from its own start.
func jump(arm64 bool, distance int64) ([]byte, error) {
	const (
		jmp, jmpSize     = 0xe9, 5
		branch, farthest = 0x14000000, 1 << 27
	)
	switch {
	case !arm64:
		return binary.LittleEndian.AppendUint32([]byte{jmp}, uint32(distance-jmpSize)), nil
	case distance < -farthest || distance >= farthest:
		return nil, errors.New("the program has more than 128 MiB of code")
	}
	return binary.LittleEndian.AppendUint32(nil, branch|uint32(distance/4)&(1<<26-1)), nil
}

// write makes those of the edits that the file lacks.
func write(file *os.File, edits []edit) error {
	for _, e := range edits {
		present := make([]byte, len(e.data))
		if _, err := file.ReadAt(present, e.offset); err != nil {
			return err
		}
		if string(present) == string(e.data) {
			continue
		}
		writable, err := os.OpenFile(file.Name(), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = writable.WriteAt(e.data, e.offset)
		if err := errors.Join(err, writable.Close()); err != nil {
			return err
		}
	}
	return nil
}
