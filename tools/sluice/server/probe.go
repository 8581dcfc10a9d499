package server

import (
	"context"
	"crypto/rand"
	"errors"

	"sluice/internal/blob"
	"sluice/internal/fault"
)

// probe checks that the warehouse takes writes, and refuses to overwrite when
// asked not to, as a Delta log needs and some S3-compatible stores neglect.
func probe(ctx context.Context, location string) error {
	warehouse, err := blob.Open(ctx, location)
	if err != nil {
		return err
	}
	key := ".probe-" + rand.Text()
	if err := warehouse.PutIfAbsent(ctx, key, []byte(key)); err != nil {
		return err
	}
	switch err = warehouse.PutIfAbsent(ctx, key, []byte(key)); {
	case err == nil:
		err = fault.Userf("it ignores If-None-Match, so a table's log could be overwritten: use a store with conditional writes")
	case errors.Is(err, blob.ErrExists):
		err = nil
	}
	return errors.Join(err, warehouse.Delete(ctx, key))
}
