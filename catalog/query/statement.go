package query

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// statement is a command, or else a query for DuckDB.
type statement struct {
	command *command
	query   string
}

// command is a statement that the service runs itself. It either lists or changes.
type command struct {
	tag     string
	columns []Column
	list    func(ctx context.Context, s *Service, judge *access.Judge) ([][]any, error)
	change  func(ctx context.Context, judge *access.Judge) error
	// trial is a query that must bind before the change is made.
	trial string
	// dropped is the pipeline that the change has removed.
	dropped *store.Pipeline
}

func parseStatement(text string, path guard.Path) (statement, error) {
	if len(text) > maxStatementBytes {
		return statement{}, fault.Userf("the statement is longer than %d MiB", maxStatementBytes>>20)
	}
	if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		return statement{}, fault.Userf("the statement holds a NUL character or is not valid UTF-8")
	}
	statements := splitTokens(Lex(text))
	if len(statements) != 1 {
		return statement{}, fault.Userf("expected one statement but found %d", len(statements))
	}
	p := parser{sqltoken.NewCursor(statements[0]), text, path}
	parsed := p.command()
	if parsed == nil && p.Err() == nil {
		query, err := respellTimeTravel(text, statements[0])
		return statement{query: query}, err
	}
	if !p.Done() {
		p.Unexpected("the end of the statement")
	}
	if err := p.Err(); err != nil {
		return statement{}, fault.Userf("%s", err) // its positions are offsets, of no use to others
	}
	return statement{command: parsed}, nil
}

// respellTimeTravel turns VERSION AS OF and TIMESTAMP AS OF into what DuckDB parses.
func respellTimeTravel(text string, tokens sqltoken.Tokens) (string, error) {
	var query strings.Builder
	copied := start(tokens[0])
	for i := 1; i < len(tokens); i++ {
		c := sqltoken.NewCursor(tokens[i:])
		if !c.Accept("VERSION AS OF", "TIMESTAMP AS OF") {
			continue
		}
		c.Accept("TIMESTAMP", "TIMESTAMPTZ", "DATE")
		value := c.Next()
		if value.Kind != sqltoken.Number && value.Kind != sqltoken.String || start(tokens[i-1]) < copied {
			return "", fault.Userf("write table VERSION AS OF 3, or table TIMESTAMP AS OF '2025-12-27 23:30:00'")
		}
		query.WriteString(text[copied:end(tokens[i-1])] + guard.AsOf(tokens[i].Text, value.Text))
		copied = end(value)
	}
	return query.String() + text[copied:end(tokens[len(tokens)-1])], nil
}

func (s *Service) runCommand(ctx context.Context, session Session, c *command) (*Result, error) {
	var rows [][]any
	var err error
	if c.list != nil {
		err = s.config.Access.Read(ctx, session.Principal, func(judge *access.Judge) (err error) {
			rows, err = c.list(ctx, s, judge)
			return err
		})
	} else {
		err = s.applyChange(ctx, session, c)
	}
	if err != nil {
		return nil, err
	}
	return newResult(c.tag, c.columns, func() ([]byte, error) {
		if len(rows) == 0 {
			return nil, nil
		}
		row := rows[0]
		rows = rows[1:]
		return json.Marshal(row)
	}, func() {})
}

func (s *Service) applyChange(ctx context.Context, session Session, c *command) error {
	if c.trial != "" {
		// Stored SQL has no default catalog.
		if _, err := s.describe(ctx, Session{Principal: session.Principal}, c.trial); err != nil {
			return err
		}
	}
	err := s.config.Access.Change(ctx, session.Principal, func(judge *access.Judge) error { return c.change(ctx, judge) })
	if err != nil || c.dropped == nil {
		return err
	}
	return s.config.PipelineDropped(ctx, *c.dropped)
}
