package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const confirmInterval = time.Second

// feed is a running replication connection. It confirms the committed position in
// the background, which also keeps it alive while a long step runs.
type feed struct {
	mu        sync.Mutex // guards conn
	conn      *pgconn.PgConn
	committed *atomic.Uint64
	stop      chan struct{}
	confirmer sync.WaitGroup
}

// event is a change, or else news of how far the server has read.
type event struct {
	lsn     pglogrepl.LSN
	message pglogrepl.Message // nil for news
}

func connectForReplication(ctx context.Context, like *pgx.Conn) (*pgconn.PgConn, error) {
	config := like.Config().Config.Copy()
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect for replication, which takes a role with REPLICATION: %w", err)
	}
	return conn, nil
}

func startFeed(ctx context.Context, like *pgx.Conn, slot string, from pglogrepl.LSN, committed *atomic.Uint64) (*feed, error) {
	f := &feed{committed: committed, stop: make(chan struct{})}
	err := whenSlotIsFree(ctx, func() (err error) {
		if f.conn, err = connectForReplication(ctx, like); err != nil {
			return err
		}
		err = pglogrepl.StartReplication(ctx, f.conn, slot, from, pglogrepl.StartReplicationOptions{
			Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names '" + slot + "'"},
		})
		if err != nil {
			return errors.Join(err, disconnect(f.conn))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.confirmer.Go(f.keepConfirming)
	return f, nil
}

// keepConfirming stops at a failure, which the next receive meets too.
func (f *feed) keepConfirming() {
	for stopped := false; !stopped; {
		select {
		case <-f.stop:
			stopped = true
		case <-time.After(confirmInterval):
		}
		if f.confirm() != nil {
			return
		}
	}
}

func (f *feed) confirm() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.conn.Conn().SetWriteDeadline(time.Now().Add(closeTimeout)); err != nil {
		return err
	}
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(f.committed.Load())}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), f.conn, status)
}

func (f *feed) close() {
	close(f.stop)
	f.confirmer.Wait()
	_ = disconnect(f.conn) // the socket is closed either way, and nothing is pending
}

// receive returns the next event, whose bytes last until the next call.
func (f *feed) receive(ctx context.Context) (event, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		received, err := f.conn.ReceiveMessage(ctx)
		if err != nil {
			return event{}, err
		}
		switch received := received.(type) {
		case *pgproto3.ErrorResponse:
			return event{}, pgconn.ErrorResponseToPgError(received)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return event{}, errors.New("the server ended replication")
		case *pgproto3.CopyData:
			return parseEvent(received.Data)
		}
	}
}

func parseEvent(data []byte) (event, error) {
	switch {
	case len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		news, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return event{lsn: news.ServerWALEnd}, err
	case len(data) > 0 && data[0] == pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return event{}, err
		}
		if len(record.WALData) > 0 {
			message, err := pglogrepl.Parse(record.WALData)
			return event{lsn: record.WALStart, message: message}, err
		}
	}
	return event{}, errors.New("the server sent an unknown replication message")
}
