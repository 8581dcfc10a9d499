package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/internal/fault"
)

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
