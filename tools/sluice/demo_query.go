package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/internal/store"
)

// fetch runs a statement whose result is small, and returns it as text.
func (c connection) fetch(ctx context.Context, sql string) (header []string, rows [][]string, err error) {
	result, err := c.SQL(ctx, api.Statement{SQL: sql})
	if err != nil {
		return nil, nil, err
	}
	defer result.Close()
	err = eachRow(result, "", oneLine, func(cells []string) error {
		rows = append(rows, cells)
		return nil
	})
	return columnNames(result, oneLine), rows, err
}

func (c connection) execute(ctx context.Context, sql string) error {
	_, _, err := c.fetch(ctx, sql)
	return err
}

// answer prints a query's result under a title.
func (c connection) answer(ctx context.Context, title, sql string) error {
	header, rows, err := c.fetch(ctx, sql)
	if err == nil {
		fmt.Println(title)
		printTable(os.Stdout, header, rows)
		fmt.Println()
	}
	return err
}

func (d *demo) printPulse(ctx context.Context, e example) error {
	_, rows, err := d.fetch(ctx, e.pulse)
	if err == nil {
		fmt.Printf("%s %s: %s\n", time.Now().Format(time.TimeOnly), e.name, rows[0][0])
	}
	return err
}

// signIn connects as a member of a group, making the user if need be.
func (d *demo) signIn(ctx context.Context, user, group string) (connection, error) {
	users, err := d.Users(ctx)
	if err != nil {
		return connection{}, err
	}
	var token api.IssuedToken
	brief := api.NewToken{LifetimeSeconds: new(uint32(600))}
	if slices.ContainsFunc(users, func(u store.Identity) bool { return u.Name == user }) {
		token, err = d.IssueToken(ctx, user, brief)
	} else {
		token, err = d.AddUser(ctx, api.NewUser{Name: user, NewToken: brief})
	}
	if err != nil {
		return connection{}, err
	}
	return connection{Client: client.New(d.local.URL, token.Secret)}, d.AddMembers(ctx, group, user)
}
