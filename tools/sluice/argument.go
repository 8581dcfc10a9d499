package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/catalog/api"
	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/store"
)

// isFolder tells the two meanings of a DIR|NAME argument apart.
func isFolder(argument string) bool {
	return strings.ContainsAny(argument, "./") ||
		exists(filepath.Join(argument, project.PipelineFile)) || exists(filepath.Join(argument, project.JobFile))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// nameOf returns the name of the pipeline or job that a DIR|NAME argument means.
func nameOf(argument string) (string, error) {
	if argument == "" {
		return "", fault.Userf("give the name or the folder of a pipeline or job")
	}
	if !isFolder(argument) {
		return argument, nil
	}
	bundle, err := project.Load(argument)
	if err != nil {
		return "", err
	}
	if bundle.IsJob() {
		job, err := bundle.Job()
		return job.Name, err
	}
	pipeline, err := bundle.Pipeline()
	return pipeline.Name, err
}

// lookUp returns the status of a DIR|NAME argument.
func (c connection) lookUp(ctx context.Context, argument string) (api.PipelineStatus, error) {
	name, err := nameOf(argument)
	if err != nil {
		return api.PipelineStatus{}, err
	}
	status, err := c.Pipeline(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		all, _ := c.Pipelines(ctx) // only for a suggestion
		var names []string
		for _, pipeline := range all {
			names = append(names, pipeline.Name)
		}
		advice := cmp.Or(fault.Suggest(name, names), "; `sluice status` lists those that are deployed")
		err = fmt.Errorf("%w%s", err, advice)
	}
	return status, err
}

// prepare deploys a DIR|NAME argument if it is a folder, and else looks it up.
func (c connection) prepare(ctx context.Context, argument string, deployment api.Deployment) (api.Pipeline, error) {
	if isFolder(argument) {
		deployed, err := c.deploy(ctx, argument, deployment)
		return deployed.Pipeline, err
	}
	status, err := c.lookUp(ctx, argument)
	if c.local == nil {
		status.Dir = ""
	}
	return status.Pipeline, err
}
