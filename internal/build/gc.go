package build

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/proc/machine"
)

// DeferGC returns the variables to add to env, a go command's, to trade memory for time: it, the compiler and the linker
// then collect garbage only on reaching their share of the memory. There are none if memory is short or the user has chosen.
func DeferGC(env []string, granted machine.Resources) []string {
	// Below this, the linker of a large program would reach its share and then do little but collect.
	const leastShare = 2 << 30
	// The go command and a tool on each CPU leave a quarter to the tests and their control planes.
	share := granted.Memory / 4 * 3 / uint64(granted.CPUs+1)
	chosen := slices.ContainsFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return (name == "GOGC" || name == "GOMEMLIMIT") && value != ""
	})
	if chosen || share < leastShare {
		return nil
	}
	return []string{"GOGC=off", "GOMEMLIMIT=" + strconv.FormatUint(share>>20, 10) + "MiB"}
}
