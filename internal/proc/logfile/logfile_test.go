package logfile_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc/logfile"
)

func create(t *testing.T, path string) *logfile.Writer {
	t.Helper()
	log, err := logfile.Create(path, 10)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func TestKeepsTheEndOfTheLastRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	expect := func(want string) {
		t.Helper()
		var got strings.Builder
		if err := logfile.Copy(t.Context(), &got, path, false); err != nil || got.String() != want {
			t.Errorf("got %q and error %v, want %q", got.String(), err, want)
		}
	}
	expect("")
	log := create(t, path)
	for line := range 101 {
		_, _ = fmt.Fprintf(log, "%04d\n", line)
	}
	expect("0098\n0099\n0100\n")
	_, _ = fmt.Fprintln(create(t, path), "next")
	expect("next\n")
}

func TestFollowsAcrossFullFilesAndRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = output.Close(), input.Close() }()
	if err := output.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	go func() { _ = logfile.Copy(t.Context(), input, path, true) }()

	lines := bufio.NewReader(output)
	for run := range 3 {
		log := create(t, path)
		for line := range 5 {
			want := fmt.Sprintf("%d, %d\n", run, line)
			_, _ = io.WriteString(log, want)
			if got, err := lines.ReadString('\n'); got != want {
				t.Fatalf("got %q and error %v, want %q", got, err, want)
			}
		}
	}
}
