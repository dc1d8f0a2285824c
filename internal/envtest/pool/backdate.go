package pool

import (
	"bytes"
	"io"
	"time"
)

// createDelay is how long the API server holds back the creation of an object whose CRD was established
// less than this long ago, so that its peers can catch up. A test's API server has no peers.
const createDelay = 2 * time.Second

// What surrounds the time at which a CRD was established, in the JSON that the API server stores.
const (
	beforeEstablished = `"type":"Established","status":"True","lastTransitionTime":"`
	afterEstablished  = `","reason":"InitialNamesAccepted"`
)

// backdater reads what an API server sends to etcd, and moves a new Established condition back by createDelay.
//
// Patching the CRD would do the same, but is a write of its own, which makes a suite's update conflict.
// This adds no write and keeps every length. A condition that is split between two reads passes unchanged,
// which costs the suite only the delay.
type backdater struct{ io.Reader }

func (b backdater) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	backdate(p[:n], time.Now())
	return n, err
}

func backdate(data []byte, now time.Time) {
	const length = len("2006-01-02T15:04:05Z")
	for {
		var found bool
		if _, data, found = bytes.Cut(data, []byte(beforeEstablished)); !found || len(data) < length {
			return
		}
		established, err := time.Parse(time.RFC3339, string(data[:length]))
		if err == nil && now.Sub(established) < createDelay && bytes.HasPrefix(data[length:], []byte(afterEstablished)) {
			copy(data, established.Add(-createDelay).Format(time.RFC3339))
		}
	}
}
