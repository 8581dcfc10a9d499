package files_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/tools/txtar"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/source"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScripts runs testdata/*.txt. Each section is a step:
//
//	-- case NAME --             a new empty folder; the body has name=value options
//	-- land FILE [FORM...] --   writes the body, after applying each form to it
//	-- append FILE [FORM...] -- adds to a file
//	-- age FILE --              makes a file older than all others
//	-- stream --                a run from the last position; the body is its output
//	-- batch --                 reads everything; the body is its output
//
// The forms are escaped (one line with Go's escapes, and no line end), utf16,
// gzip, cut (drops the second half) and parquet (the body is a DuckDB query).
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			script, err := txtar.ParseFile(path)
			must(t, err)
			for steps := script.Files; len(steps) > 0; {
				end := 1
				for end < len(steps) && !strings.HasPrefix(steps[end].Name, "case ") {
					end++
				}
				t.Run(strings.TrimPrefix(steps[0].Name, "case "), func(t *testing.T) { runCase(t, steps[:end]) })
				steps = steps[end:]
			}
			if *update {
				must(t, os.WriteFile(path, txtar.Format(script), 0o600))
			}
		})
	}
}

func runCase(t *testing.T, steps []txtar.File) {
	options := map[string]string{}
	for line := range strings.Lines(string(steps[0].Data)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		options[name] = value
	}
	r := newRig(t, options)
	for i, step := range steps[1:] {
		words := strings.Fields(step.Name)
		switch words[0] {
		case "land":
			r.write(words[1], os.O_TRUNC, r.encode(step.Data, words[2:]))
		case "append":
			r.write(words[1], os.O_APPEND, r.encode(step.Data, words[2:]))
		case "age":
			must(t, os.Chtimes(filepath.Join(r.dir, words[1]), time.Unix(1, 0), time.Unix(1, 0)))
		case "stream":
			r.compare(&steps[i+1], r.stream(toTheEnd))
		case "batch":
			r.compare(&steps[i+1], r.batch())
		default:
			t.Fatalf("no such step: %s", step.Name)
		}
	}
}

func isUnseen(err error) bool {
	_, unseen := errors.AsType[source.Unseen](err)
	return unseen
}

func (r *rig) compare(step *txtar.File, err error) {
	if isUnseen(err) {
		r.logf("unseen: %v", err)
	} else if err != nil {
		r.logf("%s error: %v", fault.ClassOf(err), err)
	}
	if got := r.take(); *update {
		step.Data = []byte(got)
	} else if got != string(step.Data) {
		r.Errorf("%s gave:\n%s\nwant:\n%s", step.Name, got, step.Data)
	}
}

func (r *rig) encode(data []byte, forms []string) []byte {
	for _, form := range forms {
		var err error
		switch form {
		case "escaped":
			var text string
			text, err = strconv.Unquote(`"` + strings.ReplaceAll(strings.TrimSuffix(string(data), "\n"), `"`, `\"`) + `"`)
			data = []byte(text)
		case "utf16":
			data, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
		case "gzip":
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, err = writer.Write(data)
			err = errors.Join(err, writer.Close())
			data = packed.Bytes()
		case "cut":
			data = data[:len(data)/2]
		case "parquet":
			path := filepath.Join(r.TempDir(), "made.parquet")
			_, err = r.db.ExecContext(r.Context(), "COPY ("+string(data)+") TO "+duck.String(path))
			must(r.T, err)
			data, err = os.ReadFile(path)
		default:
			r.Fatalf("no such form: %s", form)
		}
		must(r.T, err)
	}
	return data
}
