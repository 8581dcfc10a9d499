package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"
)

// sdkLogger passes on the SDK's warnings and errors.
func sdkLogger() *slog.Logger {
	return slog.New(withoutCancels{slog.Default().Handler()})
}

// withoutCancels drops the errors that the SDK logs for every stop and pause, and for
// the shards of every run that completes.
type withoutCancels struct{ slog.Handler }

func (h withoutCancels) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h withoutCancels) Handle(ctx context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		if err, ok := attribute.Value.Any().(error); ok && isCancel(err) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func isCancel(err error) bool {
	gone, notFound := errors.AsType[*serviceerror.NotFound](err)
	return errors.Is(err, context.Canceled) || temporal.IsCanceledError(err) || notFound && strings.Contains(gone.Message, "already completed")
}

func (h withoutCancels) WithAttrs(attributes []slog.Attr) slog.Handler {
	return withoutCancels{h.Handler.WithAttrs(attributes)}
}
