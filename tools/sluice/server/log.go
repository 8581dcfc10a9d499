package server

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"sluice/internal/fault"
)

// logSettings say how a server writes its log, on standard error.
type logSettings struct{ format, level string }

func (l *logSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.format, "log-format", "text", "text or json")
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
}

func (l *logSettings) apply() error {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(l.level, "info"))) != nil {
		return fault.Userf("--log-level or SLUICE_LOG_LEVEL is %q, but must be debug, info, warn or error", l.level)
	}
	switch l.format {
	case "", "text":
		slog.SetLogLoggerLevel(level)
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	default:
		return fault.Userf("--log-format or SLUICE_LOG_FORMAT is %q, but must be text or json", l.format)
	}
	return nil
}
