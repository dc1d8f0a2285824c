package gosource

import (
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// ReadRegular is os.ReadFile for a file of the user's. It refuses a named pipe or a device, whose read no signal would end.
func ReadRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, failure.Hint(fmt.Errorf("%s is not a regular file", path), "put the text in an ordinary file, or remove it")
	}
	return os.ReadFile(path)
}
