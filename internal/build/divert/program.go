package divert

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/gosym"
	"debug/macho"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"
)

// errForeign is for a program in which Go's code cannot be found, so that a jump would land anywhere.
var errForeign = errors.New("the program was not linked in a known way for amd64 or arm64")

// program is what is needed of an executable, stripped or not.
type program struct {
	arm64 bool
	// functions count their addresses from the start of Go's code, which is at textOffset in the file.
	functions  *gosym.Table
	textOffset int64
	signature  signature
}

// lookupHook is a variable, and so its function has no name of its own. It is the first literal of its file.
const lookupHook, lookupHookFile = "net.testHookLookupIP", "net/hook.go"

// function returns nil if the program has none of that name.
func (p *program) function(name string) *gosym.Func {
	if name != lookupHook {
		return p.functions.LookupFunc(name)
	}
	var first *gosym.Func
	firstLine := math.MaxInt
	for i, function := range p.functions.Funcs {
		if !strings.HasPrefix(function.Name, "net.init.func") && !strings.HasPrefix(function.Name, "net.glob..func") {
			continue
		}
		if file, line, _ := p.functions.PCToLine(function.Entry); strings.HasSuffix(file, lookupHookFile) && line < firstLine {
			first, firstLine = &p.functions.Funcs[i], line
		}
	}
	return first
}

func readProgram(file io.ReaderAt) (*program, error) {
	if parsed, err := macho.NewFile(file); err == nil {
		return readMachO(parsed)
	}
	parsed, err := elf.NewFile(file)
	if err != nil {
		return nil, err
	}
	text, table := parsed.Section(".text"), cmp.Or(parsed.Section(".gopclntab"), parsed.Section(".data.rel.ro.gopclntab"))
	if text == nil || table == nil || parsed.Machine != elf.EM_X86_64 && parsed.Machine != elf.EM_AARCH64 {
		return nil, errForeign
	}
	functions, err := readFunctions(table, table.Size)
	if err != nil {
		return nil, err
	}
	start, entry := text.Addr, parsed.Entry-text.Addr
	if first := functions.PCToFunc(entry); first == nil || first.Entry != entry || !strings.HasPrefix(first.Name, "_rt0_") {
		if start, err = startAmongC(parsed, table.Addr, functions); err != nil {
			return nil, err
		}
	}
	return &program{arm64: parsed.Machine == elf.EM_AARCH64, functions: functions, textOffset: int64(text.Offset + start - text.Addr)}, nil
}

// moduleData is the start of what the runtime knows of its own program.
type moduleData struct {
	Table        uint64
	_            [19]uint64
	MinPC, MaxPC uint64
	Text         uint64
}

// startAmongC returns the address of Go's code in a program from the C linker, which puts other code first.
func startAmongC(parsed *elf.File, table uint64, functions *gosym.Table) (uint64, error) {
	section := cmp.Or(parsed.Section(".go.module"), parsed.Section(".noptrdata"))
	if section == nil || len(functions.Funcs) == 0 {
		return 0, errForeign
	}
	data, err := section.Data()
	first, last := functions.Funcs[0], functions.Funcs[len(functions.Funcs)-1]
	for ; err == nil && len(data) >= 8; data = data[8:] {
		var module moduleData
		if binary.LittleEndian.Uint64(data) != table {
			continue
		}
		// The runtime makes the same checks at its start.
		if _, err = binary.Decode(data, binary.LittleEndian, &module); module.MinPC == module.Text+first.Entry && module.MaxPC == module.Text+last.End {
			return module.Text, nil
		}
	}
	return 0, errForeign
}

func readMachO(parsed *macho.File) (*program, error) {
	text, table := parsed.Section("__text"), parsed.Section("__gopclntab")
	if text == nil || table == nil || parsed.Cpu != macho.CpuAmd64 && parsed.Cpu != macho.CpuArm64 {
		return nil, errForeign
	}
	// Here Go's code starts with its build ID.
	const buildID = "\xff Go build ID: "
	start := make([]byte, len(buildID))
	if _, err := text.ReadAt(start, 0); err != nil || !bytes.Equal(start, []byte(buildID)) {
		return nil, errForeign
	}
	functions, err := readFunctions(table, table.Size)
	return &program{arm64: parsed.Cpu == macho.CpuArm64, functions: functions, textOffset: int64(text.Offset), signature: signatureOf(parsed)}, err
}

// readFunctions reads the table from which the runtime prints stack traces.
func readFunctions(table io.ReaderAt, size uint64) (*gosym.Table, error) {
	data := make([]byte, size)
	if _, err := table.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return gosym.NewTable(nil, gosym.NewLineTable(data, 0))
}
