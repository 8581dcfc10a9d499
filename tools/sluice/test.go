package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/trial"
)

func testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test DIR [NAME...]",
		Short: "Run a pipeline's own tests",
		Long: `Run each tests/*.yml of a pipeline, or those named, on the production engine. It needs
no running service, reads no real source, sends nothing and keeps no table.`,
		Example: "  sluice test ./sales\n  sluice test ./sales refunds",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := project.Load(args[0])
			if err != nil {
				return err
			}
			paths, err := chooseTests(bundle, args[1:])
			if err != nil {
				return err
			}
			return runTests(cmd.Context(), bundle, paths)
		},
	}
}

func chooseTests(bundle project.Bundle, names []string) ([]string, error) {
	paths, err := project.TestFiles(bundle.Dir)
	switch {
	case err != nil:
		return nil, err
	case bundle.IsJob():
		return nil, fault.Userf("a job has no tests: test each of its pipelines")
	case len(paths) == 0:
		return nil, fault.Userf("%s has no %s/*.yml; the starter that `sluice init` makes has one to go by", bundle.Dir, project.TestFolder)
	case len(names) == 0:
		return paths, nil
	}
	stem := func(name string) string {
		return strings.TrimSuffix(strings.TrimSuffix(path.Base(name), ".yml"), ".yaml")
	}
	var chosen []string
	for _, name := range names {
		i := slices.IndexFunc(paths, func(p string) bool { return stem(p) == stem(name) })
		if i < 0 {
			return nil, fault.Userf("there is no test %s, only %s", name, strings.Join(paths, ", "))
		}
		chosen = append(chosen, paths[i])
	}
	return chosen, nil
}

func runTests(ctx context.Context, bundle project.Bundle, paths []string) error {
	started := time.Now()
	outcomes, err := trial.Run(ctx, bundle, paths)
	if err != nil {
		return err
	}
	failed := 0
	for i, failure := range outcomes {
		if failure == nil {
			fmt.Printf("ok    %s\n", printable(paths[i]))
		} else {
			failed++
			fmt.Printf("FAIL  %s\n%s\n", printable(paths[i]), printable(failure.Error()))
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, counted(int64(len(paths)), "test"))
	}
	fmt.Printf("%s passed in %s\n", counted(int64(len(paths)), "test"), seconds(time.Since(started)))
	return nil
}
