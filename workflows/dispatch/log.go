package dispatch

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/sdk/temporal"
)

// sdkLogger passes on the SDK's warnings and errors.
func sdkLogger() *slog.Logger {
	return slog.New(withoutCancels{slog.Default().Handler()})
}

// withoutCancels drops the errors that the SDK logs for every stop and pause.
type withoutCancels struct{ slog.Handler }

func (h withoutCancels) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h withoutCancels) Handle(ctx context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		if err, ok := attribute.Value.Any().(error); ok && (errors.Is(err, context.Canceled) || temporal.IsCanceledError(err)) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h withoutCancels) WithAttrs(attributes []slog.Attr) slog.Handler {
	return withoutCancels{h.Handler.WithAttrs(attributes)}
}
