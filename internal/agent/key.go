package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/ctrldev/ctrldev/internal/state"
)

// Key opens the project's agents. It never leaves the project's files, but in a request to one of them.
type Key string

// LoadKey returns the project's key, and makes it if there is none.
func LoadKey(ctx context.Context, project *state.Files) (Key, error) {
	path := project.Path("agent.key")
	unlock, err := state.Lock(ctx, path+".lock", nil)
	if err != nil {
		return "", err
	}
	defer unlock()
	if text, _ := os.ReadFile(path); len(text) > 0 {
		return Key(text), nil
	}
	key := rand.Text()
	return Key(key), state.WriteFile(path, []byte(key), 0o600)
}

// Lock is what an agent is started with. Anyone may read it in the pod's spec.
func (k Key) Lock() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(k))) }
