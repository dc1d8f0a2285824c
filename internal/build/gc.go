package build

import "github.com/ctrldev/ctrldev/internal/machine"

// DeferGC trades memory for time: the go command and the linker spend much of theirs collecting garbage.
const DeferGC = "GOGC=400"

// CanDeferGC reports whether the machine has the memory for DeferGC on every CPU.
func CanDeferGC() bool {
	const perCPU = 3 << 30
	granted := machine.Granted()
	return granted.Memory/uint64(granted.CPUs) >= perCPU
}
