package envtest

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

const (
	// maxText bounds an index or a checksum file, which are read into memory.
	maxText = 16 << 20
	// maxAttempts outlasts a moment's failure of a site, which would otherwise cost a build of Kubernetes.
	maxAttempts = 4
)

var errSilent = errors.New("no answer in time")

type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return e.text }

// mayPass reports whether a failure is worth another attempt. listed says that the file is known to exist.
func mayPass(err error, attempt int, listed bool) bool {
	var status *statusError
	if errors.As(err, &status) {
		return status.code == http.StatusTooManyRequests || status.code >= 500 || status.code == http.StatusNotFound && listed
	}
	// Behind a firewall that drops packets, each further attempt would be another long wait.
	return errors.Is(err, errSilent) && (listed || attempt == 1) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// retry calls try until it succeeds, or fails in a way that will not pass.
func (s *Store) retry(ctx context.Context, listed bool, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil || attempt == maxAttempts || !mayPass(err, attempt, listed) {
			return err
		}
		s.ui.Debugf("trying again after: %v", err)
		if err := proc.Sleep(ctx, s.firstBackOff<<(attempt-1)); err != nil {
			return err
		}
	}
}

type checksumError struct{ address, got, want string }

func (e *checksumError) Error() string {
	return fmt.Sprintf("%s has the wrong checksum: %.16s, where %.16s was published", e.address, e.got, e.want)
}

// parseAddress reads the address of a source.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" && address.Scheme != "file" {
		// The text may hold a password, and so may the parser's error.
		return nil, errors.New("its address must be an http, https or file URL")
	}
	return address, nil
}

// get hands the body at address to read. A server that falls silent is given up on; a slow one is not.
func (s *Store) get(ctx context.Context, address *url.URL, step *term.Step, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.answerLimit, func() { cancel(errSilent) })
	defer watchdog.Stop()

	body, size, err := open(ctx, address)
	if err == nil {
		defer func() { _ = body.Close() }()
		var done int64
		err = read(readerFunc(func(p []byte) (int, error) {
			watchdog.Reset(s.stallLimit)
			n, err := body.Read(p)
			if done += int64(n); step != nil {
				step.Progress(done, size)
			}
			return n, err
		}))
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", address.Redacted(), err)
}

func open(ctx context.Context, address *url.URL) (body io.ReadCloser, size int64, err error) {
	if address.Scheme == "file" {
		file, err := os.Open(address.Path)
		return file, 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if withAddress := (*url.Error)(nil); errors.As(err, &withAddress) {
		return nil, 0, withAddress.Err
	} else if err != nil {
		return nil, 0, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, 0, &statusError{response.StatusCode, response.Status}
	}
	return response.Body, response.ContentLength, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s *Store) getText(ctx context.Context, address *url.URL) (text []byte, err error) {
	err = s.retry(ctx, false, func() error {
		return s.get(ctx, address, nil, func(body io.Reader) (err error) {
			text, err = io.ReadAll(io.LimitReader(body, maxText))
			return err
		})
	})
	return text, err
}

// getFile writes the body at address to path, and makes it executable once its checksum has proved right.
func (s *Store) getFile(ctx context.Context, address *url.URL, step *term.Step, sum hash.Hash, want, path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return state.Unwritable(err)
	}
	// A file whose checksum is published exists.
	err = s.retry(ctx, true, func() error {
		sum.Reset()
		if err := file.Truncate(0); err != nil {
			return err
		}
		return s.get(ctx, address, step, func(body io.Reader) error {
			_, err := io.Copy(io.MultiWriter(file, sum), body)
			return err
		})
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return &checksumError{address.Redacted(), got, want}
	}
	return os.Chmod(path, 0o555)
}
