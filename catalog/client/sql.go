package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"

	"sluice/catalog/api"
	"sluice/catalog/query"
)

// Result is a statement's answer, whose rows are still to be read. Close it.
type Result struct {
	Command string
	Columns []query.Column

	io.Closer
	decoder *json.Decoder
}

// SQL starts one statement.
func (c *Client) SQL(ctx context.Context, statement api.Statement) (*Result, error) {
	response, err := c.open(ctx, http.MethodPost, "/sql", statement) //nolint:bodyclose // the result does
	if err != nil {
		return nil, err
	}
	r := &Result{Closer: response.Body, decoder: json.NewDecoder(response.Body)}
	if err := r.read(json.Delim('{'), "command", &r.Command, "columns", &r.Columns, "rows", json.Delim('[')); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// read expects each delimiter or key, and decodes into each pointer.
func (r *Result) read(steps ...any) error {
	for _, step := range steps {
		var err error
		switch step.(type) {
		case json.Delim, string:
			var token json.Token
			if token, err = r.decoder.Token(); err == nil && token != step {
				err = fmt.Errorf("expected %v but found %v", step, token)
			}
		default:
			err = r.decoder.Decode(step)
		}
		if err != nil {
			return fmt.Errorf("read the result: %w", err)
		}
	}
	return nil
}

// Rows yields the rows as they arrive, and then an error if they ended early.
func (r *Result) Rows() iter.Seq2[query.Row, error] {
	return func(yield func(query.Row, error) bool) {
		for r.decoder.More() {
			var row query.Row
			if err := r.read(&row); !yield(row, err) || err != nil {
				return
			}
		}
		if err := r.end(); err != nil {
			yield(nil, err)
		}
	}
}

func (r *Result) end() error {
	if err := r.read(json.Delim(']')); err != nil {
		return err
	}
	if !r.decoder.More() {
		return r.read(json.Delim('}'))
	}
	failure := new(api.Error)
	if err := r.read("error", failure); err != nil {
		return err
	}
	return failure
}
