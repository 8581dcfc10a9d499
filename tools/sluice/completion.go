package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completionLimit keeps a service that is away from holding up the shell.
const completionLimit = time.Second

// addCompletion adds `sluice completion`, and completes each command's first
// argument by the name that its usage line gives it.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"completion": "  source <(sluice completion bash)",
		"bash":       "  source <(sluice completion bash)",
		"zsh":        "  source <(sluice completion zsh)",
		"fish":       "  sluice completion fish | source",
		"powershell": "  sluice completion powershell | Out-String | Invoke-Expression",
	}
	for _, command := range everyCommand(root) {
		command.Example = cmp.Or(command.Example, examples[command.Name()])
		usage := strings.Fields(command.Use)
		if len(usage) < 2 {
			continue
		}
		switch strings.Trim(usage[1], "[]") {
		case "DIR":
			command.ValidArgsFunction = firstArgument(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
		case "DIR|NAME", "PIPELINE":
			command.ValidArgsFunction = firstArgument(completePipelines)
		case "PRIVILEGE":
			command.ValidArgsFunction = firstArgument(cobra.FixedCompletions(privileges, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

// completePipelines starts no stack. With no name to offer, the shell offers paths.
func completePipelines(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if !serviceLasts() {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionLimit)
	defer cancel()
	c, err := connect(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	defer c.close()
	all, _ := c.Pipelines(ctx) // a shell has nowhere to show the failure
	for _, pipeline := range all {
		if strings.HasPrefix(pipeline.Name, prefix) {
			names = append(names, pipeline.Name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
