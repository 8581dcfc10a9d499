package wire

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgproto3"
	psqlwire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerror "github.com/jeroenrinzema/psql-wire/errors"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"

	"sluice/catalog/query"
	"sluice/catalog/wire/pgvalue"
)

// parse is psql-wire's way in, for a simple query and for Parse.
func (s *session) parse(_ context.Context, q psqlwire.Query) (prepared psqlwire.PreparedStatements, err error) {
	defer finish(&err)
	texts := query.Split(q.Query)
	switch {
	case len(texts) == 0:
		return psqlwire.Prepared(psqlwire.NewStatement(func(context.Context, psqlwire.DataWriter, []psqlwire.Parameter) error {
			return send(s.link, &pgproto3.EmptyQueryResponse{})
		})), nil
	case q.SimpleQuery:
		for _, text := range texts {
			prepared = append(prepared, s.simple(text))
		}
		return prepared, nil
	case len(texts) > 1:
		return nil, psqlwire.NewErrMultipleCommandsStatements()
	}
	statement, err := s.extended(texts[0], q.ParameterOIDs)
	return psqlwire.Prepared(statement), err
}

// simple looks at a statement only when its turn comes, as those before it may
// change its meaning. So it describes its columns itself, and is planned once.
func (s *session) simple(text string) *psqlwire.PreparedStatement {
	return psqlwire.NewStatement(func(ctx context.Context, writer psqlwire.DataWriter, _ []psqlwire.Parameter) (err error) {
		defer finish(&err)
		result, err := s.run(text, nil)
		if err != nil {
			return err
		}
		defer result.close()
		columns, out := wireColumns(result.columns), buffer.NewWriter(silent, s.link)
		if err := columns.Define(ctx, out, nil); err != nil {
			return err
		}
		return s.deliver(result, writer, func(values []any) error { return columns.Write(ctx, nil, out, values) })
	})
}

func (s *session) extended(text string, declared []uint32) (*psqlwire.PreparedStatement, error) {
	promised, err := s.describe(text, declared)
	if err != nil {
		return nil, err
	}
	oids := make([]uint32, len(promised.parameters))
	for i, t := range promised.parameters {
		oids[i] = t.OID
	}
	return psqlwire.NewStatement(func(_ context.Context, writer psqlwire.DataWriter, parameters []psqlwire.Parameter) (err error) {
		defer finish(&err)
		arguments, err := promised.literals(parameters)
		if err != nil {
			return err
		}
		result, err := s.run(text, arguments)
		if err != nil {
			return err
		}
		defer result.close()
		if !promised.fits(result.columns) {
			// Drivers know these words, and prepare the statement again.
			return failf(codes.FeatureNotSupported, "cached plan must not change result type")
		}
		return s.deliver(result, writer, writer.Row)
	}, psqlwire.WithColumns(wireColumns(promised.columns)), psqlwire.WithParameters(oids)), nil
}

// deliver sends a result's rows and its tag.
func (s *session) deliver(result *rows, writer psqlwire.DataWriter, write func([]any) error) error {
	cells, values := make([]pgvalue.Cell, len(result.columns)), make([]any, len(result.columns))
	for i, column := range result.columns {
		cells[i].Type = pgvalue.Of(column.Type)
	}
	for count := 0; ; count++ {
		row, err := result.next()
		if row == nil {
			if err = cmp.Or(err, s.settings.report(s.link)); err != nil {
				return err
			}
			return writer.Complete(result.tag(count))
		}
		for i, item := range query.Items(row) {
			if cells[i].JSON, values[i] = item, &cells[i]; item == nil {
				values[i] = nil
			}
		}
		if err := write(values); err != nil {
			return sendingError(err)
		}
	}
}

// sendingError keeps a client's hang-up out of the service's log.
func sendingError(err error) error {
	if errors.Is(err, psqlwire.ErrSuspendedHandlerClosed) {
		return err
	}
	return pgerror.WithCode(err, codes.DataException)
}

func wireColumns(columns []query.Column) psqlwire.Columns {
	described := make(psqlwire.Columns, len(columns))
	for i, column := range columns {
		t := pgvalue.Of(column.Type)
		described[i] = psqlwire.Column{Name: column.Name, Oid: t.OID, Width: t.Size}
	}
	return described
}

// promise is what a client was told of a prepared statement.
type promise struct {
	parameters []*pgvalue.Type
	columns    []query.Column
}

func (p promise) fits(columns []query.Column) bool {
	if len(columns) != len(p.columns) {
		return false
	}
	for i, column := range p.columns {
		if column.Name != columns[i].Name || !pgvalue.Of(column.Type).Holds(pgvalue.Of(columns[i].Type)) {
			return false
		}
	}
	return true
}

func (p promise) literals(parameters []psqlwire.Parameter) (literals []string, err error) {
	if len(parameters) != len(p.parameters) {
		return nil, failf(codes.ProtocolViolation, "the statement takes %d parameters but was given %d", len(p.parameters), len(parameters))
	}
	for i, parameter := range parameters {
		literal, err := p.parameters[i].Literal(parameter.Value(), parameter.Format() == psqlwire.BinaryFormat)
		if err != nil {
			return nil, failf(codes.InvalidParameterValue, "read parameter $%d as %s: %w", i+1, p.parameters[i].SQLName, err)
		}
		literals = append(literals, literal)
	}
	return literals, nil
}
