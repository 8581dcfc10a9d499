package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sluice/internal/fault"
	"sluice/internal/secret"
)

func secretCommand() *cobra.Command {
	return parentCommand("secret", "Store the values that pipelines name with secret('scope', 'key')", &cobra.Command{
		Use:     "put SCOPE KEY",
		Short:   "Store or replace a secret, read from standard input",
		Example: "  sluice secret put shop smtp < smtp-url.txt",
		Args:    cobra.ExactArgs(2),
		RunE:    withClient(putSecret),
	}, &cobra.Command{
		Use:     "list [SCOPE]",
		Short:   "List secrets, never their values",
		Example: "  sluice secret list",
		Args:    cobra.MaximumNArgs(1),
		RunE:    withClient(listSecrets),
	}, &cobra.Command{
		Use:     "delete SCOPE KEY",
		Short:   "Delete a secret",
		Example: "  sluice secret delete shop smtp",
		Args:    cobra.ExactArgs(2),
		RunE: withClient(func(ctx context.Context, c connection, args []string) error {
			return c.DeleteSecret(ctx, args[0], args[1])
		}),
	})
}

func putSecret(ctx context.Context, c connection, args []string) error {
	read := readSecret
	if term.IsTerminal(int(os.Stdin.Fd())) {
		read = askForSecret
	}
	value, err := read(os.Stdin)
	if err != nil {
		return fmt.Errorf("read the secret: %w", err)
	}
	return c.PutSecret(ctx, args[0], args[1], value)
}

// readSecret drops one line end, which echo and editors add.
func readSecret(input *os.File) (string, error) {
	content, err := io.ReadAll(io.LimitReader(input, int64(secret.MaxValueBytes+len("\r\n")+1)))
	value, ended := strings.CutSuffix(string(content), "\n")
	if ended {
		value = strings.TrimSuffix(value, "\r")
	}
	switch {
	case err != nil:
		return "", err
	case len(value) > secret.MaxValueBytes:
		return "", fault.Userf("it is longer than %d KiB: store only the credential itself", secret.MaxValueBytes>>10)
	case !utf8.ValidString(value): // JSON would alter it on the way
		return "", fault.Userf("it is not UTF-8 text: store it as PEM or base64")
	}
	return value, nil
}

// askForSecret reads one line without showing it.
func askForSecret(terminal *os.File) (string, error) {
	state, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), state) }() // nothing is left to try
	return term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, os.Stderr}, "").ReadPassword("Value: ")
}

func listSecrets(ctx context.Context, c connection, args []string) error {
	secrets, err := c.Secrets(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, s := range secrets {
		if len(args) == 0 || strings.EqualFold(args[0], s.Scope) {
			rows = append(rows, []string{s.Scope, s.Key, localTime(s.UpdatedAt)})
		}
	}
	printTable(os.Stdout, []string{"SCOPE", "KEY", "UPDATED"}, rows)
	return nil
}
