package server

import (
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/worker"
)

// WorkerCommand runs a worker.
func WorkerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run pipelines, as one of any number of workers",
		Long:  "Run the pipelines that Temporal hands out. On SIGTERM they pass to the other workers.\n\n" + environmentHelp,
		Example: `  sluice worker --database-url postgres://sluice@db/sluice \
    --warehouse s3://lake/sluice --temporal-address temporal:7233`,
		Args: cobra.NoArgs,
	}
	var p production
	p.addFlags(command)
	command.Flags().Uint32Var(&p.memoryMiB, "memory-mib", engine.DefaultMemoryBytes/mebibyte, "the most memory for one pipeline, past which it spills to disk")
	command.Flags().Uint32Var(&p.workerMemoryMiB, "worker-memory-mib", 0, "the memory that all pipelines share (default: the container's limit, or else the machine's)")
	health := command.Flags().String("health-listen", "", "a host:port at which to serve /healthz, /readyz and /metrics")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		return p.run(cmd.Context(), func(e *engine.Engine, temporal client.Client) error {
			if err := e.Memory.LimitHeap(); err != nil {
				return err
			}
			if *health != "" {
				listener, err := net.Listen("tcp", *health)
				if err != nil {
					return fault.Userf("%w: give --health-listen another host:port", err)
				}
				*health = listener.Addr().String()
				server := &http.Server{Handler: worker.Observe(e, p.checks), ReadHeaderTimeout: time.Second}
				defer server.Close()
				go server.Serve(listener) //nolint:errcheck // a failure shows as ill health
			}
			slog.Info("worker ready", "temporal", p.temporal.Address, "warehouse", p.warehouse, "health", *health)
			return worker.Run(cmd.Context(), temporal, e)
		})
	}
	return command
}
