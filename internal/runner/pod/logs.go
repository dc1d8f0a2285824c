package pod

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	retryInterval = 200 * time.Millisecond
	// quietFailures outlast the replacement of a pod.
	quietFailures = 75
)

// pauseAfter spares the API server once a pod has been missing for long.
func pauseAfter(failures int) time.Duration {
	if failures > quietFailures {
		return 10 * retryInterval
	}
	return retryInterval
}

// Logs copies the output of the manager's container.
func (r *Runner) Logs(ctx context.Context, to io.Writer, follow bool) error {
	var shown time.Time
	for failures := 0; ; failures++ {
		before := shown
		err := r.copyLog(ctx, to, follow, &shown)
		if errors.Is(err, errNoPod) {
			err = failure.Hint(err, "see `ctrldev status`")
		}
		if !follow {
			return err
		}
		if err == nil || shown != before {
			failures = 0
		} else if failures == quietFailures {
			r.ui.Warnf("Still waiting for the manager's log: %v", err)
		}
		if err := proc.Sleep(ctx, pauseAfter(failures)); err != nil {
			return err
		}
	}
}

// copyLog copies the current container's lines that are later than shown, and moves shown along.
func (r *Runner) copyLog(ctx context.Context, to io.Writer, follow bool, shown *time.Time) error {
	client, err := r.connect()
	if err != nil {
		return err
	}
	last, err := r.record()
	if err != nil {
		return err
	}
	pod, err := managerPod(ctx, client, last.Manager, "")
	if err != nil {
		return err
	}
	options := &corev1.PodLogOptions{Container: last.Manager.Container, Follow: follow, Timestamps: true}
	since := *shown
	if !since.IsZero() {
		options.SinceTime = &metav1.Time{Time: since}
	}
	stream, err := client.Core.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()

	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		stamp, text, _ := bytes.Cut(line, []byte(" "))
		// A line without a time is the kubelet's complaint about a container that has gone.
		if at, parseErr := time.Parse(time.RFC3339Nano, string(stamp)); parseErr == nil && at.After(since) {
			if _, err := to.Write(text); err != nil {
				return err
			}
			*shown = at
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
