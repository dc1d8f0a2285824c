package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestRunReportsTheLastOutput(t *testing.T) {
	err := Run(Command(t.Context(), "sh", "-c", `seq 1 100000; echo cause >&2; exit 3`, "--secret"))
	child, ok := errors.AsType[*Error](err)
	if !ok || !strings.HasSuffix(child.Output, "100000\ncause") || strings.Count(child.Output, "\n") != tailLines-1 {
		t.Fatalf("got %v", err)
	}
	if text := err.Error(); !strings.HasPrefix(text, "sh: exit status 3") || strings.Contains(text, "secret") {
		t.Errorf("the message is %q", text)
	}
}

func TestCancellingEndsGrandchildren(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Command(ctx, "sh", "-c", `sleep 600 & echo $!; wait`)
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscan(bufio.NewReader(stdout), &pid); err != nil {
		t.Fatal(err)
	}
	grandchild, err := Identify(pid)
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	_ = cmd.Wait()
	for deadline := time.Now().Add(time.Minute); grandchild.Alive(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the grandchild still runs")
		}
	}
}

func TestDaemonOutlivesItsContextAndIsKilledIfItMustBe(t *testing.T) {
	daemon := Daemon(filepath.Join(t.TempDir(), "deaf"))
	ctx, cancel := context.WithCancel(t.Context())
	id, err := daemon.Start(Command(ctx, "sh", "-c", `trap "" TERM; echo up; sleep 600`))
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	for TailFile(daemon.Log(), 1) != "up" && id.Alive() {
		time.Sleep(10 * time.Millisecond)
	}
	if found, running := daemon.Running(); !running || found != id {
		t.Fatalf("found %v, running %t; want %v", found, running, id)
	}
	if err := daemon.Stop(t.Context(), 50*time.Millisecond); err != nil || id.Alive() {
		t.Errorf("Stop returned %v; alive: %t", err, id.Alive())
	}
}

func TestAReusedProcessIDIsLeftAlone(t *testing.T) {
	// Stopping it would end this test.
	stale := ID{PID: os.Getpid(), Started: "before the reboot"}
	if err := stale.Stop(t.Context(), time.Second); err != nil || stale.Alive() {
		t.Errorf("Stop returned %v; alive: %t", err, stale.Alive())
	}
}
