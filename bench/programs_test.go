//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"
)

// A bystander imports the sample's API, as a second program would, and nothing that the edit touches.
const (
	bystanderCode = `package main

import (
	"time"

	_ "%s/api/v1"
)

func main() { time.Sleep(time.Hour) }
`
	bystanderWorkload = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: system}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: %[1]s, image: "controller:latest", command: [/%[1]s]}]}
`
)

// TestThreePrograms times a save of the sample's reconciler, alone and beside two more programs, on the local cluster.
func TestThreePrograms(t *testing.T) {
	e := newEditor(t)
	e.Setenv("CTRLDEV_CLUSTER", "local")
	measure := func(compiled string) time.Duration {
		dev := e.Start(t, "dev")
		dev.WaitFor(t, compiled)
		dev.WaitFor(t, "Watching for edits")
		times := e.timeReloads(t, dev, e.editBody, awaitReconcile)
		t.Logf("each edit: %v", times)
		return median(times)
	}
	alone := measure("Compiled the manager ")

	module := e.Exec(t, "go", "list", "-m").Stdout
	const workloads = "config/manager/manager.yaml"
	for _, name := range []string{"agent", "gateway"} {
		e.Write(t, "cmd/"+name+"/main.go", fmt.Sprintf(bystanderCode, module[:len(module)-1]))
		e.Write(t, workloads, e.Read(t, workloads)+fmt.Sprintf(bystanderWorkload, name))
	}
	compare(t, "three", measure("Compiled the managers"), "one", alone, 1.1, 0)
}
