package kube

import (
	"time"

	"github.com/ctrldev/ctrldev/internal/state"
)

const takenLeasesVersion = 1

// TakenLeases is the recorder's note of the Leases that the manager was the last to write. A holder's name cannot tell that.
type TakenLeases struct {
	path string
	// shared says that the cluster is not ctrldev's.
	shared bool
	// takers are found by namespace/name. There is no map if nothing was ever noted.
	takers map[string]taker
}

type taker struct {
	User  string    `json:"user"`
	Since time.Time `json:"since"`
}

// takenLeases takes a damaged note for none.
func (c *Client) takenLeases() *TakenLeases {
	taken := &TakenLeases{path: c.kubeconfig + ".leases.json", shared: c.Guest != nil}
	if state.Load(taken.path, takenLeasesVersion, &taken.takers) != nil {
		taken.takers = nil
	}
	return taken
}

// NoteLeases opens the note. From then on, ReleaseLeases frees only what is in it.
func (c *Client) NoteLeases() (*TakenLeases, error) {
	taken := c.takenLeases()
	if taken.takers != nil {
		return taken, nil
	}
	taken.takers = map[string]taker{}
	return taken, taken.save()
}

// Written takes in a write to a Lease. The audit log may be read again from its start, and under another account of the manager's.
func (t *TakenLeases) Written(namespace, name, user string, byManager bool, at time.Time) error {
	key := namespace + "/" + name
	switch last, taken := t.takers[key]; {
	case user == last.User, at.Before(last.Since), !taken && !byManager:
		return nil
	case byManager:
		t.takers[key] = taker{user, at}
	default:
		delete(t.takers, key)
	}
	return t.save()
}

func (t *TakenLeases) save() error { return state.Save(t.path, takenLeasesVersion, t.takers) }

// TookLease reports whether a manager of the project has written a Lease.
func (c *Client) TookLease(namespace, name string) bool {
	_, taken := c.takenLeases().takers[namespace+"/"+name]
	return taken
}
