package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// WriteFile replaces a file under a Home in one step, so that no reader and no crash meets half of it.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return Unwritable(err)
	}
	defer func() { _ = os.Remove(staged.Name()) }()
	_, err = staged.Write(data)
	if err := errors.Join(err, staged.Chmod(perm), staged.Close()); err != nil {
		return Unwritable(err)
	}
	return os.Rename(staged.Name(), path)
}

type envelope struct {
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// Save stores value as private JSON, marked with the version of its format.
func Save(path string, version int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(envelope{version, data}, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(text, '\n'), 0o600)
}

// ErrDamaged says that a file is not what Save wrote, as after a power cut.
var ErrDamaged = errors.New("is damaged")

// Load reads what Save stored, and refuses a later version. A file that is missing or damaged leaves value
// as it is, so its owner must be able to do without it: it makes the record again, and destroys nothing for lack of one.
func Load(path string, version int, value any) error {
	if err := LoadIntact(path, version, value); !errors.Is(err, ErrDamaged) {
		return err
	}
	return nil
}

// LoadIntact is Load that fails with ErrDamaged.
func LoadIntact(path string, version int, value any) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var stored envelope
	if err = json.Unmarshal(text, &stored); err == nil {
		if stored.Version > version {
			return failure.Hint(fmt.Errorf("%s has format %d, and this ctrldev reads up to %d", path, stored.Version, version), "upgrade ctrldev")
		}
		// A trial first, because a failure would leave value half filled.
		err = json.Unmarshal(stored.Data, reflect.New(reflect.TypeOf(value).Elem()).Interface())
	}
	if err != nil {
		return fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	return json.Unmarshal(stored.Data, value)
}

// WriteResult writes a file that the user asked for with flag.
func WriteResult(flag, path string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, content, 0o644)
	}
	return failure.Hint(err, "give %s a file that you can write to", flag)
}
