package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	// sluiceCall begins and ends where a command does for the shell.
	sluiceCall = regexp.MustCompile(`(?m)(?:^ *|\(|[|)] |=\S+ |bin/)sluice((?: +(?:'[^']*'|"[^"]*"|[^\s'"|<>()#;&])+)+)`)
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	comment    = regexp.MustCompile(`(?m)(^| )# .*`)
)

// checkCalls parses each call of sluice in a script, without running it, and
// returns the commands that are called.
func checkCalls(t *testing.T, where, script string) (called []string) {
	t.Helper()
	script = comment.ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "")
	for _, call := range sluiceCall.FindAllStringSubmatch(script, -1) {
		words := shellWord.FindAllString(call[1], -1)
		command, args, err := rootCommand().Find(words)
		if err == nil {
			command.InitDefaultHelpFlag()
			err = cmp.Or(command.ParseFlags(args), command.ValidateArgs(command.Flags().Args()))
		}
		if err != nil {
			t.Errorf("%s: sluice%s: %v", where, call[1], err)
		}
		called = append(called, command.CommandPath())
	}
	return called
}

func TestCommands_HaveHelpAndAnExampleThatParses(t *testing.T) {
	for _, command := range everyCommand(rootCommand()) {
		path := command.CommandPath()
		called := fmt.Sprint(checkCalls(t, path, command.Example))
		if !command.Hidden && (command.Short == "" || !strings.Contains(called, path)) {
			t.Errorf("%s lacks a summary or an example of itself", path)
		}
	}
}

func TestCommands_RefuseMistakesBeforeStartingAnything(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, want := range map[string]string{
		"run":                                 "usage: sluice run DIR|NAME",
		"run shop --set landing":              "name=value",
		"run shop --force":                    "--full-refresh",
		"run shop --full-refresh=":            "is empty",
		"run shop --full-refresh --refresh a": "none of the others",
		"start shop":                          "sluice dev",
		"schedule shop --cron @daily":         "sluice dev",
		"schedule lst":                        "sluice schedule list",
		"grant select shop":                   "--to north_team",
		"user ad":                             "sluice user add",
		"env":                                 "sluice dev",
		"demo nope":                           "invalid argument",
		"worker":                              "SLUICE_DATABASE_URL",
	} {
		s.mentions(s.fails(strings.Fields(line)...), want)
	}
	s.mentions(s.with("SLUICE_TOKEN=").fails("status"), "set but empty")
	s.mentions(s.with("SLUICE_URL=no-scheme", "SLUICE_TOKEN=any").fails("status"), "unset it to use the local stack")
	if entries, _ := os.ReadDir(s.home); len(entries) > 0 {
		t.Errorf("the home has %v", entries)
	}
}

func TestCompletion_StartsNoStack(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.mentions(s.ok("completion", "bash"), "complete -o default")
	s.mentions(s.ok("__complete", "sche"), "schedule")
	s.mentions(s.ok("__complete", "grant", ""), "read-files")
	s.ok("__complete", "run", "")
	if entries, _ := os.ReadDir(s.home); len(entries) > 0 {
		t.Errorf("the home has %v", entries)
	}
}
