package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/blob"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

const (
	// stagingWidth is how many files are staged at once, which hides S3's latency.
	stagingWidth = 8
	// rememberedWarnings bounds the memory of a stream that warns of file after file.
	rememberedWarnings = 100_000
)

// reader is what a stream and a batch share.
type reader struct {
	settings
	env       source.Env
	area      landing.Area
	streaming bool
	format    string // "" until the option or a file has given it
	fields    fields // none until some file has shown them
	warned    map[string]bool
	// endsLines and leavesLinesOpen say whether a stream's latest new file had a line
	// end at its end. Before the first, neither is set.
	endsLines, leavesLinesOpen bool
	// describing is set if only the columns are wanted.
	describing bool
}

func openReader(ctx context.Context, env source.Env, options option.Values, patient bool) (*reader, error) {
	var zone string
	if err := env.DB.QueryRowContext(ctx, "SELECT current_setting('TimeZone')").Scan(&zone); err != nil {
		return nil, fmt.Errorf("read the time zone: %w", err)
	}
	settings, err := parseSettings(options, zone)
	if err != nil {
		return nil, err
	}
	r := &reader{settings: settings, env: env, format: options["format"], warned: map[string]bool{}}
	config := landing.Config{Path: options["path"], Patient: patient, ScratchDir: env.ScratchDir, Warn: r.warnOnce}
	config.OpenLineQuiet = func() time.Duration { return r.openLineQuiet(patient) }
	config.NameGlob, config.TopLevelOnly = options["pathGlobFilter"], !options.Bool("recursiveFileLookup")
	if config.After, err = r.timeOption(ctx, "modifiedAfter"); err != nil {
		return nil, err
	}
	if config.Before, err = r.timeOption(ctx, "modifiedBefore"); err != nil {
		return nil, err
	}
	r.area, err = landing.Open(ctx, config)
	return r, err
}

// timeOption asks DuckDB, which knows the pipeline's time zone.
func (r *reader) timeOption(ctx context.Context, name string) (at time.Time, err error) {
	if text := r.Values[name]; text != "" {
		if err := r.env.DB.QueryRowContext(ctx, "SELECT CAST("+duck.String(text)+" AS TIMESTAMPTZ)").Scan(&at); err != nil {
			return at, fmt.Errorf("option %s: %w", name, duck.Classify(err))
		}
	}
	return at, nil
}

func (r *reader) warnOnce(message string) {
	if !r.warned[message] {
		if len(r.warned) == rememberedWarnings {
			clear(r.warned)
		}
		r.warned[message] = true
		r.env.Warn(validText(message))
	}
}

// shape is the columns known so far, or else those that the options give.
func (r *reader) shape() (source.Shape, error) {
	known := r.withDeclared(r.fields)
	if len(known) == 0 && r.format == formatText {
		known = fields{{Column: textColumn}}
	}
	if len(known) == 0 {
		return source.Shape{}, source.Unseen("no file at " + r.Values["path"] + " has shown its columns yet")
	}
	return r.shapeOf(known), nil
}

var formatsByEnding = map[string]string{
	".csv": formatCSV, ".tsv": formatCSV, ".json": formatJSON, ".jsonl": formatJSON, ".ndjson": formatJSON,
	".parquet": formatParquet, ".txt": formatText, ".log": formatText, ".xlsx": formatExcel,
}

func (r *reader) detectFormat(files []landing.File) error {
	for _, file := range files {
		// A note beside the data must not make all of it text.
		if r.Values["format"] == "" && len(r.fields) == 0 && (r.format == "" || r.format == formatText) {
			r.format = cmp.Or(formatsByEnding[path.Ext(strings.TrimSuffix(strings.ToLower(file.Key), ".gz"))], r.format)
		}
	}
	if r.format == "" && len(files) > 0 {
		return fault.Userf("the name of %s does not tell its format: set the option format", files[0].URL)
	}
	return nil
}

// read stages and loads files, and returns those that were not ready apart. The
// function resume, which may run for several files at once, is given each staged
// file before it is parsed.
func (r *reader) read(ctx context.Context, files []landing.File, resume func(*stagedFile) error) (_ *load, unsettled []landing.File, err error) {
	if err := r.detectFormat(files); err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(r.env.ScratchDir, "staged")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	staged, waiting := make([]*stagedFile, len(files)), make([]bool, len(files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(stagingWidth)
	for i, file := range files {
		group.Go(func() error {
			copied, err := r.stage(groupCtx, file, filepath.Join(dir, strconv.Itoa(i)))
			if waiting[i] = errors.Is(err, landing.ErrUnsettled); waiting[i] || copied != nil && errors.Is(err, blob.ErrNotFound) {
				return nil
			} else if err != nil {
				return err
			}
			staged[i] = copied
			if !copied.done {
				err = resume(copied)
			}
			return cmp.Or(groupCtx.Err(), err, copied.rejectIfUnreadable(r.prepare(copied)))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, file := range files {
		if waiting[i] {
			unsettled = append(unsettled, file)
		}
	}
	l, err := r.loadFiles(ctx, slices.DeleteFunc(staged, func(f *stagedFile) bool { return f == nil }))
	return l, unsettled, err
}

// prepare does the work on one staged file that needs no DuckDB.
func (r *reader) prepare(file *stagedFile) error {
	tabular := r.format == formatCSV || r.format == formatExcel
	switch {
	case file.done:
		return nil
	case file.workbook && tabular:
		if err := r.workbookToCSV(file); err != nil {
			return err
		}
	case file.workbook:
		return unreadablef("it is a zip archive or a workbook, not %s", r.format)
	case r.format == formatExcel:
		return unreadablef("it is not an xlsx workbook")
	case r.format == formatParquet:
		return nil
	}
	if err := file.findOpenLine(); err != nil {
		return err
	}
	if err := r.holdOpenLine(file); err != nil || !tabular {
		return err
	}
	return r.prepareCSV(file)
}
