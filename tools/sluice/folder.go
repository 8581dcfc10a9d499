package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/internal/fault"
	"sluice/internal/project"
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

// settings are the values of --set.
type settings map[string]string

func addSetFlag(command *cobra.Command, usage string) settings {
	values := settings{}
	command.Flags().Var(values, "set", usage+" (repeatable)")
	return values
}

func (s settings) String() string { return "" }
func (s settings) Type() string   { return "name=value" }

// Set takes the whole value, as one may hold commas and equals signs.
func (s settings) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return fault.Userf("write it as name=value")
	}
	s[name] = value
	return nil
}

// anchored makes absolute each relative path that exists from the current
// folder but not from the pipeline's, where such paths otherwise start.
func (s settings) anchored(pipelineDir string) settings {
	anchored := settings{}
	for name, value := range s {
		anchored[name] = value
		if pipelineDir == "" || filepath.IsAbs(value) || !exists(value) || exists(filepath.Join(pipelineDir, value)) {
			continue
		}
		if absolute, err := filepath.Abs(value); err == nil {
			anchored[name] = absolute
		}
	}
	return anchored
}
