package testenv

import (
	"testing"
	"time"
)

const (
	patience = 30 * time.Second
	interval = 20 * time.Millisecond
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it returns nil, and ends the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Must(t, poll(check))
}

func poll(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
