package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"sluice/internal/fault"
)

func TestWorkbookGivesStoredValues(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Orders")
	must(t, err)
	day := time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)
	for cell, row := range map[string][]any{
		"A1": {"Orders of February"},
		"A3": {"id", "day", "at", "price", "paid", "zip", "code", "note"},
		"A4": {1, day, day.Add(630 * time.Minute), 1234.567, true, 1234, "007", "a,\n\"b\""},
		"A5": {2, day.AddDate(0, 0, 1), day, 0.1, false, 90210, "8"},
	} {
		must(t, book.SetSheetRow("Orders", cell, &row))
	}
	for column, style := range map[string]excelize.Style{"B": {NumFmt: 14}, "D": {NumFmt: 4}, "F": {CustomNumFmt: new("00000")}} {
		id, err := book.NewStyle(&style)
		must(t, errors.Join(err, book.SetCellStyle("Orders", column+"4", column+"5", id)))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	r := newRig(t, map[string]string{"sheetName": "Orders"})
	r.land("a.xlsx", content.String())
	r.land("b.xlsx", "id\n3\n")
	must(t, r.batch())
	r.want("warning: b.xlsx is in quarantine as a whole",
		"columns: id INT, day DATE, at TIMESTAMP, price DOUBLE, paid BOOLEAN, zip STRING, code STRING, note STRING, _rescued_data STRING",
		`1 | 2024-02-01 | 2024-02-01 10:30:00+01 | 1234.567 | true | 01234 | 007 | a,\n"b" | NULL`,
		"2 | 2024-02-02 | 2024-02-01 00:00:00+01 | 0.1 | false | 90210 | 8 | NULL | NULL",
		`rejected a.xlsx:1: the line is above the header; skipRows passes over such lines: "Orders of February,,,,,,,"`,
		"rejected b.xlsx: the file cannot be read: it is not an xlsx workbook")
}

func numbered(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

func TestWideFileKeepsEachValueInItsColumn(t *testing.T) {
	r := newRig(t, nil)
	r.land("a.csv", numbered(40, "n%[1]d,x%[1]d", ",")+"\n"+numbered(40, "%[1]d,%[1]d.5", ",")+"\n")
	must(t, r.batch())
	r.want("columns: "+numbered(40, "n%[1]d INT, x%[1]d DOUBLE", ", ")+", _rescued_data STRING", numbered(40, "%[1]d | %[1]d.5", " | ")+" | NULL")
}

func TestTypesAreInferredFromAllRows(t *testing.T) {
	r := newRig(t, nil)
	r.land("a.csv", "a,b,c,d\n"+strings.Repeat("1,1,,01/02/2024\n", 600)+"1.5,x,1,25/12/2024\n")
	must(t, r.batch())
	r.log = []string{r.log[0], r.log[1], r.log[len(r.log)-1]}
	r.want("columns: a DOUBLE, b STRING, c INT, d DATE, _rescued_data STRING", "1.0 | 1 | NULL | 2024-02-01 | NULL", "1.5 | x | 1 | 2024-12-25 | NULL")
}

func TestInputPastALimitIsRefused(t *testing.T) {
	long := strings.Repeat("x", 17<<20)
	for name, c := range map[string]struct{ content, want string }{
		"line.csv":    {"id,s\n1,a\n2," + long + "\n3,c\n", "1 | a | NULL\n3 | c | NULL\nrejected line.csv:3: the line is longer than the limit"},
		"line.json":   {`{"id":1}` + "\n" + `{"s":"` + long + `"}`, "1 | NULL\nrejected line.json:2: the line is longer than the limit"},
		"record.json": {"[\n" + `{"s":"` + long + long + `"}]`, "a record is longer than the limit"},
		"wide.csv":    {numbered(1001, "c%d", ","), "it has 1001 columns, and the limit is 1000"},
		"wide.json":   {"{" + numbered(1001, `"c%d":1`, ",") + "}", "wide.json: its records bring the keys to more than 1000"},
		"nested.json": {"{" + numbered(2, `"o%d":{`+numbered(501, `"c%d":1`, ",")+"}", ",") + "}", "nested fields number more than 1000"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil)
			r.land(name, c.content)
			if err := r.stream(toTheEnd); err != nil && fault.ClassOf(err) == fault.User {
				r.logf("%v", err)
			} else {
				must(t, err)
			}
			if got := r.take(); !strings.Contains(got, c.want) {
				t.Errorf("got:\n%.1000s\nwant it to hold:\n%s", got, c.want)
			}
		})
	}
}

func TestFileThatExpandsTooFarIsRefused(t *testing.T) {
	r := newRig(t, nil)
	member := r.encode(bytes.Repeat([]byte("1\n"), 1<<19), []string{"gzip"})
	r.write("a.csv.gz", os.O_TRUNC, bytes.Repeat(member, 300))
	must(t, r.stream(toTheEnd))
	r.want("warning: a.csv.gz is in quarantine as a whole", "rejected a.csv.gz: the file cannot be read: it expands too far: land it in parts, or uncompressed")
}

func TestNULInAnEarlyValueIsText(t *testing.T) {
	r := newRig(t, nil)
	r.land("a.csv", "id,name\n1,a\x00\n2,b\n")
	must(t, r.stream(toTheEnd))
	r.want("columns: id INT, name STRING, _rescued_data STRING", "1 | a\x00 | NULL", "2 | b | NULL")
}
