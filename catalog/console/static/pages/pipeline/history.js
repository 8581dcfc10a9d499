import { get, path } from '../../api.js';
import { duration, moment, number } from '../../format.js';
import { useLoad } from '../../hooks.js';
import { awaited, Badge } from '../../parts/feedback.js';
import { list } from '../../parts/table.js';
import { html, useState } from '../../vendor/view.js';
import { stateOf, total } from './progress.js';

const keptEvents = 500;

/** @param {{graph: Graph, run: Run, children: Markup}} props */
export const TemporalLink = ({ graph, run, children }) => html`
  <a href=${graph.temporal_ui + path`/workflows/${run.workflow_id}`} target="_blank" rel="noreferrer">${children}</a>`;

/** The open run comes with the pipeline, so the list is loaded only when that changes. @param {{pipeline: Pipeline, graph: Graph}} props */
export function Runs({ pipeline: { name, latest, is_job }, graph }) {
  /** @type {import('../../hooks.js').Loaded<Run[]>} */
  const loaded = useLoad((signal) => get(path`/pipelines/${name}/runs`, signal), [latest?.id, latest?.state]);
  return awaited(loaded, (runs) => list(runs.map((run) => (run.id === latest?.id ? latest : run)), [
    ['Run', (run) => (graph.temporal_ui ? html`<${TemporalLink} graph=${graph} run=${run}>${run.id}<//>` : run.id)],
    ['State', (run) => html`<${Badge} state=${stateOf(run)} />`],
    ['Kind', (run) => (run.continuous ? 'Stream' : run.refresh?.full ? 'Full refresh' : 'Update')],
    ['Started', (run) => moment(run.started_at)],
    ['Duration', duration, 'number'],
    ['Rows written', (run) => !is_job && number(total(run.flows ?? [], 'rows_written')), 'number'],
    ['Error', (run) => run.error, 'wrap'],
  ], 'It has not run yet.'));
}

/** @param {{name: string}} props */
export function Events({ name }) {
  const [onlyProblems, setOnlyProblems] = useState(false);
  /** @type {import('../../hooks.js').Loaded<PipelineEvent[]>} */
  const loaded = useLoad(async (signal, known = []) => {
    const range = known.length ? `after=${known[0].id}` : `last=${keptEvents}`;
    const fresh = await get(`${path`/pipelines/${name}/events`}?${range}`, signal) ?? [];
    return [...fresh.reverse(), ...known].slice(0, keptEvents);
  }, [], 2000);
  return html`
    <div class="row spread">
      <p class="muted">The latest ${keptEvents}. In SQL, <code>event_log('${name}')</code> has all.</p>
      <label class="inline"><input type="checkbox" onChange=${() => setOnlyProblems(!onlyProblems)} />Only warnings and errors</label>
    </div>
    ${awaited(loaded, (events) => list(events.filter(({ level }) => !onlyProblems || level !== 'INFO'), [
      ['Time', (event) => moment(event.timestamp)],
      ['Level', (event) => html`<${Badge} state=${event.level.toLowerCase()} />`],
      ['Flow', (event) => event.flow_name],
      ['Message', (event) => event.message, 'wrap'],
    ], 'No such events.'))}`;
}
