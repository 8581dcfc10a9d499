package catalog_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestOwnFault_IsLoggedAndNotTold(t *testing.T) {
	s, ctx := shop(t), t.Context()
	north := s.User("north", "north_team")
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	s.Must(err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "ALTER TABLE policies RENAME TO away")
	s.Must(err)
	expect(t, "a query", s.Run(north, countNorth), "error: the request could not be finished: the service's log says why")
}
