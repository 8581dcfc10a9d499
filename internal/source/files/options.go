package files

import "sluice/internal/option"

// The formats.
const (
	formatCSV     = "csv"
	formatJSON    = "json"
	formatParquet = "parquet"
	formatText    = "text"
	formatExcel   = "excel"
)

// The values of schemaEvolutionMode.
const (
	evolveAdd    = "addNewColumns"
	evolveWiden  = "addNewColumnsWithTypeWidening"
	evolveRescue = "rescue"
	evolveFail   = "failOnNewColumns"
	evolveNone   = "none"
)

// The values of mode.
const (
	modePermissive = "PERMISSIVE"
	modeDrop       = "DROPMALFORMED"
	modeFail       = "FAILFAST"
)

var specs = withAutoLoaderNames([]option.Spec{
	{Name: "path", Required: true, Positional: true, Doc: "A file, a folder or a glob, on disk or at `s3://`."},
	{Name: "format", Choices: []string{formatCSV, formatJSON, formatParquet, formatText, formatExcel},
		Doc: "Without it, the ending of the first file's name decides."},

	{Name: "schema", Doc: "The columns, as in `'id INT, day DATE'`. Without it they are inferred."},
	{Name: "schemaHints", Doc: "Types for some inferred columns, as in `'id STRING, user.born DATE'`. Adds those that are absent."},
	{Name: "inferColumnTypes", Aliases: []string{"inferSchema"}, Kind: option.Bool, Default: "true",
		Doc: "If false, the inferred columns of CSV, JSON and Excel files are strings."},
	{Name: "schemaEvolutionMode", Choices: []string{evolveAdd, evolveWiden, evolveRescue, evolveFail, evolveNone},
		Doc: "What a new column does. The default is `addNewColumns`, or `none` with `schema`."},
	{Name: "rescuedDataColumn", Doc: "The name of the column for rescued data. Naming it also adds it when the mode is `none`."},
	{Name: "mode", Choices: []string{modePermissive, modeDrop, modeFail}, Default: modePermissive,
		Doc: "`DROPMALFORMED` quarantines a row with a value of the wrong type; `FAILFAST` stops at one, or at a broken line."},
	{Name: "columnNameOfCorruptRecord", Default: "_corrupt_record",
		Doc: "If `schema` or `schemaHints` has this STRING column, a broken line becomes a row that holds it there."},
	{Name: "partitionColumns", Doc: "Which `name=value` folders become columns, with commas between. The default is all; `''` is none."},

	{Name: "pathGlobFilter", Aliases: []string{"fileNamePattern"}, Doc: "Reads only the files whose name matches this glob."},
	{Name: "recursiveFileLookup", Kind: option.Bool, Default: "true", Doc: "If false, folders inside the one named are skipped."},
	{Name: "modifiedAfter", Doc: "Reads only the files modified after this time, as in `'2025-03-01 08:00:00'`."},
	{Name: "modifiedBefore", Doc: "Reads only the files modified before this time."},
	{Name: "includeExistingFiles", Kind: option.Bool, Default: "true", Doc: "If false, a stream skips the files that are there when it first starts."},
	{Name: "allowOverwrites", Kind: option.Bool, Default: "false", Doc: "If true, a stream reads all of a file again when its content changes."},
	{Name: "maxFilesPerTrigger", Kind: option.Count, Default: "1000", Doc: "The most files in one step of a stream."},
	{Name: "maxBytesPerTrigger", Default: "32m", Doc: "The most bytes in one step, unless one file is larger. A larger value than the default has no effect."},

	{Name: "encoding", Aliases: []string{"charset"}, Default: "UTF-8", Doc: "The encoding of text that has no byte order mark, such as `windows-1252`."},
	{Name: "header", Kind: option.Bool, Default: "true", Doc: "CSV, Excel: whether a row names the columns."},
	{Name: "sep", Aliases: []string{"delimiter"}, Doc: "CSV: the separator. Without it, each file may use a comma, semicolon, tab or bar."},
	{Name: "quote", Default: `"`, Doc: "CSV: the quote character, or `''` for none."},
	{Name: "escape", Doc: "CSV: the character before a quote inside quotes. Without it, each file may double such a quote or put a backslash before it."},
	{Name: "comment", Doc: "CSV: lines that start with this are skipped."},
	{Name: "skipRows", Doc: "CSV, Excel: how many lines to skip at the top of each file."},
	{Name: "nullValue", Doc: "CSV, Excel: text that means NULL, as an empty cell does."},
	{Name: "ignoreLeadingWhiteSpace", Kind: option.Bool, Doc: "CSV, Excel: removes spaces from the start of strings. Without it, that is done if a space follows each separator in the header."},
	{Name: "ignoreTrailingWhiteSpace", Kind: option.Bool, Default: "false", Doc: "CSV, Excel: removes spaces from the end of strings."},
	{Name: "decimalSeparator", Choices: []string{".", ","}, Doc: "CSV: settles whether `1,234` is above a thousand or below two."},
	{Name: "dateFormat", Doc: "A Java pattern for dates, such as `dd/MM/yyyy`."},
	{Name: "timestampFormat", Doc: "A Java pattern for timestamps."},
	{Name: "sheetName", Aliases: []string{"dataAddress"}, Doc: "Excel: the sheet to read. The default is the first."},
	{Name: "wholeText", Kind: option.Bool, Default: "false", Doc: "Text: one row for each file instead of each line."},

	{Name: "multiLine", Kind: option.Bool, Doc: "Not needed: records that span lines are always read."},
	{Name: "schemaLocation", Doc: "Not needed: the schema is kept with the stream's position."},
	{Name: "mergeSchema", Choices: []string{"true"}, Doc: "Not needed: the columns of all files are always merged."},
	{Name: "ignoreCorruptFiles", Choices: []string{"true"}, Doc: "Not needed: an unreadable file is quarantined, unless `mode` is `FAILFAST`."},
	{Name: "ignoreMissingFiles", Choices: []string{"true"}, Doc: "Not needed: a file that is deleted before it is read is passed over."},
	{Name: "useNotifications", Aliases: []string{"useManagedFileEvents", "cloudFiles.useManagedFileEvents"}, Kind: option.Bool, Doc: "Not needed: new files are always found by listing."},
	{Name: "backfillInterval", Doc: "Not needed: listing misses no file."},
})

// withAutoLoaderNames lets each option start with "cloudFiles.", as in Python pipelines.
func withAutoLoaderNames(specs []option.Spec) []option.Spec {
	for i, spec := range specs {
		specs[i].Aliases = append(spec.Aliases, "cloudFiles."+spec.Name)
	}
	return specs
}
