package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"

	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/internal/health"
	"sluice/workflows/dispatch"
)

const mebibyte = 1 << 20

var notPositive = regexp.MustCompile(`^(-.*|0s?)$`)

// production holds the settings that `worker` and `serve` share.
type production struct {
	installation
	temporal                             dispatch.Server
	workerMemoryMiB, memoryMiB, cacheMiB uint32
	log                                  logSettings
	// checks decide /readyz, once run has reached everything.
	checks []health.Check
}

// addDataFlags is for a command that needs no Temporal.
func (p *production) addDataFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&p.databaseURL, "database-url", "", "the catalog database, as postgres://user:password@host/database")
	flags.StringVar(&p.warehouse, "warehouse", "", "s3://bucket/prefix, or a folder that every process shares")
	flags.StringVar(&p.scratchDir, "scratch-dir", "", "a local folder for cached files and spilled rows (default: in the user's cache folder)")
	command.PreRunE = func(*cobra.Command, []string) error { return p.complete(flags) }
}

func (p *production) addFlags(command *cobra.Command) {
	p.addDataFlags(command)
	flags := command.Flags()
	p.log.addFlags(flags)
	flags.Uint32Var(&p.cacheMiB, "cache-mib", 2048, "the size of the file cache")
	flags.StringVar(&p.temporal.Address, "temporal-address", "", "Temporal's host:port")
	flags.StringVar(&p.temporal.Namespace, "temporal-namespace", client.DefaultNamespace, "Temporal's namespace")
	flags.BoolVar(&p.temporal.TLS, "temporal-tls", false, "use TLS, as an API key or any TLS setting implies")
	flags.StringVar(&p.temporal.CAFile, "temporal-tls-ca", "", "a PEM `file` of the authority that signed Temporal's certificate")
	flags.StringVar(&p.temporal.CertFile, "temporal-tls-cert", "", "a PEM `file` of the client certificate, for mutual TLS")
	flags.StringVar(&p.temporal.KeyFile, "temporal-tls-key", "", "a PEM `file` of its key")
	flags.StringVar(&p.temporal.ServerName, "temporal-tls-server-name", "", "the name in Temporal's certificate, if not its host")
}

// complete fills in from the environment, and reports all that is wrong at once.
func (p *production) complete(flags *pflag.FlagSet) (err error) {
	err = fillFromEnvironment(flags)
	for _, required := range []string{"database-url", "warehouse", "temporal-address"} {
		if flag := flags.Lookup(required); flag != nil && flag.Value.String() == "" {
			err = errors.Join(err, fault.Userf("give --%s or set %s", required, environmentName(required)))
		}
	}
	for _, limit := range []string{"cache-mib", "memory-mib", "query-timeout", "query-memory", "postgres-connections"} {
		if flag := flags.Lookup(limit); flag != nil && notPositive.MatchString(flag.Value.String()) {
			err = errors.Join(err, fault.Userf("--%s or %s is %s, but must be above zero", limit, environmentName(limit), flag.Value))
		}
	}
	err = errors.Join(err, p.log.apply())
	if p.warehouse != "" && !strings.Contains(p.warehouse, "://") && !filepath.IsAbs(p.warehouse) {
		err = errors.Join(err, fault.Userf("the warehouse %s must be an absolute path or s3://bucket/prefix", p.warehouse))
	}
	if p.scratchDir == "" {
		cache, missing := os.UserCacheDir()
		if p.scratchDir = filepath.Join(cache, "sluice", "scratch"); missing != nil {
			err = errors.Join(err, fault.Userf("give --scratch-dir: %w", missing))
		}
	}
	p.temporal.APIKey = os.Getenv("TEMPORAL_API_KEY")
	p.workerMemoryBytes = int64(p.workerMemoryMiB) * mebibyte
	p.memoryBytes, p.cacheBytes = int64(p.memoryMiB)*mebibyte, int64(p.cacheMiB)*mebibyte
	p.keepPrivate(p.temporal.KeyFile)
	return err
}

func (p *production) keepPrivate(file string) {
	if file != "" {
		p.private = append(p.private, file)
	}
}

// run reaches every outside service before it lets the process begin.
func (p *production) run(ctx context.Context, process func(*engine.Engine, client.Client) error) error {
	e, closeEngine, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer closeEngine()
	if err := probe(ctx, p.warehouse); err != nil {
		return fmt.Errorf("use the warehouse %s: %w", p.warehouse, err)
	}
	if err := e.Secrets.CheckKey(ctx); err != nil {
		return err
	}
	if p.checks, err = p.dataChecks(ctx, e); err != nil {
		return err
	}
	temporal, err := p.temporal.Dial(ctx)
	if err != nil {
		return err
	}
	defer temporal.Close()
	p.checks = append(p.checks, temporalCheck(temporal))
	defer watchIncidents(e)()
	return process(e, temporal)
}
