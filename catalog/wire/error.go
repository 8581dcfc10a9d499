package wire

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"runtime/debug"

	psqlwire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerror "github.com/jeroenrinzema/psql-wire/errors"

	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/store"
)

var causes = []struct {
	cause error
	code  codes.Code
}{
	{access.ErrThrottled, codes.InvalidAuthorizationSpecification},
	{access.ErrDenied, codes.InsufficientPrivilege},
	{store.ErrNotFound, codes.UndefinedTable},
	{guard.ErrNotLoaded, codes.ObjectNotInPrerequisiteState},
	{query.ErrTimeout, codes.QueryCanceled},
	{context.Canceled, codes.QueryCanceled},
}

// messages class the errors of a query process, which come as text. The first match counts.
var messages = []struct {
	pattern *regexp.Regexp
	code    codes.Code
}{
	{regexp.MustCompile(`^(syntax error|unterminated|Parser Error|expected )`), codes.Syntax},
	{regexp.MustCompile(`^Binder Error: (Referenced column|.* does not have a column)`), codes.UndefinedColumn},
	{regexp.MustCompile(`^Binder Error: Ambiguous`), codes.AmbiguousColumn},
	{regexp.MustCompile(`^Binder Error: .*(GROUP BY|aggregate)`), codes.Grouping},
	{regexp.MustCompile(`^(Binder Error: No function matches|(table )?function \S+ does not exist)`), codes.UndefinedFunction},
	{regexp.MustCompile(`^Invalid Input Error: relation ".*" does not exist`), codes.UndefinedTable},
	{regexp.MustCompile(`^(Catalog Error|Invalid Input Error: (unrecognized configuration|\w+ ".*" does not exist))`), codes.UndefinedObject},
	{regexp.MustCompile(`^table name .* is ambiguous`), codes.AmbiguousAlias},
	{regexp.MustCompile(`^Conversion Error`), codes.InvalidTextRepresentation},
	{regexp.MustCompile(`^Out of Range Error`), codes.NumericValueOutOfRange},
	{regexp.MustCompile(`^Invalid Input Error`), codes.InvalidParameterValue},
	{regexp.MustCompile(`^the query was stopped at its memory limit`), codes.OutOfMemory},
	{regexp.MustCompile(`^the statement is not a query|this session may only read$`), codes.ReadOnlySQLTransaction},
	{regexp.MustCompile(`^(the statement is longer|a row of the result is larger|the query is (nested too|too complex))`), codes.ProgramLimitExceeded},
	{regexp.MustCompile(`^Not implemented Error|is not (allowed in a query|supported)`), codes.FeatureNotSupported},
}

// failf makes an error for the client to fix.
func failf(code codes.Code, format string, args ...any) error {
	return pgerror.WithCode(fault.Userf(format, args...), code)
}

func hasCode(err error) bool { return pgerror.GetCode(err) != codes.Uncategorized }

// classify gives an error its SQLSTATE. The service's own faults are logged in
// place of being told, since they may name files and addresses.
func classify(err error) error {
	switch {
	case err == nil || hasCode(err) || errors.Is(err, psqlwire.ErrSuspendedHandlerClosed):
		return err
	case errors.Is(err, access.ErrUnauthenticated):
		return pgerror.WithSeverity(failf(codes.InvalidPassword, "password authentication failed: %w", err), pgerror.LevelFatal)
	}
	for _, known := range causes {
		if errors.Is(err, known.cause) {
			return pgerror.WithCode(err, known.code)
		}
	}
	if fault.ClassOf(err) != fault.User {
		slog.Error("answer a PostgreSQL client", "error", err)
		return failf(codes.Internal, "the service could not finish the statement: its log says why")
	}
	for _, known := range messages {
		if known.pattern.MatchString(err.Error()) {
			return pgerror.WithCode(err, known.code)
		}
	}
	return pgerror.WithCode(err, codes.SyntaxErrorOrAccessRuleViolation)
}

// classifyProtocol gives a SQLSTATE to the errors that psql-wire makes without one.
func classifyProtocol(err error) error {
	switch {
	case hasCode(err):
		return err
	case err.Error() == "unknown statement":
		return failf(codes.InvalidSQLStatementName, "the prepared statement does not exist")
	case err.Error() == "unknown portal":
		return failf(codes.InvalidCursorName, "the portal does not exist")
	}
	return pgerror.WithCode(err, codes.ProtocolViolation)
}

// finish is deferred by each call from psql-wire. As in an HTTP server, a panic
// costs one connection and not the service.
func finish(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("answer a PostgreSQL client", "panic", cause, "stack", string(debug.Stack()))
		*err = pgerror.WithSeverity(failf(codes.Internal, "the service failed: its log says why"), pgerror.LevelFatal)
	}
	*err = classify(*err)
}
