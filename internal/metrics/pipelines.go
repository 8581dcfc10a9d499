package metrics

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/store"
)

var runStates = []store.RunState{
	store.RunQueued, store.RunRunning, store.RunRetrying, store.RunPaused, store.RunCompleted, store.RunFailed, store.RunStopped,
}

// samples is a collector of figures that have been read already.
type samples []prometheus.Metric

func (s samples) Describe(chan<- *prometheus.Desc) {}

func (s samples) Collect(to chan<- prometheus.Metric) {
	for _, sample := range s {
		to <- sample
	}
}

// subject adds samples that share some labels.
type subject struct {
	samples *samples
	labels  prometheus.Labels
}

func (s subject) with(label, value string) subject {
	labels := prometheus.Labels{label: value}
	maps.Copy(labels, s.labels)
	return subject{s.samples, labels}
}

// add takes a name that ends in _total for a counter's.
func (s subject) add(name string, value float64, help string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	*s.samples = append(*s.samples, prometheus.MustNewConstMetric(prometheus.NewDesc("sluice_"+name, help, nil, s.labels), kind, value))
}

// Pipelines reads the present figures of some pipelines and jobs.
func Pipelines(ctx context.Context, q store.Queries, pipelines []store.Pipeline) (prometheus.Collector, error) {
	var all samples
	subjects := map[int64]subject{}
	for _, pipeline := range pipelines {
		s := subject{samples: &all}.with("pipeline", pipeline.Name)
		subjects[pipeline.ID] = s
		runs, err := q.Runs(ctx, pipeline.ID, 1)
		if err != nil {
			return nil, err
		} else if len(runs) == 0 {
			continue
		}
		s.addRun(runs[0])
		if pipeline.IsJob { // its tasks would count their pipelines' rows again
			continue
		}
		flows, err := q.Progress(ctx, runs[0].ID)
		if err != nil {
			return nil, err
		}
		s.addFlows(runs[0], flows)
	}
	usage, err := q.Usage(ctx, slices.Collect(maps.Keys(subjects)))
	for _, dataset := range usage {
		subjects[dataset.PipelineID].with("table", dataset.Name).addUsage(dataset)
	}
	return all, err
}

func (s subject) addRun(run store.Run) {
	for _, state := range runStates {
		s.with("state", string(state)).add("run_state", oneIf(run.State == state), "1 for the state of the latest run.")
	}
	s.add("run_attempts", float64(run.Attempt), "How often a worker has taken up the latest run.")
	if run.FinishedAt != nil {
		s.add("run_finished_timestamp_seconds", unixSeconds(*run.FinishedAt), "When the latest run ended.")
	}
}

func (s subject) addFlows(run store.Run, flows []store.FlowProgress) {
	for _, flow := range flows {
		s := s.with("flow", flow.Flow)
		s.addCounters(flow.Counters)
		s.add("flow_failed", oneIf(flow.State == store.FlowFailed), "1 if the flow has failed.")
		s.add("flow_retrying", oneIf(flow.State == store.FlowRetrying), "1 while the flow waits out a passing fault.")
		if !flow.Watermark.IsZero() {
			s.add("flow_watermark_timestamp_seconds", unixSeconds(flow.Watermark), "The flow's watermark.")
		}
		if run.Continuous && !run.State.Final() {
			s.add("flow_lag_seconds", flow.Behind(run, time.Now()).Seconds(), "How long ago the stream's flow last had all of its input.")
		}
		for unit, amount := range backlog(flow.Lag) {
			s.with("unit", unit).add("flow_backlog", amount, "Input that the flow's last step left unread.")
		}
	}
}

func (s subject) addCounters(c store.Counters) {
	s.add("flow_rows_read_total", float64(c.Read), "Rows read in the latest run.")
	s.add("flow_rows_written_total", float64(c.Written), "Rows written in the latest run.")
	s.add("flow_rows_deleted_total", float64(c.Deleted), "Rows deleted in the latest run.")
	s.add("flow_rows_quarantined_total", float64(c.Quarantined), "Rows quarantined in the latest run.")
	s.add("flow_rows_late_total", float64(c.Late), "Late rows in the latest run.")
	s.add("flow_busy_seconds_total", c.Busy.Seconds(), "Time spent on the flow's part of steps in the latest run.")
	for _, e := range c.Expectations {
		s.with("dataset", e.Dataset).with("expectation", e.Name).
			add("expectation_violations_total", float64(e.Failed), "Rows that violated the expectation in the latest run.")
	}
}

// backlog adds up, by unit, a lag such as "3 files, 120 messages".
func backlog(lag string) map[string]float64 {
	amounts := map[string]float64{}
	for part := range strings.SplitSeq(lag, ", ") {
		number, unit, _ := strings.Cut(part, " ")
		if amount, err := strconv.ParseFloat(number, 64); err == nil {
			amounts[unit] += amount
		}
	}
	return amounts
}

func (s subject) addUsage(u store.DatasetUsage) {
	s.add("state_rows", float64(u.StateRows), "Stored rows of state: windows, join buffers and CDC records.")
	s.add("state_bytes", float64(u.StateBytes), "The compressed size of that state.")
	if u.Kind == store.Sink {
		const help = "Rows in the sink's outbox."
		s.with("state", "waiting").add("deliveries", float64(u.Waiting), help)
		s.with("state", "parked").add("deliveries", float64(u.Parked), help)
		return
	}
	s.add("table_rows", float64(u.Rows), "Rows in the table.")
	s.add("table_bytes", float64(u.Bytes), "The size of the table's live files.")
	s.add("table_files", float64(u.Files), "The table's live files.")
	if u.ChangedAt != nil {
		s.add("table_changed_timestamp_seconds", unixSeconds(*u.ChangedAt), "When the table last changed.")
	}
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
