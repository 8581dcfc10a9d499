package files

import (
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// maxWorkbookBytes bounds a workbook's unpacked size, since it is read in memory.
const maxWorkbookBytes = 256 << 20

// workbookToCSV replaces a staged workbook with one of its sheets as CSV, so that
// titles, headers and types are dealt with once.
func (r *reader) workbookToCSV(file *stagedFile) error {
	book, err := excelize.OpenFile(file.path, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes})
	if err != nil {
		return unreadablef("it is not an xlsx workbook of at most 256 MiB unpacked: %w", err)
	}
	defer book.Close()
	rows, err := sheet{book, cmp.Or(r.Values["sheetName"], book.GetSheetName(0))}.rows()
	if err != nil {
		return unreadable{err}
	}
	out, err := os.Create(file.path)
	if err != nil {
		return err
	}
	return errors.Join(csv.NewWriter(out).WriteAll(rows), out.Close())
}

type sheet struct {
	book *excelize.File
	name string
}

// rows are all equally wide.
func (s sheet) rows() ([][]string, error) {
	rows, err := s.book.GetRows(s.name, excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, err
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if width*len(rows) > maxWorkbookBytes/8 {
		return nil, errors.New("its sheet has too many cells; save it as CSV")
	}
	formats := map[int]cellFormat{}
	for y, row := range rows {
		for x, raw := range row {
			if number, err := strconv.ParseFloat(raw, 64); err == nil {
				if row[x], err = s.numericText(x, y, raw, number, formats); err != nil {
					return nil, err
				}
			}
		}
		rows[y] = append(row, make([]string, width-len(row))...)
	}
	return rows, nil
}

// cellFormat is what a number's format says that it is.
type cellFormat int

const (
	plainCell cellFormat = iota
	dateCell
	clockCell
	paddedCell // an identifier shown with leading zeros
)

// numericText gives a cell's stored value, not the rounded one that Excel shows.
func (s sheet) numericText(x, y int, raw string, number float64, formats map[int]cellFormat) (string, error) {
	cell, nameErr := excelize.CoordinatesToCellName(x+1, y+1)
	kind, typeErr := s.book.GetCellType(s.name, cell)
	styleID, styleErr := s.book.GetCellStyle(s.name, cell)
	if err := errors.Join(nameErr, typeErr, styleErr); err != nil {
		return "", err
	}
	if kind == excelize.CellTypeBool {
		return strconv.FormatBool(number != 0), nil
	} else if kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return raw, nil
	}
	if _, known := formats[styleID]; !known {
		formats[styleID] = s.formatOf(styleID)
	}
	switch formats[styleID] {
	case paddedCell:
		return s.book.GetCellValue(s.name, cell)
	case dateCell, clockCell:
		properties, err := s.book.GetWorkbookProps()
		at, outOfRange := excelize.ExcelDateToTime(number, properties.Date1904 != nil && *properties.Date1904)
		if outOfRange == nil && formats[styleID] == dateCell {
			return strings.TrimSuffix(at.Round(time.Millisecond).Format(time.DateTime+".999"), " 00:00:00"), err
		} else if outOfRange == nil && number < 1 {
			return at.Round(time.Second).Format(time.TimeOnly), err
		}
	}
	return strconv.FormatFloat(number, 'f', -1, 64), nil
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\\.`)
	paddedFormat   = regexp.MustCompile(`^00+$`)
)

// formatOf knows the built-in formats by their numbers in ECMA-376.
func (s sheet) formatOf(styleID int) cellFormat {
	style, err := s.book.GetStyle(styleID)
	if err != nil { // a workbook need not have styles
		return plainCell
	}
	code := ""
	if style.CustomNumFmt != nil {
		code = strings.ToLower(formatLiterals.ReplaceAllString(*style.CustomNumFmt, ""))
	}
	switch id := style.NumFmt; {
	case id >= 14 && id <= 17, id == 22, strings.ContainsAny(code, "yd"):
		return dateCell
	case id >= 18 && id <= 21, id >= 45 && id <= 47, strings.ContainsAny(code, "hs"):
		return clockCell
	case paddedFormat.MatchString(code):
		return paddedCell
	default:
		return plainCell
	}
}
