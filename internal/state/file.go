package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
		return err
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

// Load reads what Save stored, and refuses a later version. A missing file leaves value as it is.
func Load(path string, version int, value any) error {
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
		err = json.Unmarshal(stored.Data, value)
	}
	if err != nil {
		return failure.Hint(fmt.Errorf("%s is damaged: %w", path, err), "remove that file")
	}
	return nil
}

// WriteResult writes a file that the user asked for with flag.
func WriteResult(flag, path string, content []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, content, 0o644)
	}
	return failure.Hint(err, "give %s a file that you can write to", flag)
}
