package wire

import (
	"cmp"
	"sync"

	"github.com/jeroenrinzema/psql-wire/codes"
)

// DefaultMaxConnections bounds the sessions of a Server that sets no limit.
const DefaultMaxConnections = 500

// lobby is room for more connections, which have yet to sign in, be refused or cancel a statement.
const lobby = 100

func (s *Server) maxConnections() int { return cmp.Or(s.MaxConnections, DefaultMaxConnections) }

// seats counts the sessions that have signed in.
type seats struct {
	mu     sync.Mutex
	total  int
	byUser map[int64]int
}

// take leaves half of the seats to other users, as the pool of query processes does.
func (s *seats) take(user int64, limit int) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch share := (limit + 1) / 2; {
	case s.total >= limit:
		return nil, failf(codes.TooManyConnections, "the service has its limit of %d connections: try again, or raise --postgres-connections", limit)
	case s.byUser[user] >= share:
		return nil, failf(codes.TooManyConnections, "you have %d connections, the most for one user: close some, or raise --postgres-connections", share)
	case s.byUser == nil:
		s.byUser = map[int64]int{}
	}
	s.total++
	s.byUser[user]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.total--
		s.byUser[user]--
	}, nil
}
