package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/jackc/pglogrepl"
)

// tuple is a row's values as the log sends them, in the order of its relation.
type tuple = []*pglogrepl.TupleDataColumn

// decoder turns the messages of the pgoutput plugin into lines of a spool.
type decoder struct {
	*reader
	position      logPosition
	rows          *spool
	inTransaction bool

	current  table // as the catalog last showed it, which may be ahead of the log
	relation *pglogrepl.RelationMessage
	places   []int // for each of the position's columns, its place in a tuple, or -1
	key      []int // the places that identify a row
	large    largeValues
	line     []byte

	// With no key, a later row of an UPDATE may give up the values that an earlier one
	// took, so only a transaction's net effect has a meaning. Its changes share a
	// sequence number, and sharing says that this number has been chosen.
	keyless, sharing bool
}

func (d *decoder) decode(ctx context.Context, e event) error {
	if !d.fits(e.message) {
		return errors.New("the server sent a row that does not have the table's columns")
	}
	switch m := e.message.(type) {
	case nil:
		if !d.inTransaction {
			d.position.LSN = max(d.position.LSN, e.lsn)
		}
	case *pglogrepl.BeginMessage:
		d.inTransaction, d.sharing, d.large.writer = true, false, m.Xid
	case *pglogrepl.CommitMessage:
		d.inTransaction, d.position.LSN = false, m.TransactionEndLSN
	case *pglogrepl.RelationMessage:
		return d.adopt(ctx, m)
	case *pglogrepl.InsertMessage:
		d.advance(e.lsn)
		d.remember(m.Tuple.Columns)
		return d.write("insert", m.Tuple.Columns)
	case *pglogrepl.UpdateMessage:
		d.advance(e.lsn)
		d.position.Rewrites++
		return d.update(ctx, m)
	case *pglogrepl.DeleteMessage:
		d.advance(e.lsn)
		d.position.Rewrites++
		d.forget(m.OldTuple.Columns)
		return d.write("delete", m.OldTuple.Columns)
	case *pglogrepl.TruncateMessage:
		d.advanceAlone(e.lsn)
		d.position.Rewrites++
		d.large.reset()
		return d.write("truncate", nil)
	}
	return nil
}

func (d *decoder) fits(message pglogrepl.Message) bool {
	fits := func(row *pglogrepl.TupleData) bool {
		return row != nil && d.relation != nil && len(row.Columns) == len(d.relation.Columns)
	}
	switch m := message.(type) {
	case *pglogrepl.InsertMessage:
		return fits(m.Tuple)
	case *pglogrepl.UpdateMessage:
		return fits(m.NewTuple) && (m.OldTuple == nil || fits(m.OldTuple))
	case *pglogrepl.DeleteMessage:
		return fits(m.OldTuple)
	default:
		return true
	}
}

// advance numbers the next change to a row.
func (d *decoder) advance(lsn pglogrepl.LSN) {
	if !d.sharing {
		d.advanceAlone(lsn)
	}
	d.sharing = d.keyless
}

// advanceAlone takes a new number. Numbers rise in commit order, yet stay near the
// log's position, so that those of a later slot come after them.
func (d *decoder) advanceAlone(lsn pglogrepl.LSN) {
	d.position.Sequence, d.sharing = max(d.position.Sequence+1, int64(lsn)), false
}

// update gives a change of key as a delete and an insert. They share a sequence
// number, so that where KEYS sees no change of key, the insert simply wins.
func (d *decoder) update(ctx context.Context, m *pglogrepl.UpdateMessage) error {
	after := m.NewTuple.Columns
	before := after
	if m.OldTuple != nil {
		before = m.OldTuple.Columns
	}
	if err := d.restoreUnchanged(ctx, before, after); err != nil {
		return err
	}
	if !d.keyless && !slices.ContainsFunc(d.key, func(i int) bool {
		return before[i].DataType != after[i].DataType || !bytes.Equal(before[i].Data, after[i].Data)
	}) {
		return d.write("update", after)
	}
	if err := d.write("delete", before); err != nil {
		return err
	}
	return d.write("insert", after)
}

// adopt takes on the table's columns as they are at this point of the log. Those
// that are new go at the end, and those that were dropped stay, as NULLs.
func (d *decoder) adopt(ctx context.Context, relation *pglogrepl.RelationMessage) error {
	if relation.RelationID != d.position.Table {
		return nil // a partition, whose rows come in the layout of the table
	}
	t, err := d.describe(ctx)
	if err != nil {
		return err
	}
	d.sharing = d.sharing && reflect.DeepEqual(relation, d.relation) // rows of two layouts cannot be compared
	d.current, d.relation, d.key = t, relation, nil
	d.large.reset()
	places := map[int]int{}
	var primaryKey []int
	for place, sent := range relation.Columns {
		c := column{Name: sent.Name}
		if i := indexOf(t.Columns, sent.Name); i >= 0 {
			c = t.Columns[i]
		}
		c.TypeID, c.Modifier = sent.DataType, sent.TypeModifier
		if c.Type, err = d.typeOf(ctx, c); err != nil {
			return err
		}
		places[d.include(c)] = place
		if sent.Flags&1 != 0 {
			d.key = append(d.key, place)
		}
		if c.Key {
			primaryKey = append(primaryKey, place)
		}
	}
	if relation.ReplicaIdentity == fullIdentity && primaryKey != nil {
		d.key = primaryKey
	}
	d.keyless = relation.ReplicaIdentity == fullIdentity && primaryKey == nil
	d.places = slices.Repeat([]int{-1}, len(d.position.Columns))
	for i, place := range places {
		d.places[i] = place
	}
	return checkNames(d.position.Columns)
}

// include adds or updates a column of the position, and returns its index.
func (d *decoder) include(c column) int {
	if i := indexOf(d.position.Columns, c.Name); i >= len(changeColumns) {
		d.position.Columns[i] = c
		return i
	}
	d.env.Warn(fmt.Sprintf("%s has a new column, %s; it is NULL in the rows read before, until they change or a full refresh", d.name, c.Name))
	d.position.Columns = append(d.position.Columns, c)
	return len(d.position.Columns) - 1
}

func (d *decoder) write(change string, values tuple) error {
	d.rows.nets = d.rows.nets || d.keyless && change == "delete"
	d.rows.keyed = d.rows.keyed || !d.keyless && change == "delete"
	line := append(append(append(d.line[:0], "0\t"...), change...), '\t')
	line = strconv.AppendInt(line, d.position.Sequence, 10)
	if values != nil {
		for _, place := range d.places[len(changeColumns):] {
			if line = append(line, '\t'); place < 0 || values[place].DataType != pglogrepl.TupleDataTypeText {
				line = append(line, `\N`...)
			} else {
				line = appendEscaped(line, values[place].Data)
			}
		}
	}
	d.line = append(line, '\n')
	_, err := d.rows.Write(d.line)
	return err
}

// appendEscaped writes text as COPY does.
func appendEscaped(line, text []byte) []byte {
	for _, b := range text {
		switch b {
		case '\\':
			line = append(line, `\\`...)
		case '\t':
			line = append(line, `\t`...)
		case '\n':
			line = append(line, `\n`...)
		case '\r':
			line = append(line, `\r`...)
		default:
			line = append(line, b)
		}
	}
	return line
}
