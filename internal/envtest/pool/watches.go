package pool

import (
	"context"
	"encoding/json"
	"os"
	"syscall"
	"time"
)

// A plane keeps an audit log of the suite's watches, for no other purpose than to count the open ones.
const (
	watchPolicyFile = "watches.yaml"
	watchLogFile    = "watches.log"
	watchPolicy     = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver", "` + poolUser + `"]}
- {level: Metadata, verbs: [watch]}
`
)

// stopAPIServer ends the API server, and returns the number of watches that were open when ctx ended first.
//
// An open watch keeps a real server from shutting down, so that Environment.Stop times out and fails the suite.
// The server is therefore killed only once no watch is open, and until then shuts down in its own way.
func (p *plane) stopAPIServer(ctx context.Context) (open int) {
	defer p.apiServer.signal(syscall.SIGKILL)
	if open = openWatches(p.path(watchLogFile)); open > 0 {
		p.apiServer.signal(syscall.SIGTERM)
	}
	for pause := 2 * time.Millisecond; open > 0; pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-ctx.Done():
			return open
		case <-p.apiServer.exited:
			return 0
		case <-time.After(pause):
			open = openWatches(p.path(watchLogFile))
		}
	}
	return 0
}

func openWatches(path string) int {
	log, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer func() { _ = log.Close() }()
	open := map[string]bool{}
	for events := json.NewDecoder(log); ; {
		var event struct{ AuditID, Stage string }
		if events.Decode(&event) != nil {
			return len(open)
		}
		if event.Stage == "ResponseStarted" {
			open[event.AuditID] = true
		} else {
			delete(open, event.AuditID)
		}
	}
}
