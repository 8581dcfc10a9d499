package files

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"unicode/utf8"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// jsonScan puts each record's text in a table, and finds the keys and types there.
func (l *load) jsonScan(ctx context.Context) (*scan, error) {
	table, err := l.loadRecords(ctx, l.eachJSONRecord)
	if err != nil {
		return nil, err
	}
	s := &scan{files: l.scannable()}
	broken, err := l.findKeys(ctx, table, s)
	if err == nil && broken {
		err = l.rejectBrokenJSON(ctx, table)
	}
	keys, known := make([]string, len(s.inputs)), l.withDeclared(l.fields)
	for i, in := range s.inputs {
		keys[i] = in.name
		s.inputs[i].text = fmt.Sprintf("members[%d]", i+1)
		s.inputs[i].json = "json_extract(record, " + duck.String(typing.Pointer(in.name)) + ")"
		column := schema.Column{Name: in.name, Type: schema.Of(schema.Void)}
		if at := known.index(in.name); at >= 0 {
			column = known[at].Column
		}
		if l.hints.apply(column).Contains(schema.Decimal) {
			s.inputs[i].text = typing.ExactMember("record", in.name, s.inputs[i].text)
			s.inputs[i].outline = nil // its numbers may now be in quotes
		}
	}
	if s.from = table; len(keys) > 0 {
		s.from = "(SELECT *, " + typing.Members("record", keys) + " AS members FROM " + table + ")"
	}
	return s, err
}

// findKeys gives the scan an input for each key, and reports whether any record is
// not an object. Records come in few structures, so Go sees few rows.
func (l *load) findKeys(ctx context.Context, table string, s *scan) (broken bool, err error) {
	places := map[string]int{}
	query := "SELECT CAST(TRY(json_structure(record)) AS VARCHAR), min(file) FROM " + table + " GROUP BY 1 ORDER BY min(rowid)"
	err = eachRow(ctx, l.env.DB, query, func(rows *sql.Rows) error {
		var structure []byte
		var file int
		if err := rows.Scan(&structure, &file); err != nil {
			return err
		}
		var members map[string]any
		broken = json.Unmarshal(structure, &members) != nil && string(structure) != `"JSON"` || broken
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if _, known := places[key]; !known {
				places[key] = len(s.inputs)
				s.inputs = append(s.inputs, input{name: key, seen: schema.Of(schema.Void), outline: &typing.Outline{}, exact: true, origin: l.files[file]})
			}
			in := &s.inputs[places[key]]
			in.outline.Add(members[key])
			if seen, i := typing.FromStructure(members[key]), l.fields.index(key); i < 0 {
				in.seen = typing.Merge(in.seen, seen)
			} else { // one record with text for an object must not hide another's new field
				in.seen = typing.Extend(typing.Extend(l.fields[i].Type, in.seen), seen)
			}
		}
		if len(places) > typing.MaxFields {
			return fault.Userf("read %s: its records bring the keys to more than %d, the limit on columns; read such files with format => 'text' and from_json",
				l.files[file].URL, typing.MaxFields)
		}
		return nil
	})
	return broken, err
}

func (l *load) rejectBrokenJSON(ctx context.Context, table string) error {
	query := "DELETE FROM " + table + " WHERE NOT json_valid(record) RETURNING file, line, record"
	return eachRow(ctx, l.env.DB, query, func(rows *sql.Rows) error {
		var file int
		var broken line
		if err := rows.Scan(&file, &broken.number, &broken.text); err != nil {
			return err
		}
		l.files[file].rejectLine(broken, "the line is not valid JSON")
		return nil
	})
}

// eachJSONRecord finds a file's objects: one a line, or else anywhere in a series
// of documents, each an object or an array of them.
func (l *load) eachJSONRecord(file *stagedFile, emit func(line) error) error {
	object := func(record line) error {
		switch {
		case record.overlong:
			file.rejectLine(record, overlongReason)
		case !utf8.Valid(record.text):
			file.rejectLine(record, encodingHint)
		case record.text[0] != '{':
			file.rejectLine(record, "the line is not a JSON object")
		case isTooDeep(record.text):
			file.rejectLine(record, fmt.Sprintf("the record is nested more than %d deep", maxJSONDepth))
		default:
			return emit(record)
		}
		return nil
	}
	if documents, err := file.holdsDocuments(); err != nil {
		return err
	} else if documents {
		return file.eachDocumentRecord(object)
	}
	return file.eachLine(func(l line) error {
		if l.text = bytes.TrimSpace(l.text); len(l.text) == 0 || l.number <= file.oldLines {
			return nil
		}
		var elements []json.RawMessage
		if l.text[0] != '[' || json.Unmarshal(l.text, &elements) != nil {
			return object(l)
		}
		for _, l.text = range elements {
			if err := object(l); err != nil {
				return err
			}
		}
		return nil
	})
}

var documentStart = regexp.MustCompile(`^(\{$|\[\s*(\{|$)|\{.*[\[{]$)`)

// holdsDocuments is false if the first line is an object, or is a broken line
// among others. A broken document is unreadable as a whole, since the lines of it
// that are valid JSON are only parts of records.
func (f *stagedFile) holdsDocuments() (bool, error) {
	var valid []bool
	var opensDocument bool
	err := f.eachLine(func(l line) error {
		text := bytes.TrimSpace(l.text)
		if len(text) == 0 {
			return nil
		}
		valid = append(valid, text[0] == '{' && json.Valid(text))
		opensDocument = opensDocument || documentStart.Match(text) && !json.Valid(text)
		if valid[0] || len(valid) == 2 {
			return errStop
		}
		return nil
	})
	if err != nil || len(valid) == 0 || valid[0] {
		return false, err
	}
	err = f.eachDocumentRecord(func(line) error { return nil })
	if _, broken := errors.AsType[unreadable](err); broken && !opensDocument {
		return false, nil
	}
	return true, err
}

func (f *stagedFile) eachDocumentRecord(emit func(line) error) error {
	handle, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer handle.Close()
	// This bounds memory. The decoder reads ahead, so a record just over the limit gets by.
	bounded := &boundedReader{handle, maxRecordBytes, errors.New("a record is longer than the limit of 16 MiB")}
	var consumed bytes.Buffer // what the decoder has read, from the end of the last record
	decoder := json.NewDecoder(io.TeeReader(bounded, &consumed))
	number, offset := int64(1), int64(0)
	for inArray := false; ; {
		var record json.RawMessage
		more := decoder.More()
		next, _ := io.ReadAll(io.LimitReader(decoder.Buffered(), 1))
		if !more || !inArray && string(next) == "[" {
			if _, err = decoder.Token(); errors.Is(err, io.EOF) && !inArray {
				return nil
			}
			inArray = more
		} else {
			err = decoder.Decode(&record)
		}
		if err != nil {
			return unreadablef("it is not valid JSON after line %d: %w", number, err)
		}
		number += int64(bytes.Count(consumed.Next(int(decoder.InputOffset()-offset)), []byte{'\n'}))
		offset, bounded.left = decoder.InputOffset(), maxRecordBytes
		if start := number - int64(bytes.Count(record, []byte{'\n'})); record != nil && start > f.oldLines {
			if err := emit(line{number: start, text: record, overlong: len(record) > maxRecordBytes}); err != nil {
				return err
			}
		}
	}
}

// isTooDeep guards DuckDB, whose JSON functions recurse.
func isTooDeep(record []byte) bool {
	if bytes.Count(record, []byte{'{'})+bytes.Count(record, []byte{'['}) <= maxJSONDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(record) && depth <= maxJSONDepth; i++ {
		switch c := record[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > maxJSONDepth
}
