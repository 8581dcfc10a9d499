package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/pflag"

	"sluice/internal/localstack"
)

// Local holds the settings of the local stack.
type Local struct {
	// Flags are also read from the environment.
	Flags *pflag.FlagSet
	model *modelSettings
	log   logSettings
}

// NewLocal returns the default settings.
func NewLocal() *Local {
	l := &Local{Flags: pflag.NewFlagSet("local", pflag.ContinueOnError), model: newModelSettings()}
	l.Flags.AddFlagSet(l.model.flags)
	l.log.addFlags(l.Flags)
	return l
}

// Host runs the local stack until ctx ends or, on demand, no command needs it.
// Unless eager, Temporal, the worker, Kafka and mail start on first need.
func (l *Local) Host(ctx context.Context, mode localstack.Mode, eager bool, ready func(localstack.State)) error {
	if err := errors.Join(fillFromEnvironment(l.Flags), l.log.apply()); err != nil {
		return err
	}
	home, err := localstack.Home()
	if err != nil {
		return err
	}
	host, err := localstack.Claim(ctx, home, mode)
	if err != nil {
		return err
	}
	defer host.Close()
	s := &stack{home: home, mode: mode, model: l.model}
	s.running, s.fail = context.WithCancelCause(ctx)
	defer s.stop()
	serving, err := s.start(eager)
	if err != nil {
		return cmp.Or(context.Cause(s.running), err)
	}
	defer serving() // first, so that no request starts anything more
	if err := host.Announce(s.state); err != nil {
		return err
	}
	ready(s.state)
	if err := host.WaitUntilUnused(s.running); err != nil || ctx.Err() != nil {
		return err
	}
	return context.Cause(s.running)
}
