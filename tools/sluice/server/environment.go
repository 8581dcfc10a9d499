package server

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"sluice/internal/fault"
)

const environmentHelp = `Each flag can be given in the environment instead: --database-url as SLUICE_DATABASE_URL,
--temporal-address as TEMPORAL_ADDRESS, and so on. Only there: SLUICE_SECRET_KEY, which
encrypts secrets, TEMPORAL_API_KEY, and the AWS SDK's settings for S3.`

func environmentName(flag string) string {
	name := strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	if strings.HasPrefix(name, "TEMPORAL_") {
		return name
	}
	return "SLUICE_" + name
}

// fillFromEnvironment sets the flags that were not given.
func fillFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := environmentName(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Value.Set(value) != nil {
			err = errors.Join(err, fault.Userf("%s is %q, which is no %s", name, value, flag.Value.Type()))
		}
	})
	return err
}
