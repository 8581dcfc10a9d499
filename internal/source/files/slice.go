package files

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sluice/internal/schema"
	"sluice/internal/source"
)

var metadataColumn = schema.Column{Name: "_metadata", Type: schema.StructOf(
	schema.Column{Name: "file_path", Type: schema.Of(schema.String)},
	schema.Column{Name: "file_name", Type: schema.Of(schema.String)},
	schema.Column{Name: "file_size", Type: schema.Of(schema.Long)},
	schema.Column{Name: "file_block_start", Type: schema.Of(schema.Long)},
	schema.Column{Name: "file_block_length", Type: schema.Of(schema.Long)},
	schema.Column{Name: "file_modification_time", Type: schema.Of(schema.Timestamp)},
)}

// shapeOf has no columns if there are no fields.
func (r *reader) shapeOf(fields fields) source.Shape {
	var shape source.Shape
	for _, f := range fields {
		shape.Columns = append(shape.Columns, f.Column)
	}
	if len(fields) > 0 && r.rescued != "" && r.format != formatText {
		shape.Columns = append(shape.Columns, schema.Column{Name: r.rescued, Type: schema.Of(schema.String)})
	}
	if len(fields) > 0 && fields.index(metadataColumn.Name) < 0 {
		shape.Hidden = schema.Columns{metadataColumn}
	}
	return shape
}

// slice hands over the rows of a run of the load's files.
func (l *load) slice(files []*stagedFile) *source.Slice {
	l.holders.Add(1)
	slice := &source.Slice{Shape: l.shapeOf(l.fields), Origin: origin(files), Release: sync.OnceFunc(l.release)}
	for _, file := range files {
		slice.Rows += file.rows
	}
	if shape := slice.Shape; slice.Rows > 0 {
		slice.Query = l.query(shape, files)
		slice.Split = func() []source.Part {
			var parts []source.Part
			for _, file := range files {
				if file.rows > 0 {
					parts = append(parts, source.Part{Origin: file.URL, Query: l.query(shape, []*stagedFile{file})})
				}
			}
			return parts
		}
	}
	if slices.ContainsFunc(files, (*stagedFile).hasRejects) {
		slice.Rejected = "SELECT reason, origin, nullif(line, 0) AS line, nullif(record, '') AS record FROM " + l.table("rejects") + l.within(files)
	}
	return slice
}

// query takes what it says of each file from constant lists. That keeps those
// strings out of the table, and a join would not keep the order of the rows.
func (l *load) query(shape source.Shape, files []*stagedFile) string {
	var urls, names []string
	var sizes, times []int64
	for _, file := range files {
		urls, names = append(urls, file.URL), append(names, path.Base(file.Key))
		sizes, times = append(sizes, file.Size), append(times, file.Modified.UnixMicro())
	}
	item := fmt.Sprintf("[file - %d + 1]", files[0].index)
	url, size := constant(urls, "VARCHAR")+item, constant(sizes, "BIGINT")+item

	var columns []string
	for i, column := range shape.Columns {
		value := fmt.Sprintf("v%d", i)
		if i == len(l.fields) {
			value = when("loaded.rescued IS NOT NULL", `'{' || loaded.rescued || ',"_file_path":' || CAST(to_json(`+url+`) AS VARCHAR) || '}'`)
		}
		columns = append(columns, value+" AS "+column.Quoted())
	}
	if len(shape.Hidden) > 0 {
		columns = append(columns, fmt.Sprintf(`struct_pack(file_path := %s, file_name := %s, file_size := %s, file_block_start := CAST(0 AS BIGINT),
	file_block_length := %[3]s, file_modification_time := make_timestamptz(%s)) AS _metadata`,
			url, constant(names, "VARCHAR")+item, size, constant(times, "BIGINT")+item))
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + l.table("rows") + " AS loaded" + l.within(files)
}

func (l *load) within(files []*stagedFile) string {
	if len(files) == len(l.files) {
		return ""
	}
	return fmt.Sprintf(" WHERE file BETWEEN %d AND %d", files[0].index, files[len(files)-1].index)
}

func origin(files []*stagedFile) string {
	switch len(files) {
	case 0:
		return "no files"
	case 1:
		return files[0].URL
	default:
		return fmt.Sprintf("%d files from %s to %s", len(files), files[0].URL, files[len(files)-1].URL)
	}
}
