package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// parentCommand only holds other commands.
func parentCommand(use, short string, commands ...*cobra.Command) *cobra.Command {
	examples := make([]string, len(commands))
	for i, command := range commands {
		examples[i] = command.Example
	}
	parent := &cobra.Command{
		Use: use, Short: short, Example: strings.Join(examples, "\n"), Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

// everyCommand lists a command and all below it.
func everyCommand(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

// addHelp makes a wrong call of any command show a right one.
func addHelp(root *cobra.Command) {
	root.SetFlagErrorFunc(usageError)
	root.InitDefaultHelpCmd()
	for _, command := range everyCommand(root) {
		if command.Name() == "help" {
			command.Example = "  sluice help schedule list"
		}
		if check := command.Args; check != nil {
			command.Args = func(cmd *cobra.Command, args []string) error {
				return usageError(cmd, cmp.Or(check(cmd, args), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()))
			}
		}
	}
}

func usageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nusage: %s\n%s\nsee `%s --help`", err, cmd.UseLine(), cmd.Example, cmd.CommandPath())
}
