package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/store"
)

// makeStreams defines tables that grow by the files in the folders of their names.
func (w *world) makeStreams(names ...string) {
	var sql strings.Builder
	for _, name := range names {
		fmt.Fprintf(&sql, `CREATE OR REFRESH STREAMING TABLE %s AS SELECT k, timestamp_seconds(t) AS t
			FROM STREAM read_files('%[1]s', format => 'csv', schema => 'k INT, t BIGINT', maxFilesPerTrigger => 1);`, name)
		w.land(name, "")
	}
	w.write("streams.sql", sql.String())
}

// land adds a file to a stream. A row is k:t, or one number for both, or a range of those.
func (w *world) land(stream, rows string) {
	text := []byte("k,t\n")
	for _, row := range strings.FieldsFunc(rows, func(r rune) bool { return r == ',' }) {
		if k, t, both := strings.Cut(row, ":"); both {
			text = fmt.Appendf(text, "%s,%s\n", k, t)
			continue
		}
		ends := strings.Split(row, "..")
		for n, last := must(strconv.Atoi(ends[0]))(w.t), must(strconv.Atoi(ends[len(ends)-1]))(w.t); n <= last; n++ {
			text = fmt.Appendf(text, "%d,%[1]d\n", n)
		}
	}
	w.write(fmt.Sprintf("%s/%d.csv", stream, w.landed.Unix()), string(text))
}

// step gives a line for each flow into a table named out*: its watermark in seconds,
// if that is past 0, its late rows, and the rows that no step has shown yet.
func (s *script) step(additions []string) string {
	for _, addition := range additions {
		stream, rows, _ := strings.Cut(addition, "=")
		s.land(stream, rows)
	}
	if err := s.run("", store.Run{}); err != nil {
		return err.Error()
	}
	var lines strings.Builder
	shown := map[string]int{}
	for _, flow := range must(s.Store.Progress(s.t.Context(), s.lastRun.ID))(s.t) {
		table := strings.TrimPrefix(flow.Target, "s.")
		if !strings.HasPrefix(table, "out") {
			continue
		}
		fmt.Fprintf(&lines, "%s W=%d", table, max(0, flow.Watermark.Unix()))
		if flow.HeldBy != "" && strings.HasSuffix(table, "held") {
			lines.WriteString(" by " + flow.HeldBy)
		}
		if flow.Late > 0 {
			fmt.Fprintf(&lines, " late=%d", flow.Late)
		}
		for row := range strings.Lines(must(s.query("FROM " + table))(s.t)) {
			if shown[table+row]++; shown[table+row] > s.shown[table+row] {
				lines.WriteString(" (" + strings.ReplaceAll(strings.TrimSpace(row), " | ", ",") + ")")
			}
		}
		lines.WriteString("\n")
	}
	s.shown = shown
	return lines.String()
}

func (w *world) state() string {
	var lines []string
	for _, dataset := range must(w.Store.PipelineDatasets(w.t.Context(), w.lastRun.PipelineID))(w.t) {
		for _, table := range must(w.Store.Census(w.t.Context(), dataset.ID))(w.t) {
			if role, isState := strings.CutPrefix(table.Role, "state of "); isState && table.Rows > 0 {
				lines = append(lines, fmt.Sprintf("%s has %d\n", role, table.Rows))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
