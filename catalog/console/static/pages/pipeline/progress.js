// Adds up what a run reports of its flows.

/** The state of a node is the first of these that one of its flows is in. */
const urgency = ['failed', 'retrying', 'waiting', 'halted', 'running', 'queued', 'skipped', 'idle', 'completed'];
// A rate is taken over this many milliseconds, as a shorter look at batches would jump about.
const [shortestWindow, rateWindow] = [3000, 15000];

/** @typedef {{at: number, flows: Flow[]}} Sample */

/** @param {Pipeline} pipeline */
export function kindOf({ is_job, continuous, latest }) {
  if (is_job) return 'Job';
  return (latest && !latest.finished_at ? latest.continuous : continuous) ? 'Continuous' : 'Triggered';
}

/** @param {Run} [run] */
export const stateOf = (run) => (!run ? 'never run' : run.continuous && run.state === 'running' ? 'streaming' : run.state);

/** @param {Flow[]} flows @param {'rows_read' | 'rows_written' | 'rows_quarantined' | 'rows_late'} counter */
export const total = (flows, counter) => flows.reduce((sum, flow) => sum + flow[counter], 0);

/** Keeps the last few seconds of an open run. @param {Sample[]} samples @param {Run} [run] @returns {Sample[]} */
export function sampled(samples, run) {
  const at = performance.now();
  return run?.flows && !run.finished_at ? [...samples.filter((sample) => at - sample.at < rateWindow), { at, flows: run.flows }] : [];
}

/** @param {GraphNode} node @param {Flow[]} flows */
const flowsOf = (node, flows) => flows.filter((flow) => (node.target ? flow.target === node.target : flow.flow === node.id));

/** @param {GraphNode} node @param {Run | undefined} run @param {Sample[]} samples */
export function progressOf(node, run, samples) {
  const flows = flowsOf(node, run?.flows ?? []);
  const [oldest, newest] = [samples[0], samples[samples.length - 1]];
  const gained = oldest && total(flows, 'rows_written') - total(flowsOf(node, oldest.flows), 'rows_written');
  const rate = oldest && newest.at - oldest.at > shortestWindow ? Math.max(0, gained) / ((newest.at - oldest.at) / 1000) : 0;
  const state = urgency.find((each) => flows.some((flow) => flow.state === each));
  return {
    flows,
    rate,
    // Between two steps a busy flow is idle, which would only flicker.
    state: state === 'idle' && rate > 0 ? 'running' : state,
    rows: flows.find((flow) => flow.table_rows !== undefined)?.table_rows,
    expectations: flows.flatMap((flow) => flow.expectations ?? []),
  };
}

/** @typedef {ReturnType<typeof progressOf>} Progress */
