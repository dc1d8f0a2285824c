package state

import (
	"context"
	"errors"
	"os"
	"reflect"
	"time"

	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	specVersion = 1
	stopGrace   = 2 * time.Second
)

// Service is a daemon that is wanted for as long as its spec is on file. Commands need not hold the project's lock to use it.
type Service[Spec any] struct {
	proc.Daemon
	// Args are those of `ctrldev internal`.
	Args []string
}

// SpecFile exists from Ensure until Remove.
func (s Service[Spec]) SpecFile() string { return string(s.Daemon) + ".json" }

// Spec returns what was last given to Ensure, or nil.
func (s Service[Spec]) Spec() (spec *Spec, err error) {
	err = Load(s.SpecFile(), specVersion, &spec)
	return spec, err
}

// Alive reports whether it runs.
func (s Service[Spec]) Alive() bool {
	_, running := s.Running()
	return running
}

// Ensure starts it anew, unless it runs with this spec. It does not wait for it.
func (s Service[Spec]) Ensure(ctx context.Context, spec Spec) error {
	outdated := func() bool {
		had, _ := s.Spec()
		return !s.Alive() || !reflect.DeepEqual(had, &spec)
	}
	return s.changeIf(ctx, outdated, func() error {
		if err := s.Stop(ctx, stopGrace); err != nil {
			return err
		}
		if err := Save(s.SpecFile(), specVersion, spec); err != nil {
			return err
		}
		return s.launch(ctx)
	})
}

// Resume starts it if it has ended by any means but Remove.
func (s Service[Spec]) Resume(ctx context.Context) error {
	killed := func() bool { return s.wanted() && !s.Alive() }
	return s.changeIf(ctx, killed, func() error { return s.launch(ctx) })
}

// Remove ends it until the next Ensure.
func (s Service[Spec]) Remove(ctx context.Context) error {
	present := func() bool { return s.wanted() || s.Alive() }
	return s.changeIf(ctx, present, func() error { return errors.Join(os.RemoveAll(s.SpecFile()), s.Stop(ctx, stopGrace)) })
}

func (s Service[Spec]) wanted() bool {
	_, err := os.Stat(s.SpecFile())
	return err == nil
}

func (s Service[Spec]) launch(ctx context.Context) error {
	_, err := s.Launch(ctx, s.Args...)
	return err
}

// changeIf asks first without the lock, whose file would bring back a directory that has been removed.
func (s Service[Spec]) changeIf(ctx context.Context, needed func() bool, change func() error) error {
	if !needed() {
		return nil
	}
	unlock, err := Lock(ctx, string(s.Daemon)+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	if !needed() {
		return nil
	}
	return change()
}
