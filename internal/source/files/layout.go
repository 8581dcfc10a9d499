package files

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/internal/source/files/typing"
)

// csvLayout is what CSV files must share to be read in one scan.
//
// It is judged from a file's first lines by encoding/csv. DuckDB's sniffer is no
// use here: given a broken line or a decimal comma it takes a data row for the
// header, and it costs more than reading a day's file.
type csvLayout struct {
	separator string
	escape    string
	// names has the header's cells, or as many empty ones if there is no header.
	names []string
	// spaced is whether a space follows each separator in the header.
	spaced bool
	// header is whether the staged file still starts with its header.
	header bool
}

// csvRecord is one of a file's first records, and the lines that it spans.
type csvRecord struct {
	cells       []string
	first, last int64
	spaced      bool
}

const (
	sampleLines  = 30
	encodingHint = "the text is not valid UTF-8; set the option encoding, for example to 'windows-1252'"
)

// prepareCSV finds the file's layout, and blanks the lines that are not its rows.
func (r *reader) prepareCSV(file *stagedFile) error {
	sample, err := r.sample(file)
	if err != nil {
		return err
	}
	separator, records, top := r.chooseSeparator(file, sample)
	if file.done = len(records) == 0; file.done {
		return nil
	}
	header := records[top]
	file.layout = csvLayout{separator, cmp.Or(r.Values["escape"], r.Values["quote"]), header.cells, header.spaced, r.Bool("header")}
	skipped := header.first - 1
	if file.layout.header {
		file.layout.names, skipped = withoutEmptyEnd(header.cells), header.last
		file.headerOnly, file.headerLines = top == len(records)-1, header.last
	} else if file.layout.names = make([]string, len(header.cells)); r.declared != nil {
		file.layout.names = make([]string, len(r.declaredInFiles(file)))
	}
	if err := r.checkHeader(file, header); err != nil {
		return err
	}
	if header.first > 1 || file.oldLines > 0 || r.Values["comment"] != "" {
		file.layout.header = false
		err = file.blank(func(l line) bool {
			if l.number > file.oldLines && l.number < header.first && !r.isSkipped(l) && len(bytes.Trim(l.text, separator+` "`)) > 0 {
				file.rejectLine(l, "the line is above the header; skipRows passes over such lines")
			}
			return l.number <= max(skipped, file.oldLines) || r.isSkipped(l)
		})
	}
	return cmp.Or(err, r.appendEndRow(file))
}

// endCell starts a row that is added to every staged CSV file, and is left out of
// its scan. When DuckDB gives a file one thread, a quote that is open at the end
// drops the lines after it with no error. This row's quote makes that an error.
const endCell = "\x01end"

func (r *reader) appendEndRow(file *stagedFile) error {
	handle, err := os.OpenFile(file.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	quote := r.Values["quote"]
	_, err = handle.WriteString("\n" + quote + endCell + quote + strings.Repeat(file.layout.separator, len(file.layout.names)-1) + "\n")
	return errors.Join(err, handle.Close())
}

func (r *reader) isSkipped(l line) bool {
	comment := r.Values["comment"]
	return l.number <= r.skipRows || comment != "" && bytes.HasPrefix(l.text, []byte(comment))
}

func (r *reader) sample(file *stagedFile) (string, error) {
	var sample strings.Builder
	filled := 0
	err := file.eachLine(func(l line) error {
		if !r.isSkipped(l) && len(bytes.Trim(l.text, ",;| \t")) > 0 {
			if l.overlong && filled == 0 {
				return unreadablef("%s", overlongReason)
			}
			sample.Write(l.text)
			filled++
		}
		if sample.WriteByte('\n'); filled == sampleLines || filled > 1 && sample.Len() > 1<<20 {
			return errStop
		}
		return nil
	})
	return sample.String(), err
}

// chooseSeparator picks the one under which most records are as wide as the header.
func (r *reader) chooseSeparator(file *stagedFile, sample string) (separator string, records []csvRecord, header int) {
	candidates := []string{",", ";", "\t", "|"}
	if file.workbook {
		candidates = candidates[:1]
	} else if r.separator != "" {
		candidates = []string{r.separator}
	}
	best := -1
	for _, candidate := range candidates {
		if best >= 0 && !strings.Contains(sample, candidate) {
			continue
		}
		parsed, top, score := r.parseSample(sample, candidate), 0, 0
		if r.Bool("header") && r.Values["skipRows"] == "" {
			top = findHeader(parsed)
		}
		for _, record := range parsed[top:] {
			if record.agreesWith(parsed[top]) {
				score += typing.MaxFields
			}
		}
		if score > 0 {
			score += min(len(parsed[top].cells), typing.MaxFields-1) // the wider wins a tie
		}
		if score > best {
			best, separator, records, header = score, candidate, parsed, top
		}
	}
	return separator, records, header
}

// agreesWith allows for empty cells at the end of either record.
func (c csvRecord) agreesWith(header csvRecord) bool {
	return len(c.cells) > 1 && len(withoutEmptyEnd(c.cells)) <= len(header.cells) && len(c.cells) >= len(withoutEmptyEnd(header.cells))
}

func (r *reader) parseSample(sample, separator string) []csvRecord {
	// encoding/csv knows one quote and short separators, so others trade places with those.
	quote := cmp.Or(r.Values["quote"], "\x00")
	swap := strings.NewReplacer(separator, "\x1f", "\x1f", separator, quote, `"`, `"`, quote)
	if separator == "\x1f" || quote == `"` && len(separator) == 1 {
		swap = strings.NewReplacer()
	} else {
		separator = "\x1f"
	}
	sample = swap.Replace(sample)
	parser, lines := csv.NewReader(strings.NewReader(sample)), strings.Split(sample, "\n")
	parser.Comma, parser.LazyQuotes, parser.FieldsPerRecord = rune(separator[0]), true, -1
	parser.TrimLeadingSpace = separator != "\t" && separator != " "
	var records []csvRecord
	for cells, err := parser.Read(); err == nil; cells, err = parser.Read() {
		first, _ := parser.FieldPos(0)
		last, spaced := first, len(cells) > 1 && separator != " "
		for i, cell := range cells {
			row, column := parser.FieldPos(i)
			spaced = spaced && (i == 0 || strings.HasSuffix(lines[row-1][:column-1], " "))
			last += strings.Count(cell, "\n")
			cells[i] = strings.TrimSpace(swap.Replace(cell))
		}
		records = append(records, csvRecord{cells, int64(first), int64(last), spaced})
	}
	return records
}

// findHeader passes over titles: records narrower than most that are mostly empty,
// or set apart by a blank line.
func findHeader(records []csvRecord) int {
	counts, usual := map[int]int{}, 0
	for _, record := range records {
		width := len(withoutEmptyEnd(record.cells))
		if counts[width]++; counts[width] > counts[usual] || counts[width] == counts[usual] && width > usual {
			usual = width
		}
	}
	for i := 0; i+1 < len(records) && counts[usual] > 1; i++ {
		filled := len(slices.DeleteFunc(slices.Clone(records[i].cells), func(cell string) bool { return cell == "" }))
		apart := records[i+1].first > records[i].last+1
		if len(withoutEmptyEnd(records[i].cells)) >= usual || 2*filled > usual && !apart {
			return i
		}
	}
	return 0
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 1 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (r *reader) checkHeader(file *stagedFile, header csvRecord) error {
	names := file.layout.names
	text := strings.Join(header.cells, file.layout.separator)
	switch {
	case len(names) > typing.MaxFields:
		return unreadablef("it has %d columns, and the limit is %d", len(names), typing.MaxFields)
	case !file.layout.header:
	case slices.ContainsFunc(names, func(name string) bool {
		return strings.Contains(name, "\n") && strings.Contains(name, file.layout.separator)
	}):
		return unreadablef("a quote in its header is not closed")
	case !utf8.ValidString(text):
		return unreadablef("in the header, %s", encodingHint)
	case r.declared != nil && file.oldLines == 0 && !slices.ContainsFunc(names, func(name string) bool { return looseIndex(r.declared, name) >= 0 }):
		file.rejects = append(file.rejects, reject{
			"the line was taken as the header, but names no column of the schema; if it is a row, set header => false", header.first, text,
		})
	}
	return nil
}
