package wire

import (
	"context"
	"maps"
	"slices"

	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

// transaction is a block between BEGIN and its end. Settings are all that it can undo.
type transaction struct {
	status types.ServerStatus
	// kept are the settings that a commit leaves, which lack those of SET LOCAL.
	kept map[string]string
	// marks are the block's start, and then each savepoint.
	marks []mark
}

type mark struct {
	name          string
	current, kept map[string]string
}

func (p parser) transactionCommand() *command {
	switch {
	case p.Accept("BEGIN WORK", "BEGIN TRANSACTION", "BEGIN", "START TRANSACTION"):
		_, refusal := p.modes() // no block can change anything
		return action("BEGIN", func(context.Context) error {
			if refusal == nil && p.transaction.status == types.ServerIdle {
				p.transaction = transaction{status: types.ServerTransactionBlock, kept: maps.Clone(p.settings.current)}
				p.mark("")
			}
			return refusal
		})
	case p.Accept("COMMIT", "END"):
		p.Accept("WORK", "TRANSACTION")
		return p.ending(p.transaction.status != types.ServerTransactionFailed)
	case p.Accept("ROLLBACK", "ABORT"):
		if p.Accept("WORK", "TRANSACTION"); p.Accept("TO SAVEPOINT", "TO") {
			return p.atSavepoint("ROLLBACK", p.rollBackTo)
		}
		return p.ending(false)
	case p.Accept("RELEASE SAVEPOINT", "RELEASE"):
		return p.atSavepoint("RELEASE", func(i int) { p.transaction.marks = p.transaction.marks[:i] })
	case p.Accept("SAVEPOINT"):
		name := p.identifier("a savepoint")
		return action("SAVEPOINT", func(context.Context) error {
			if p.transaction.status == types.ServerIdle {
				return failf(codes.NoActiveSQLTransaction, "SAVEPOINT can only be used in transaction blocks")
			}
			p.mark(name)
			return nil
		})
	}
	return nil
}

// modes reads a transaction's modes, and returns an error if one cannot be given.
// It also returns "on" for READ ONLY and "off" for READ WRITE.
func (p parser) modes() (onlyReads string, refusal error) {
	for !p.Done() {
		switch {
		case p.Accept("ISOLATION LEVEL REPEATABLE READ", "ISOLATION LEVEL SERIALIZABLE"):
			refusal = failf(codes.FeatureNotSupported, "each statement reads a snapshot of its own: use ISOLATION LEVEL READ COMMITTED")
		case p.Accept("READ ONLY"):
			onlyReads = "on"
		case p.Accept("READ WRITE"):
			onlyReads = "off"
		case !p.Accept(",", "ISOLATION LEVEL READ COMMITTED", "ISOLATION LEVEL READ UNCOMMITTED", "NOT DEFERRABLE", "DEFERRABLE"):
			p.Unexpected("ISOLATION LEVEL, READ ONLY or READ WRITE")
		}
	}
	return onlyReads, refusal
}

func (s *session) mark(name string) {
	s.transaction.marks = append(s.transaction.marks, mark{name, maps.Clone(s.settings.current), maps.Clone(s.transaction.kept)})
}

func (s *session) rollBackTo(i int) {
	m := s.transaction.marks[i]
	s.settings.current = maps.Clone(m.current)
	s.transaction = transaction{types.ServerTransactionBlock, maps.Clone(m.kept), s.transaction.marks[:i+1]}
}

func (s *session) ending(commit bool) *command {
	tag := "COMMIT"
	if !commit {
		tag = "ROLLBACK"
	}
	return action(tag, func(context.Context) error {
		if s.transaction.status == types.ServerIdle {
			return nil
		}
		if !commit {
			s.rollBackTo(0)
		}
		s.closeCursors()
		s.settings.current, s.transaction = s.transaction.kept, transaction{status: types.ServerIdle}
		return nil
	})
}

// atSavepoint reads a savepoint's name, and acts on the latest so named.
func (p parser) atSavepoint(tag string, act func(mark int)) *command {
	name := p.identifier("a savepoint")
	return action(tag, func(context.Context) error {
		for i, m := range slices.Backward(p.transaction.marks) {
			if m.name == name {
				act(i)
				return nil
			}
		}
		return failf(codes.InvalidSavepointSpecification, "savepoint %q does not exist", name)
	})
}
