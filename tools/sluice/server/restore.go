package server

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// RestoreCommand finishes the restore of a backup.
func RestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore",
		Short: "Finish a restore: check the warehouse, and fit its Delta logs to the catalog",
		Long: `Run this after pg_restore and after copying the warehouse back, before any worker starts.
It checks that every live file is there and that SLUICE_SECRET_KEY opens the secrets. Then
it deletes the Delta commits that were made after the dump. It deletes no data file.

Never give it a warehouse that another catalog is still using.`,
		Example: "  sluice restore --database-url postgres://sluice@db/restored --warehouse s3://lake/restored",
		Args:    cobra.NoArgs,
	}
	var p production
	p.addDataFlags(command)
	command.RunE = func(cmd *cobra.Command, _ []string) error { return p.restore(cmd.Context()) }
	return command
}

func (p *production) restore(ctx context.Context) error {
	e, closeEngine, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer closeEngine()
	if err := e.Secrets.CheckKey(ctx); err != nil {
		return err
	}
	done, err := e.Lake.Restore(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("all %d live files are there; removed %d Delta commits made after the dump\n", done.Files, done.Rewound)
	for _, stray := range done.Strays {
		fmt.Printf("not in the catalog, and left as it is: %q\n", stray)
	}
	return nil
}
